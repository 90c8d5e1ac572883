//! The listeners and error handlers that are linked in, with their arguments found.

use std::{collections::BTreeMap, sync::Arc};

use elasticjob_core::{
    job::{OnceListener, describe_error},
    settings::{JobConfig, nearest},
    strategy::Strategy,
};

use super::{
    AnyListener, LinkedErrorHandler, LinkedListener, delivery,
    error_handler::BoundErrorHandler,
    listener::{BoundListener, Identity},
};
use crate::{
    arguments::Resources,
    configuration::{Findings, Origin},
    props::PropError,
    wiring::Wiring,
};

/// Our own error handlers that a feature brings.
const OPTIONAL_HANDLERS: [(&str, &str); 4] =
    [("EMAIL", "email"), ("WECHAT", "webhook"), ("DINGTALK", "webhook"), ("WEBHOOK", "webhook")];

pub(crate) fn feature_is_off(name: &str, feature: &str) -> String {
    format!(
        "{name} needs the `{feature}` feature: add it to the features of elasticjob-starter in Cargo.toml"
    )
}

/// Things by name, in any case. One whose arguments are missing is an error only once it is named.
struct Named<T> {
    kind: &'static str,
    entries: BTreeMap<String, Entry<T>>,
}

struct Entry<T> {
    name: String,
    origin: Origin,
    bound: Result<T, String>,
}

impl<T> Named<T> {
    fn new(kind: &'static str) -> Self {
        Self { kind, entries: BTreeMap::new() }
    }

    fn add(
        &mut self,
        wiring: &Wiring<'_>,
        name: String,
        origin: Origin,
        bind: impl FnOnce(&Resources<'_>) -> Option<T>,
    ) {
        let (kind, findings) = (self.kind, Findings::default());
        let root = wiring.root.noting(&findings);
        let asker = format!("{kind} `{name}`");
        let bound = bind(&Resources {
            root: &root,
            findings: &findings,
            ..wiring.resources(asker, &origin)
        });
        // Errors wait until a job names it.
        let bound = findings.finish().map_err(|error| error.to_string()).and_then(|effective| {
            wiring.findings.pass_on(effective.warnings());
            bound.ok_or_else(String::new)
        });
        let entry = Entry { name: name.clone(), origin: origin.clone(), bound };
        if let Some(other) = self.entries.insert(name.to_ascii_uppercase(), entry) {
            let message = format_args!(
                "{kind} `{name}` has the same name as the one at {}; rename one",
                other.origin
            );
            wiring.findings.error(&origin, message);
        }
    }

    fn get(&self, name: &str) -> Option<&Result<T, String>> {
        self.entries.get(&name.to_ascii_uppercase()).map(|entry| &entry.bound)
    }

    fn find(&self, name: &str) -> Result<&T, String> {
        self.get(name).ok_or_else(|| self.unknown(name))?.as_ref().map_err(Clone::clone)
    }

    fn unknown(&self, name: &str) -> String {
        let names: Vec<_> = self.entries.values().map(|entry| entry.name.as_str()).collect();
        let meant =
            nearest(name, names.iter().copied()).map(|meant| format!(" (did you mean `{meant}`?)"));
        let known = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        let kind = self.kind;
        format!(
            "no {kind} is called `{name}`{}. Known: {known}. Register yours with `register_{}!`; if it is in \
             another crate, add `use that_crate as _;`",
            meant.unwrap_or_default(),
            kind.replace(' ', "_")
        )
    }
}

enum Listening {
    EachRun(Arc<BoundListener>),
    Once(i32, OnceListener),
}

pub(crate) struct Catalog {
    listeners: Named<Listening>,
    error_handlers: Named<Arc<BoundErrorHandler>>,
}

impl Catalog {
    pub fn linked(wiring: &Wiring<'_>) -> Self {
        let mut listeners = Named::new("listener");
        for linked in inventory::iter::<LinkedListener>() {
            let listener = (linked.0)();
            let Identity { name, order, origin } = match &listener {
                AnyListener::EachRun(listener) => listener.identity.clone(),
                AnyListener::Once(listener) => listener.identity.clone(),
            };
            listeners.add(wiring, name, origin, |resources| match listener {
                AnyListener::EachRun(listener) => {
                    listener.bind(resources).map(|bound| Listening::EachRun(bound.into()))
                }
                AnyListener::Once(listener) => {
                    listener.bind(resources).map(|bound| Listening::Once(order, bound))
                }
            });
        }
        let mut error_handlers = Named::new("error handler");
        for handler in inventory::iter::<LinkedErrorHandler>().map(|linked| (linked.0)()) {
            let (name, origin) = (handler.name.clone(), handler.origin.clone());
            error_handlers
                .add(wiring, name, origin, |resources| handler.bind(resources).map(Arc::new));
        }
        let mut strategies: Vec<_> =
            Strategy::names().into_iter().map(str::to_ascii_uppercase).collect();
        strategies.sort_unstable();
        for pair in strategies.windows(2).filter(|pair| pair[0] == pair[1]) {
            wiring.findings.error(
                &Origin::Default,
                format_args!("two strategies are called `{}`; rename one", pair[0]),
            );
        }
        Self { listeners, error_handlers }
    }

