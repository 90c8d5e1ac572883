//! What an application hands to the runtime: jobs and their handlers.

mod context;
pub(crate) mod control;
mod failure;
mod run_info;

use std::{fmt, sync::Arc};

pub use context::{CheckpointError, ContextProbe, MAX_CHECKPOINT_BYTES, ShardingContext};
pub use failure::{describe_error, describe_panic};
use futures_util::{FutureExt, future::BoxFuture};
pub use run_info::{RunInfo, RunSource};

use crate::settings::JobSettings;

/// Why a handler failed. Its chain of sources is reported with it.
pub type JobError = Box<dyn std::error::Error + Send + Sync>;

type HandlerFn = dyn Fn(ShardingContext) -> BoxFuture<'static, Result<(), JobError>> + Send + Sync;

/// The code that runs one shard of one fire.
#[derive(Clone)]
pub struct Handler(Arc<HandlerFn>);

impl Handler {
    /// Wraps an async function. For one that blocks, call [`ShardingContext::run_blocking`] in it.
    pub fn new<F, Fut>(function: F) -> Self
    where
        F: Fn(ShardingContext) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<(), JobError>> + Send + 'static,
    {
        Self(Arc::new(move |context| function(context).boxed()))
    }

    /// Calls the function.
    pub fn call(&self, context: ShardingContext) -> BoxFuture<'static, Result<(), JobError>> {
        (self.0)(context)
    }
}

impl fmt::Debug for Handler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Handler")
    }
}

/// A job as this instance declares it, or a function that jobs added at run time can name.
#[derive(Clone, Debug)]
pub struct Job {
    /// The job's identity in the registry, or the function's name.
    pub name: String,
    /// The local settings: only those that were set, without built-in defaults.
    pub settings: JobSettings,
    /// Java's class name or job type, kept in the job's root node.
    pub class: Option<String>,
    /// What runs.
    pub handler: Handler,
}

impl Job {
    /// A job without a Java class.
    pub fn new(name: impl Into<String>, settings: JobSettings, handler: Handler) -> Self {
        Self { name: name.into(), settings, class: None, handler }
    }
}

/// Code that runs once in the cluster at each end of a fire, for jobs that name it in
/// `jobListenerTypes`. Its calls are claimed and failed over as runs are, and see shard 0.
#[derive(Clone, Debug)]
pub struct OnceListener {
    /// The name in `jobListenerTypes`.
    pub name: String,
    /// Runs before any shard of the fire starts. An error is reported, and the fire goes on.
    pub on_start: Handler,
    /// Runs when every shard has ended or skipped the fire.
    pub on_end: Handler,
}
