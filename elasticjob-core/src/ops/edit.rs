//! Editing a job's configuration, and adding and removing jobs at run time.

use super::{
    Linked, MAX_CONFLICTS, Needs, Operations, OpsError, load_records, trigger::refuse_beside_java,
};
use crate::{
    decide::{plan, registration},
    registry::{Error, Session, Write},
    schedule::Zone,
    settings::{JobConfig, JobSettings, StoredConfig, is_local_only, loose, merge, nearest},
    strategy::Strategy,
    tree::{
        commit::{commit, commit_in_parts, deletions, ensure},
        mirror::Mirror,
        paths::{Dir, Spot},
        payload::Function,
        view::{Configured, version_of},
    },
};

const STRATEGY: &str = "jobShardingStrategyType";

impl Operations {
    /// Changes a job's stored settings for the whole cluster. A value of `None` restores the
    /// default. With `version`, from [`JobStatus`](super::JobStatus), the edit is refused if
    /// someone else has edited since.
    pub async fn edit(
        &self,
        job: &str,
        changes: &[(&str, Option<&str>)],
        version: Option<i32>,
    ) -> Result<(), OpsError> {
        self.change_config(job, Needs::Job, |mirror| {
            let Mirror { tree, view, .. } = mirror;
            let current = version_of(view.config.as_ref());
            if version.is_some_and(|version| Some(version) != current) {
                return Err(OpsError::EditedMeanwhile { job: job.to_owned() });
            }
            let before = stored_config(job, mirror)?;
            let mut config = before.clone();
            for (key, value) in changes {
                config.set(key, *value, Zone::host())?;
            }
            if let Some(strategy) = config.settings().get(STRATEGY)
                && before.settings().get(STRATEGY) != Some(strategy)
            {
                refuse_misspelled_strategy(job, strategy)?;
            }
            let yaml = config.to_bytes();
            if checked(job, &yaml)?.job.disabled
                && view.configured().is_some_and(|old| !old.job.disabled)
            {
                refuse_beside_java(job, view, "pausing: disable their servers instead")?;
            }
            Ok(Vec::from_iter((config != before).then(|| tree.put(&Spot::Config, yaml, current))))
        })
        .await
    }

    /// Pauses a job on every instance, until it is resumed. Fires meanwhile are not due.
    pub async fn pause(&self, job: &str) -> Result<(), OpsError> {
        self.edit(job, &[("disabled", Some("true"))], None).await
    }

    /// Resumes a paused job.
    pub async fn resume(&self, job: &str) -> Result<(), OpsError> {
        self.edit(job, &[("disabled", Some("false"))], None).await
    }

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

    /// `/config` shows only the time of its latest edit, so each one is taken into the plan before
    /// the next, even while no instance runs.
    async fn change_config(
        &self,
        job: &str,
        needs: Needs,
        decide: impl Fn(&Mirror) -> Result<Vec<Write>, OpsError>,
    ) -> Result<(), OpsError> {
        let link = self.connector.synced().await?;
        self.update_plan(&link.session, job).await?;
        self.change(job, needs, |mirror| Ok((decide(mirror)?, ()))).await?;
        // The edit stands, and any instance finishes this step.
        _ = self.update_plan(&link.session, job).await;
        Ok(())
    }

    async fn update_plan(&self, session: &dyn Session, job: &str) -> Result<(), OpsError> {
        for _ in 0..MAX_CONFLICTS {
            let mut mirror = self.read(session, job).await?;
            let view = &mirror.view;
            if view.config.is_none() || view.plan().is_none() || !plan::is_changing(view) {
                break;
            }
            load_records(session, &mut mirror).await?;
            let Mirror { tree, view, .. } = &mirror;
            let step = plan::step(tree, view, Zone::host(), self.now());
            let Some(writes) = step.filter(|_| !view.is_from_newer_release()) else { break };
            match commit(session, &writes).await {
                Ok(_) | Err(Error::Conflict { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

/// An application can bring strategies that this program does not know, so only a near miss of a
/// known one is a mistake for sure.
fn refuse_misspelled_strategy(job: &str, name: &str) -> Result<(), OpsError> {
    match nearest(name, Strategy::names()).filter(|_| Strategy::find(Some(name)).is_err()) {
        Some(meant) => Err(OpsError::InvalidConfig {
            job: job.to_owned(),
            reason: format!("no strategy is called {name} (did you mean {meant}?)"),
        }),
        None => Ok(()),
    }
}

fn checked(job: &str, yaml: &[u8]) -> Result<Configured, OpsError> {
    Configured::parse(job, yaml)
        .map_err(|reason| OpsError::InvalidConfig { job: job.to_owned(), reason })
}

/// The stored configuration, which need not be valid, so that an edit can mend it.
fn stored_config(job: &str, mirror: &Mirror) -> Result<StoredConfig, OpsError> {
    let yaml = mirror.view.config_yaml().unwrap_or_default();
    StoredConfig::parse(yaml).map_err(|error| OpsError::InvalidConfig {
        job: job.to_owned(),
        reason: format!("{error}. Start an instance with `overwrite: true` to replace it"),
    })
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