    /// The listeners and the error handler that a job names and cannot have.
    pub fn unusable_names(&self, job: &JobConfig) -> Vec<PropError> {
        let listeners = job.listeners.iter().filter_map(|name| self.listeners.find(name).err());
        let listeners =
            listeners.map(|problem| PropError { key: "jobListenerTypes".into(), problem });
        listeners.chain(self.error_handler(job).err().map(refuse_error_handler)).collect()
    }

    /// Whether the job gives its error handler what that needs.
    fn check_error_handler(&self, job: &JobConfig) -> Result<(), PropError> {
        let Ok(Some(handler)) = self.error_handler(job) else { return Ok(()) };
        delivery::throttle(job)?;
        (handler.check)(job).map_err(|error| {
            refuse_error_handler(format!("{}: {}", handler.name, describe_error(&error)))
        })
    }

    /// Everything that is wrong with what a job names.
    pub fn problems(&self, job: &JobConfig) -> impl Iterator<Item = PropError> {
        self.unusable_names(job).into_iter().chain(self.check_error_handler(job).err())
    }

    pub(super) fn error_handler(
        &self,
        job: &JobConfig,
    ) -> Result<Option<&Arc<BoundErrorHandler>>, String> {
        let Some(name) = &job.error_handler else { return Ok(None) };
        match OPTIONAL_HANDLERS.iter().find(|(optional, _)| optional.eq_ignore_ascii_case(name)) {
            Some((name, feature)) if self.error_handlers.get(name).is_none() => {
                Err(feature_is_off(name, feature))
            }
            _ => self.error_handlers.find(name).map(Some),
        }
    }

    /// The listeners of each of the job's runs, in the order of their calls.
    pub(super) fn run_listeners(&self, job: &JobConfig) -> Vec<Arc<BoundListener>> {
        let mut found = Vec::new();
        for name in &job.listeners {
            if let Some(Ok(Listening::EachRun(listener))) = self.listeners.get(name)
                && !found.iter().any(|earlier| Arc::ptr_eq(earlier, listener))
            {
                found.push(listener.clone());
            }
        }
        found.sort_by_key(|listener| listener.order);
        found
    }

    pub fn once_listeners(&self) -> Vec<OnceListener> {
        let once = self.listeners.entries.values().filter_map(|entry| match &entry.bound {
            Ok(Listening::Once(order, listener)) => Some((order, listener)),
            _ => None,
        });
        let mut once: Vec<_> = once.collect();
        once.sort_by_key(|(order, _)| **order);
        once.into_iter().map(|(_, listener)| listener.clone()).collect()
    }
}

fn refuse_error_handler(problem: String) -> PropError {
    PropError { key: "jobErrorHandlerType".into(), problem }
}
