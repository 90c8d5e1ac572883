//! Sharded, distributed cron jobs on ZooKeeper, configured as in Spring Boot.
//!
//! Annotate a function, put an `application.yml` beside the binary, and start it on several hosts.
//! Each shard of each fire runs once, on one of them.
//!
//! ```no_run
//! use elasticjob_starter::{ShardingContext, elastic_job};
//!
//! #[elastic_job(name = "orderJob", cron = "0 0 10 * * ?", sharding_total_count = 2)]
//! async fn order_job(ctx: ShardingContext) {
//!     println!("shard {} of {}", ctx.sharding_item(), ctx.sharding_total_count());
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), elasticjob_starter::Error> {
//!     elasticjob_starter::run().await
//! }
//! ```
//!
//! ```yaml
//! elasticjob:
//!   regcenter:
//!     serverlists: 127.0.0.1:2181
//!     namespace: shop
//! ```
//!
//! [`builder()`] adds [`State`] for the jobs, and returns a [`Handle`] to an application that owns its
//! lifecycle. [`configuration`] reads the same files for other purposes.

mod arguments;
mod background;
mod builder;
pub mod configuration;
#[cfg(any(feature = "http", feature = "webhook"))]
mod endpoint;
mod error;
mod extend;
mod handle;
pub mod history;
mod job;
mod kinds;
mod monitoring;
mod notify;
mod props;
mod run;
mod signals;
mod signatures;
pub mod test_kit;
mod wiring;

pub use arguments::{Config, ConfigSection, JobArgument, State};
pub use builder::Builder;
pub use elasticjob_core::{
    clock, event, fire,
    job::{CheckpointError, JobError, MAX_CHECKPOINT_BYTES, RunSource, ShardingContext},
    ops, registry,
    runtime::{Drained, StartError},
    schedule::{Schedule, ScheduleError, Zone},
    settings::{self, JobSettings},
    strategy,
};
pub use elasticjob_macros::elastic_job;
pub use error::Error;
pub use extend::{ErrorHandler, FailedRun, Failure, Listener, OnceListener, RunResult};
pub use handle::Handle;
pub use job::{JobFunction, JobOutput};
pub use kinds::dataflow::{Batch, Dataflow, dataflow};
pub use signatures::{AsyncFnEndingIn, AsyncJobFn, BlockingJobFn, ErrorHandlerFn, FetchFn};

/// Starts to set up the jobs of this process.
pub fn builder() -> Builder {
    Builder::default()
}

/// Loads the configuration, starts every `#[elastic_job]`, and drains on SIGTERM or Ctrl-C. Short
/// for `builder().run()`.
pub async fn run() -> Result<(), Error> {
    builder().run().await
}

#[doc(hidden)]
pub mod __private {
    pub use inventory;

    pub use crate::extend::{AnyListener, LinkedErrorHandler, LinkedListener};
    pub use crate::job::Registration;
}
