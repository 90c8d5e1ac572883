//! What a handler knows about its run, and can ask of the runtime.

use std::{fmt, sync::Arc};

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::{
    RunInfo,
    control::{Cause, Control, Yield},
};
use crate::{fire::FireId, schedule::Zone};

/// The most that a checkpoint may take as JSON.
pub const MAX_CHECKPOINT_BYTES: usize = 4096;

/// Why a checkpoint was not saved or read.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// It exceeds [`MAX_CHECKPOINT_BYTES`].
    #[error(
        "a checkpoint of {0} bytes exceeds the limit of {MAX_CHECKPOINT_BYTES}: save a position, \
         not the data"
    )]
    TooLarge(usize),
    /// The value and its JSON do not convert.
    #[error("the checkpoint does not fit its type: {0}")]
    Format(#[from] serde_json::Error),
    /// Another attempt may be running.
    #[error("the checkpoint was refused, since this attempt no longer holds the shard: stop")]
    ClaimLost,
}

/// One attempt at one shard of one fire, as its handler sees it. Clones are cheap.
#[derive(Clone)]
pub struct ShardingContext {
    info: Arc<RunInfo>,
    control: Arc<Control>,
}

impl ShardingContext {
    pub(crate) fn new(info: Arc<RunInfo>, control: Arc<Control>) -> Self {
        Self { info, control }
    }

    /// The job's name.
    pub fn job_name(&self) -> &str {
        &self.info.job.name
    }

    /// This shard, from 0.
    pub fn sharding_item(&self) -> u32 {
        self.info.item
    }

    /// How many shards this fire has. All of them see the same number.
    pub fn sharding_total_count(&self) -> u32 {
        self.info.total
    }

    /// This shard's entry in `shardingItemParameters`.
    pub fn sharding_parameter(&self) -> Option<&str> {
        self.info.item_parameter.as_deref()
    }

    /// `jobParameter`, or the parameter given with the trigger.
    pub fn job_parameter(&self) -> &str {
        &self.info.job_parameter
    }

    /// The scheduled instant, however late the run is. For a manual fire, when it was triggered.
    pub fn fire_time(&self) -> DateTime<Utc> {
        self.info.fire.time()
    }

    /// The fire's id. With the job's name and the shard, it is the run's idempotency key.
    pub fn fire_id(&self) -> FireId {
        self.info.fire
    }

    /// The attempt, from 1. It grows with each failover, retry and rerun.
    pub fn attempt(&self) -> u32 {
        self.info.attempt
    }

    /// The task id in Java's format. It is not unique to a fire.
    pub fn task_id(&self) -> String {
        self.info.task_id()
    }

    /// The zone of the job's schedule.
    pub fn zone(&self) -> Zone {
        self.info.zone
    }

    /// The time of the latest fire that this shard ran with success.
    pub fn last_success_time(&self) -> Option<DateTime<Utc>> {
        self.info.last_success
    }

    /// A number that grows with every attempt on this shard. Store it with your writes and refuse
    /// lower ones, to shut out a frozen predecessor.
    pub fn fencing_token(&self) -> u64 {
        self.info.fencing_token
    }

    /// One of the job's `props`.
    pub fn prop(&self, name: &str) -> Option<&str> {
        self.info.job.props.get(name).map(String::as_str)
    }

    /// All facts of the attempt.
    pub fn info(&self) -> &Arc<RunInfo> {
        &self.info
    }

    /// Whether the run should stop now. After `true`, the run counts as interrupted whatever the
    /// handler returns, and restarts from its checkpoint.
    pub fn is_cancelled(&self) -> bool {
        let cancelled = self.control.token.is_cancelled();
        if cancelled {
            self.control.mark_seen();
        }
        cancelled
    }

    /// Waits until [`is_cancelled`](Self::is_cancelled), with the same consequence.
    pub async fn cancelled(&self) {
        self.control.token.cancelled().await;
        self.control.mark_seen();
    }

    /// A token for libraries that take one. Once it is taken, any cancellation counts as seen.
    pub fn cancellation_token(&self) -> CancellationToken {
        self.control.mark_seen();
        self.control.token.child_token()
    }

