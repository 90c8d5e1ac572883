//! Adding and removing jobs at run time.

use super::{
    Linked, MAX_CONFLICTS, Needs, Operations, OpsError,
    edit::{checked, stored_config},
};
use crate::{
    decide::registration,
    registry::{Error, Write},
    schedule::Zone,
    settings::{JobConfig, JobSettings, StoredConfig, is_local_only, loose, merge},
    tree::{
        commit::{commit_in_parts, deletions, ensure},
        mirror::Mirror,
        paths::{Dir, Spot},
        payload::Function,
        view::version_of,
    },
};

impl Operations {
    /// Adds a job that runs `function`, or replaces its settings. Every instance that has the
    /// function picks it up, now and after restarts. A pause stays, and so does the zone
    /// unless one is given.
    pub async fn upsert(
        &self,
        job: &str,
        function: &str,
        settings: &JobSettings,
    ) -> Result<(), OpsError> {
        let is_local = |(key, value): &(&str, &str)| {
            matches!(*key, "disabled" | "overwrite") || is_local_only(key, value)
        };
        if let Some((key, _)) = settings.iter().find(is_local) {
            return Err(OpsError::LocalOnly { key: key.to_owned() });
        }
        let mut all = self.settings_of(function)?;
        all.overlay(settings);
        all.set("overwrite", "true")?;
        self.tree(job)?;
        let check = self.linked.as_ref().and_then(|linked| linked.check.as_ref());
        let reasons = match JobConfig::from_settings(job, &all) {
            Ok(config) => check.map(|check| check(&config)).unwrap_or_default(),
            Err(errors) => errors.iter().map(ToString::to_string).collect(),
        };
        if !reasons.is_empty() {
            return Err(OpsError::InvalidConfig {
                job: job.to_owned(),
                reason: reasons.join("; "),
            });
        }
        ensure(&self.connector.synced().await?.session, &self.namespace).await?;
        self.change_config(job, Needs::Nothing, |mirror| match mirror.view.config {
            None => add(job, function, &all, mirror),
            Some(_) => replace(job, function, &all, mirror),
        })
        .await
    }

    fn settings_of(&self, function: &str) -> Result<JobSettings, OpsError> {
        let Some(Linked { functions, .. }) = self.linked.as_deref() else {
            return Ok(JobSettings::new());
        };
        let found = functions.iter().find(|(name, _)| loose(name) == loose(function));
        found.map(|(_, settings)| settings.clone()).ok_or_else(|| OpsError::NoSuchFunction {
            function: function.to_owned(),
            known: functions.keys().cloned().collect(),
        })
    }

    /// Removes a job with all its nodes, and cancels its runs. A job that an application declares
    /// returns when an instance of it next starts.
    pub async fn remove(&self, job: &str) -> Result<(), OpsError> {
        let link = self.connector.synced().await?;
        let session = &link.session;
        if self.read(session, job).await?.view.root.is_none() {
            return Err(self.no_such_job(job).await);
        }
        // These go first and together, so that no instance mends what is being removed.
        self.change(job, Needs::Nothing, |Mirror { tree, view, .. }| {
            let instances = view.instances.iter().map(|name| Spot::child(Dir::Instances, name));
            let members = view.members.keys().map(|name| Spot::child(Dir::Members, name));
            let stored = [
                view.function.as_ref().map(|_| Spot::Function),
                view.config.as_ref().map(|_| Spot::Config),
            ];
            let spots = instances.chain(members).chain(stored.into_iter().flatten());
            Ok((spots.map(|spot| tree.delete(&spot)).collect(), ()))
        })
        .await?;
        let root = self.tree(job)?.path(&Spot::Root);
        for _ in 0..MAX_CONFLICTS {
            match commit_in_parts(session, &[], deletions(session, vec![root.clone()]).await?).await
            {
                Err(Error::Conflict { .. }) => {}
                result => return Ok(result?),
            }
        }
        Err(OpsError::Contended { job: job.to_owned() })
    }
}

fn add(
    job: &str,
    function: &str,
    settings: &JobSettings,
    mirror: &Mirror,
) -> Result<Vec<Write>, OpsError> {
    let Mirror { tree, view, .. } = mirror;
    let config = checked(job, &StoredConfig::first(job, settings, Zone::host()).to_bytes())?;
    let mut writes = registration::root(tree, view, None);
    writes.extend(registration::config(tree, view, &config, Zone::host()));
    writes.extend(registration::function(tree, view, function));
    Ok(writes)
}

fn replace(
    job: &str,
    function: &str,
    settings: &JobSettings,
    mirror: &Mirror,
) -> Result<Vec<Write>, OpsError> {
    let Mirror { tree, view, .. } = mirror;
    let belongs = match view.function.as_ref().and_then(|stored| stored.value.as_ref()) {
        Some(Function { name }) if loose(name) == loose(function) => None,
        Some(Function { name }) => Some(format!("runs function {name}")),
        None => Some("is declared by an application".to_owned()),
    };
    if let Some(belongs) = belongs {
        return Err(OpsError::NameTaken { job: job.to_owned(), belongs });
    }
    let before = stored_config(job, mirror).ok();
    let config = match &before {
        Some(before) => merge(before, None, settings, Zone::host()).config,
        None => StoredConfig::first(job, settings, Zone::host()),
    };
    let yaml = checked(job, &config.to_bytes())?.yaml;
    let write = tree.put(&Spot::Config, yaml, version_of(view.config.as_ref()));
    Ok(Vec::from_iter((Some(config) != before).then_some(write)))
}
