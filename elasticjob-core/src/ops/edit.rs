//! Editing a job's configuration.

use super::{
    MAX_CONFLICTS, Needs, Operations, OpsError, load_records, trigger::refuse_beside_java,
};
use crate::{
    decide::plan,
    registry::{Error, Session, Write},
    schedule::Zone,
    settings::{StoredConfig, nearest},
    strategy::Strategy,
    tree::{commit::commit, configured::Configured, mirror::Mirror, paths::Spot, view::version_of},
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

    /// `/config` shows only the time of its latest edit, so each one is taken into the plan before
    /// the next, even while no instance runs.
    pub(super) async fn change_config(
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

pub(super) fn checked(job: &str, yaml: &[u8]) -> Result<Configured, OpsError> {
    Configured::parse(job, yaml)
        .map_err(|reason| OpsError::InvalidConfig { job: job.to_owned(), reason })
}

/// The stored configuration, which need not be valid, so that an edit can mend it.
pub(super) fn stored_config(job: &str, mirror: &Mirror) -> Result<StoredConfig, OpsError> {
    let yaml = mirror.view.config_yaml().unwrap_or_default();
    StoredConfig::parse(yaml).map_err(|error| OpsError::InvalidConfig {
        job: job.to_owned(),
        reason: format!("{error}. Start an instance with `overwrite: true` to replace it"),
    })
}