    /// For code that wraps a handler: why its result will not count, if so. Asking changes nothing.
    #[doc(hidden)]
    pub fn cut_short(&self) -> Option<String> {
        self.control.cut_short().map(|cause| cause.to_string())
    }

    /// For handlers that could go on without end: whether to stop between two batches.
    ///
    /// It is `true` on cancellation and when the shard has moved, and the next owner then carries
    /// on with the run. It is also `true` when the job is paused, the shard is disabled or a new
    /// count waits, and the run then ends with the handler's result.
    pub fn should_yield(&self) -> bool {
        let asked = *self.control.asked_to_yield.lock();
        if asked == Some(Yield::HandOver) {
            self.control.cancel(Cause::Moved);
        }
        self.is_cancelled() || asked.is_some()
    }

    /// The latest checkpoint of this run, saved by this attempt or an earlier one.
    pub fn checkpoint<T: DeserializeOwned>(&self) -> Result<Option<T>, CheckpointError> {
        Ok(self.control.checkpoint.lock().as_deref().map(serde_json::from_str).transpose()?)
    }

    /// Stores how far the run has come, for its next attempt. It waits out a short loss of the
    /// connection, and still works after a cancellation for shutdown.
    pub fn save_checkpoint<T: Serialize + ?Sized>(
        &self,
        position: &T,
    ) -> impl Future<Output = Result<(), CheckpointError>> + Send + use<'_, T> {
        let json = serde_json::to_string(position);
        async move {
            let json = json?;
            if json.len() > MAX_CHECKPOINT_BYTES {
                return Err(CheckpointError::TooLarge(json.len()));
            }
            let (stored, answer) = oneshot::channel();
            (self.control.sink)(json.clone(), stored);
            if self.control.closed.run_until_cancelled(answer).await != Some(Ok(())) {
                self.control.cancel(Cause::ClaimLost);
                self.control.mark_seen();
                return Err(CheckpointError::ClaimLost);
            }
            *self.control.checkpoint.lock() = Some(json);
            Ok(())
        }
    }

    /// [`save_checkpoint`](Self::save_checkpoint) for handlers that are not async.
    pub fn save_checkpoint_blocking<T: Serialize + ?Sized>(
        &self,
        position: &T,
    ) -> Result<(), CheckpointError> {
        futures_executor::block_on(self.save_checkpoint(position))
    }

    /// Runs blocking code on tokio's blocking pool. The shard stays claimed until the code returns,
    /// even if the handler is dropped meanwhile.
    pub async fn run_blocking<R: Send + 'static>(
        &self,
        work: impl FnOnce() -> R + Send + 'static,
    ) -> R {
        let span = tracing::Span::current();
        let task = self.control.activity.spawn_blocking(move || span.in_scope(work));
        // Work that still waits for a thread must not start after the handler was dropped.
        match tokio_util::task::AbortOnDropHandle::new(task).await {
            Ok(result) => result,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // The runtime is shutting down, and drops this future next.
            Err(_) => std::future::pending().await,
        }
    }

    /// A context outside any runtime, for tests. Checkpoints stay in memory.
    pub fn detached(info: RunInfo, checkpoint: Option<String>) -> (Self, ContextProbe) {
        let control = Control::new(checkpoint, Box::new(|_, stored| _ = stored.send(())));
        (Self::new(Arc::new(info), Arc::clone(&control)), ContextProbe(control))
    }
}

impl fmt::Debug for ShardingContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ShardingContext")
            .field("job", &self.job_name())
            .field("fire", &format_args!("{}", self.info.fire))
            .field("item", &self.info.item)
            .field("total", &self.info.total)
            .field("attempt", &self.info.attempt)
            .finish_non_exhaustive()
    }
}

/// The runtime's side of a [detached](ShardingContext::detached) context.
#[derive(Clone)]
pub struct ContextProbe(Arc<Control>);

impl ContextProbe {
    /// Cancels the run, as a shutdown would.
    pub fn cancel(&self) {
        self.0.cancel(Cause::Shutdown);
    }

    /// Moves the shard away, so that [`ShardingContext::should_yield`] is `true`.
    pub fn move_shard(&self) {
        *self.0.asked_to_yield.lock() = Some(Yield::HandOver);
    }

    /// Whether the run would count as interrupted.
    pub fn interrupted(&self) -> bool {
        self.0.cut_short().is_some()
    }
}
