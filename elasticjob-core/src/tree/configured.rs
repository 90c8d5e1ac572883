//! The `/config` node, in the forms that decisions need.

use std::sync::Arc;

use super::{
    plan::Terms,
    timeline::{Pause, Timing},
};
use crate::settings::{JobConfig, StoredConfig};

/// A `/config` payload that makes sense.
#[derive(Debug)]
pub(crate) struct Configured {
    pub(crate) yaml: Box<[u8]>,
    pub(crate) job: Arc<JobConfig>,
    pub(crate) terms: Arc<Terms>,
    pub(crate) timing: Timing,
}

impl Configured {
    pub(crate) fn parse(job_name: &str, yaml: &[u8]) -> Result<Self, String> {
        let stored = StoredConfig::parse(yaml).map_err(|error| error.to_string())?;
        let job = stored.config(job_name).map_err(|error| error.to_string())?;
        let timing = Timing {
            cron: job.cron.clone(),
            zone: stored.has_zone().then(|| job.zone.to_string()),
            pause: job.disabled.then_some(Pause::Operator),
        };
        Ok(Self { yaml: yaml.into(), terms: Arc::new(Terms::of(&job)), job: Arc::new(job), timing })
    }
}

#[derive(Debug)]
pub(crate) struct Malformed {
    pub(super) yaml: Vec<u8>,
    pub(crate) reason: String,
}
