//! Jobs that fetch a batch and then process it.

use std::sync::Arc;

use elasticjob_core::{
    job::{Handler, JobError},
    settings::{JobConfig, parse_bool},
};

use crate::{
    arguments::Resources,
    props::{PropError, Props},
    signatures::{AsyncFnEndingIn, AsyncJobFn, FetchFn},
};

/// Two functions that run as one job. Made by [`dataflow`].
#[derive(Debug)]
pub struct Dataflow<Fetch, Process>(Arc<Fetch>, Arc<Process>);

/// Joins two async functions into a job, as `#[elastic_job(process = ...)]` does.
///
/// `fetch` returns a `Vec`, and `process` takes it as its last argument unless it is empty. With the
/// prop `streaming.process` they repeat until a fetch is empty or the run
/// [should yield](crate::ShardingContext::should_yield). A batch that was fetched is processed first.
///
/// ```
/// use elasticjob_starter::{JobFunction, ShardingContext, dataflow};
///
/// async fn unsent(context: ShardingContext) -> Vec<u32> {
///     vec![context.sharding_item()]
/// }
///
/// async fn send(orders: Vec<u32>) {
///     println!("{orders:?}");
/// }
///
/// let job = JobFunction::new("sendOrders", dataflow(unsent, send));
/// ```
pub fn dataflow<Fetch, Process, FetchArguments, ProcessArguments>(
    fetch: Fetch,
    process: Process,
) -> Dataflow<Fetch, Process>
where
    Fetch: FetchFn<FetchArguments>,
    Process: AsyncFnEndingIn<Vec<Fetch::Item>, ProcessArguments>,
{
    Dataflow(Arc::new(fetch), Arc::new(process))
}

/// What a dataflow job's first function returns: a `Vec`, or a `Result` with one.
pub trait Batch {
    /// What the batch holds.
    type Item: Send + 'static;

    /// The items, or why there are none.
    fn into_items(self) -> Result<Vec<Self::Item>, JobError>;
}

impl<T: Send + 'static> Batch for Vec<T> {
    type Item = T;

    fn into_items(self) -> Result<Self, JobError> {
        Ok(self)
    }
}

impl<T: Send + 'static, E: Into<JobError>> Batch for Result<Vec<T>, E> {
    type Item = T;

    fn into_items(self) -> Result<Vec<T>, JobError> {
        self.map_err(Into::into)
    }
}

#[diagnostic::do_not_recommend]
impl<Fetch, Process, FetchArguments, ProcessArguments>
    AsyncJobFn<Dataflow<FetchArguments, ProcessArguments>> for Dataflow<Fetch, Process>
where
    Fetch: FetchFn<FetchArguments>,
    Process: AsyncFnEndingIn<Vec<Fetch::Item>, ProcessArguments>,
{
    fn bind(self: Arc<Self>, resources: &Resources<'_>) -> Option<Handler> {
        let (fetch, process) =
            self.0.clone().bind(resources).zip(self.1.clone().bind(resources))?;
        Some(Handler::new(move |context| {
            let (fetch, process) = (fetch.clone(), process.clone());
            async move {
                let streams = streams(&context.info().job)?;
                loop {
                    let batch = fetch(&context, ()).await?;
                    if batch.is_empty() {
                        return Ok(());
                    }
                    process(&context, batch).await?;
                    if !streams || context.should_yield() {
                        return Ok(());
                    }
                    // Functions that never wait must not keep the thread to themselves.
                    tokio::task::coop::consume_budget().await;
                }
            }
        }))
    }
}

pub(crate) fn streams(job: &JobConfig) -> Result<bool, PropError> {
    let props = Props::of(job, "streaming", &["process"])?;
    Ok(props.optional("process", parse_bool)?.unwrap_or(false))
}
