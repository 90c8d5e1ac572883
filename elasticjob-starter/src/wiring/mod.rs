//! Turns configuration and functions into what the runtime takes, checking all of it first.

pub(crate) mod declarations;
mod handlers;
pub(crate) mod services;

use std::{cell::OnceCell, net::Ipv4Addr, sync::Arc};

use declarations::{Declaration, LINKER_HINT, Matcher, Subset};
use elasticjob_core::{
    job::{Handler, Job},
    registry::Registry,
    runtime::RuntimeOptions,
    settings::JobConfig,
};
use handlers::{Handlers, Role};
use services::Services;

use crate::{
    JobFunction,
    arguments::{Resources, States},
    configuration::{Findings, Origin, RegCenter, Section, job_entries},
    extend::Extensions,
};

/// Everything that an instance needs, known to be valid.
pub(crate) struct Instance {
    pub options: RuntimeOptions,
    pub jobs: Vec<Job>,
    pub services: Services,
    pub extensions: Arc<Extensions>,
}

/// What the parts of an instance are built from, and where they note what is wrong.
pub(crate) struct Wiring<'a> {
    /// The whole configuration, other trees included.
    pub root: &'a Section<'a>,
    pub elasticjob: &'a Section<'a>,
    pub findings: &'a Findings,
    states: &'a States,
    functions: &'a [JobFunction],
    bound: Vec<OnceCell<Option<Handler>>>,
}

impl<'a> Wiring<'a> {
    pub fn new(
        root: &'a Section<'a>,
        elasticjob: &'a Section<'a>,
        findings: &'a Findings,
        states: &'a States,
        functions: &'a [JobFunction],
    ) -> Self {
        let bound = vec![OnceCell::new(); functions.len()];
        Self { root, elasticjob, findings, states, functions, bound }
    }

    /// Without an instance, the reason is in the findings. With one, they may still hold errors.
    pub fn instance(
        &self,
        subset: &Subset,
        registry: Option<Arc<dyn Registry>>,
    ) -> Option<Instance> {
        let cluster = match registry {
            Some(registry) => Some((registry, RegCenter::read_namespace(self.elasticjob))),
            None => {
                RegCenter::read(self.elasticjob).map(|center| (center.registry(), center.namespace))
            }
        };
        let address = self.elasticjob.parse("advertisedAddress", advertised_address);
        let shutdown_timeout = self.elasticjob.duration("shutdownTimeout");
        let services = Services::read(self);

        let defaults = job_entries::defaults(self.elasticjob);
        let entries = job_entries::entries(
            self.elasticjob,
            self.functions.iter().map(|function| &*function.name),
        );
        let declared =
            Matcher::new(self.functions, defaults, subset, self.findings).declare(entries);
        if declared.jobs.is_empty() && declared.functions.is_empty() && subset.0.is_none() {
            self.findings.warn(&Origin::Default, format_args!("there are no jobs. {LINKER_HINT}"));
        }
        if !self.findings.omits_jobs {
            declared.jobs.iter().for_each(|job| job.values.record(&job.key(), self.findings));
        }
        let handlers = Handlers::new(self);
        let [jobs, functions] = [(declared.jobs, Role::Job), (declared.functions, Role::Function)]
            .map(|(declared, role)| {
                declared.into_iter().filter_map(|job| self.job(job, role, &handlers)).collect()
            });

        let (registry, namespace) = cluster?;
        let mut options = RuntimeOptions::new(registry, namespace);
        options.address = address;
        options.shutdown_timeout = shutdown_timeout.unwrap_or(options.shutdown_timeout);
        options.functions = functions;
        options.check_added_job = Some(handlers.check_of_added_jobs());
        handlers.extensions.install(&mut options);
        Some(Instance { options, jobs, services, extensions: handlers.extensions })
    }

    fn job(&self, job: Declaration, role: Role, handlers: &Handlers<'_>) -> Option<Job> {
        let config = JobConfig::from_settings(&job.name, &job.values.settings)
            .map_err(|errors| {
                errors
                    .iter()
                    .for_each(|error| job.reject(self.findings, &error.key, &error.problem))
            })
            .ok()?;
        let handler = handlers.build(&job, &config, role)?;
        Some(Job { name: job.name, settings: job.values.settings, class: job.class, handler })
    }

    /// A function with its arguments supplied. Jobs that share it share the handler.
    pub fn function(&self, index: usize) -> Option<Handler> {
        let JobFunction { name, origin, bind, .. } = &self.functions[index];
        self.bound[index]
            .get_or_init(|| bind(&self.resources(format!("job `{name}`"), origin)))
            .clone()
    }

    /// What `asker`, which is defined at `origin`, can get its arguments from.
    pub fn resources(&self, asker: String, origin: &Origin) -> Resources<'a> {
        Resources {
            states: self.states,
            root: self.root,
            findings: self.findings,
            asker,
            origin: origin.clone(),
        }
    }
}

/// Java's tree knows servers by IPv4 address only.
fn advertised_address(text: &str) -> Result<Ipv4Addr, String> {
    let address = text.parse().ok().filter(|address: &Ipv4Addr| !address.is_unspecified());
    address.ok_or_else(|| {
        format!("expected this host's IPv4 address, such as 10.0.0.7, found {text:?}")
    })
}
