//! Where each job gets the code that it runs.

use std::sync::Arc;

use elasticjob_core::{job::Handler, ops::JobCheck, settings::JobConfig, strategy::Strategy};

use super::{
    Wiring,
    declarations::{Code, Declaration},
};
use crate::{
    extend::{Catalog, Extensions},
    kinds,
    props::PropError,
};

/// What a declaration is built as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Job,
    /// A function that jobs added at run time can name. Their settings complete its own.
    Function,
}

/// Builds the handlers of one instance.
pub(super) struct Handlers<'a> {
    wiring: &'a Wiring<'a>,
    pub extensions: Arc<Extensions>,
}

impl<'a> Handlers<'a> {
    pub fn new(wiring: &'a Wiring<'a>) -> Self {
        Self { wiring, extensions: Extensions::new(Catalog::linked(wiring)) }
    }

    /// The handler with its listeners around it. Without one, the reason is in the findings.
    pub fn build(&self, job: &Declaration, config: &JobConfig, role: Role) -> Option<Handler> {
        let reject = |error: PropError| job.reject(self.wiring.findings, &error.key, error.problem);
        problems(&self.extensions.catalog, config, role).into_iter().for_each(reject);
        let handler = match &job.code {
            Code::Function(index) => self.wiring.function(*index)?,
            Code::Type(name) => kinds::handler(name, config).map_err(reject).ok()?,
        };
        Some(self.extensions.around(handler))
    }

    /// Holds the jobs that are added at run time to the checks of start-up.
    pub fn check_of_added_jobs(&self) -> JobCheck {
        let extensions = Arc::clone(&self.extensions);
        Arc::new(move |config| {
            problems(&extensions.catalog, config, Role::Job)
                .iter()
                .map(ToString::to_string)
                .collect()
        })
    }
}

/// What is wrong with the things that a job names, and with the props that they read.
fn problems(catalog: &Catalog, config: &JobConfig, role: Role) -> Vec<PropError> {
    let strategy = Strategy::find(config.strategy.as_deref()).err().map(|error| PropError {
        key: "jobShardingStrategyType".into(),
        problem: error.to_string(),
    });
    let mut problems = Vec::from_iter(strategy);
    match role {
        Role::Job => problems.extend(catalog.problems(config)),
        Role::Function => problems.extend(catalog.unusable_names(config)),
    }
    problems.extend(kinds::dataflow::streams(config).err());
    problems
}
