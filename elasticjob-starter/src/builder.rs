//! Collects what the application supplies, checks everything, and starts the jobs.

use std::{any::type_name, fmt, panic::Location, path::PathBuf, sync::Arc};

use elasticjob_core::{clock::Clock, event::Observer, registry::Registry, runtime::RuntimeOptions};

use crate::{
    Error, Handle, JobFunction,
    arguments::States,
    configuration::{
        ConfigError, Configuration, Effective, Findings, Loader, Origin, Problem, top_level,
    },
    wiring::{Instance, Wiring, declarations::Subset},
};

/// Sets up the jobs of one instance. Made by [`builder`](crate::builder()).
#[derive(Default)]
#[must_use = "nothing runs until `run` or `start` is awaited"]
pub struct Builder {
    source: Source,
    states: States,
    functions: Vec<JobFunction>,
    subset: Subset,
    registry: Option<Arc<dyn Registry>>,
    misuses: Vec<Problem>,
    pub(crate) connects_in_background: bool,
    adjustments: Vec<Adjustment>,
}

/// What the application, and not its configuration, decides about the runtime.
type Adjustment = Box<dyn FnOnce(&mut RuntimeOptions) + Send + Sync>;

#[derive(Debug, Default)]
enum Source {
    #[default]
    Usual,
    Loader(Loader),
    Loaded(Box<Configuration>),
}

/// The outcome of checking everything.
pub(crate) struct Checked {
    pub configuration: Configuration,
    pub effective: Effective,
    /// `None` if `elasticjob.enabled` is false.
    pub instance: Option<Instance>,
}

impl Builder {
    /// Supplies the value for arguments of type [`State<T>`](crate::State).
    #[track_caller]
    pub fn state<T: Clone + Send + Sync + 'static>(mut self, state: T) -> Self {
        if !self.states.insert(state) {
            let fix = "jobs ask for state by its type, so wrap one of the two in a type of its own";
            let message =
                format_args!("a second state of type {} was given; {fix}", type_name::<T>());
            self.misuses.push(Problem::new(&Origin::Code(Location::caller()), message));
        }
        self
    }

    /// Adds a job to those that `#[elastic_job]` registered.
    pub fn job(mut self, function: JobFunction) -> Self {
        self.functions.push(function);
        self
    }

    /// Runs only the jobs and functions with these names, and those added with [`job`](Self::job).
    #[track_caller]
    pub fn only<'n>(mut self, names: impl IntoIterator<Item = &'n str>) -> Self {
        let origin = Origin::Code(Location::caller());
        let names = names.into_iter().map(|name| (name.to_owned(), origin.clone()));
        self.subset.0.get_or_insert_default().extend(names);
        self
    }

    /// Reads this file, which must exist, in place of `application.yml`. Variables still apply.
    pub fn config_file(self, path: impl Into<PathBuf>) -> Self {
        self.loader(Loader::new().path(path))
    }

    /// Takes the configuration from this text alone, ignoring files and the environment.
    pub fn config_yaml(self, text: impl Into<String>) -> Self {
        self.loader(Loader::sealed().yaml(text))
    }

    /// Takes the configuration from whatever this loader reads.
    pub fn loader(mut self, loader: Loader) -> Self {
        self.source = Source::Loader(loader);
        self
    }

    /// Uses a configuration that the application has loaded already.
    pub fn configuration(mut self, configuration: Configuration) -> Self {
        self.source = Source::Loaded(Box::new(configuration));
        self
    }

    /// Makes [`start`](Self::start) return at once and keep trying to connect, so that an outage of
    /// ZooKeeper does not keep the application from starting.
    pub fn connect_in_background(mut self) -> Self {
        self.connects_in_background = true;
        self.adjust(|options| options.connect_in_background = true)
    }

    /// Uses this registry, whatever `serverLists` says.
    pub fn registry(mut self, registry: impl Registry) -> Self {
        self.registry = Some(Arc::new(registry));
        self
    }

    /// Uses this clock in place of the host's.
    pub fn clock(self, clock: Arc<dyn Clock>) -> Self {
        self.adjust(|options| options.clock = clock)
    }

    /// Tells `observer` of every run and every change in the cluster.
    pub fn observer(self, observer: impl Observer) -> Self {
        self.adjust(|options| options.observers.push(Arc::new(observer)))
    }

    /// Changes the runtime's options after the configuration has set them.
    pub(crate) fn adjust(
        mut self,
        change: impl FnOnce(&mut RuntimeOptions) + Send + Sync + 'static,
    ) -> Self {
        self.adjustments.push(Box::new(change));
        self
    }

    /// Checks all that start-up checks, without connecting, and returns the effective configuration.
    pub fn check(&self) -> Result<Effective, ConfigError> {
        self.checked(|_| true).map(|checked| checked.effective)
    }

    /// Starts the jobs for an application that owns its lifecycle. It installs no signal handler and
    /// no subscriber, and the jobs run on the caller's runtime.
    pub async fn start(self) -> Result<Handle, Error> {
        let (checked, waits) = (self.checked(|_| false)?, !self.connects_in_background);
        let handle = self.launch(checked).await?;
        if waits && let Err(error) = handle.ready().await {
            handle.shutdown().await;
            return Err(error);
        }
        Ok(handle)
    }

    /// Starts the jobs without waiting for the registry.
    pub(crate) async fn launch(self, checked: Checked) -> Result<Handle, Error> {
        tracing::info!("{}", checked.configuration.describe_sources());
        checked.effective.log_warnings();
        // Freed before the runtime starts, which can then use the same memory.
        drop((self.source, checked.configuration, checked.effective));
        let Some(mut instance) = checked.instance else {
            tracing::info!("no jobs run here, since elasticjob.enabled is false");
            return Ok(Handle::disabled());
        };
        self.adjustments.into_iter().for_each(|change| change(&mut instance.options));
        Handle::launch(instance).await
    }

    /// `reports` says whether the effective settings of the jobs will be shown.
    pub(crate) fn checked(
        &self,
        reports: fn(&Configuration) -> bool,
    ) -> Result<Checked, ConfigError> {
        let configuration = match &self.source {
            Source::Usual => Configuration::load()?,
            Source::Loader(loader) => loader.clone().load()?,
            Source::Loaded(configuration) => (**configuration).clone(),
        };
        let mut findings = configuration.findings();
        findings.omits_jobs = !reports(&configuration);
        self.misuses.iter().for_each(|misuse| findings.error(&misuse.origin, &misuse.message));
        let instance = self.instance(&configuration, &findings);
        Ok(Checked { effective: findings.finish()?, instance, configuration })
    }

    fn instance(&self, configuration: &Configuration, findings: &Findings) -> Option<Instance> {
        let root = configuration.section("", findings);
        if root.flag("elasticjob.enabled") == Some(false) {
            return None;
        }
        let elasticjob = top_level::elasticjob(&root);
        let added =
            self.functions.iter().map(|function| (function.name.clone(), function.origin.clone()));
        let subset =
            Subset(self.subset.0.clone().map(|names| names.into_iter().chain(added).collect()));
        let functions = [JobFunction::linked(), self.functions.clone()].concat();
        Wiring::new(&root, &elasticjob, findings, &self.states, &functions)
            .instance(&subset, self.registry.clone())
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("source", &self.source)
            .field("functions", &self.functions)
            .finish_non_exhaustive()
    }
}
