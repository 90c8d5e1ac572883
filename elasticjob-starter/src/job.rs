//! Functions that run as jobs, and their registration at link time.

use std::{fmt, panic::Location, sync::Arc};

use elasticjob_core::job::{Handler, JobError};

use crate::{AsyncJobFn, BlockingJobFn, arguments::Resources, configuration::Origin};

type Bind = dyn Fn(&Resources<'_>) -> Option<Handler> + Send + Sync;

/// A function with its job's name and settings. `#[elastic_job]` builds one and registers it.
///
/// ```
/// use elasticjob_starter::{JobFunction, ShardingContext};
///
/// async fn report(context: ShardingContext) {
///     println!("shard {}", context.sharding_item());
/// }
///
/// let job = JobFunction::new("report", report).setting("cron", "0 0 6 * * ?");
/// let builder = elasticjob_starter::builder().job(job);
/// ```
#[derive(Clone)]
#[must_use]
pub struct JobFunction {
    pub(crate) name: String,
    pub(crate) function_name: Option<String>,
    pub(crate) settings: Vec<(String, String)>,
    pub(crate) is_template: bool,
    pub(crate) origin: Origin,
    pub(crate) bind: Arc<Bind>,
}

impl JobFunction {
    /// A job that runs an async function.
    #[track_caller]
    pub fn new<Arguments>(name: impl Into<String>, function: impl AsyncJobFn<Arguments>) -> Self {
        let function = Arc::new(function);
        Self::bound_by(name, move |resources| function.clone().bind(resources))
    }

    /// A job that runs a plain function on tokio's blocking pool.
    #[track_caller]
    pub fn blocking<Arguments>(
        name: impl Into<String>,
        function: impl BlockingJobFn<Arguments>,
    ) -> Self {
        let function = Arc::new(function);
        Self::bound_by(name, move |resources| function.clone().bind(resources))
    }

    #[track_caller]
    pub(crate) fn bound_by(
        name: impl Into<String>,
        bind: impl Fn(&Resources<'_>) -> Option<Handler> + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            function_name: None,
            settings: Vec::new(),
            is_template: false,
            origin: Origin::Code(Location::caller()),
            bind: Arc::new(bind),
        }
    }

    /// The function's name in Rust, which an `elasticJobClass` can match as well as the job's.
    pub fn function_name(mut self, name: impl Into<String>) -> Self {
        self.function_name = Some(name.into());
        self
    }

    /// Sets a job key, or `props.<name>`. Files and variables override it. It is checked at start-up.
    pub fn setting(mut self, key: impl Into<String>, value: impl fmt::Display) -> Self {
        self.settings.push((key.into(), value.to_string()));
        self
    }

    /// Gives the function no job of its own: it runs only for jobs that name it.
    pub fn template(mut self) -> Self {
        self.is_template = true;
        self
    }

    /// Every registered function. The linker's order varies from build to build.
    pub(crate) fn linked() -> Vec<Self> {
        let mut functions: Vec<_> =
            inventory::iter::<Registration>().map(|linked| (linked.0)()).collect();
        functions
            .sort_by_cached_key(|function| (function.name.clone(), function.origin.to_string()));
        functions
    }
}

// Settings may hold secrets.
impl fmt::Debug for JobFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JobFunction")
            .field("name", &self.name)
            .field("origin", &self.origin)
            .finish_non_exhaustive()
    }
}

#[doc(hidden)]
pub struct Registration(pub fn() -> JobFunction);

inventory::collect!(Registration);

/// Registers a [`JobFunction`] at link time, as `#[elastic_job]` does.
#[macro_export]
macro_rules! register {
    ($function:expr $(,)?) => {
        $crate::__private::inventory::submit! { $crate::__private::Registration(|| $function) }
    };
}

/// What a job's function returns: `()` or a `Result`.
#[diagnostic::on_unimplemented(
    message = "a job cannot return `{Self}`",
    label = "not a job's result",
    note = "a job returns `()` or a `Result` whose error is `Send` and `Sync`, such as \
            `anyhow::Result<()>`"
)]
pub trait JobOutput {
    /// Whether the run succeeded.
    fn into_result(self) -> Result<(), JobError>;
}

impl JobOutput for () {
    fn into_result(self) -> Result<(), JobError> {
        Ok(())
    }
}

impl<T, E: Into<JobError>> JobOutput for Result<T, E> {
    fn into_result(self) -> Result<(), JobError> {
        self.map(drop).map_err(Into::into)
    }
}
