//! Matches the entries of the configuration with functions, which decides what jobs there are.
//!
//! A job's name is its identity in the registry, so only what declares a job can name it.

use std::collections::{HashMap, HashSet};

use elasticjob_core::settings::{loose, nearest};

use crate::{
    JobFunction,
    configuration::{
        Findings, Origin,
        job_entries::{Declares, JobEntry},
        job_values::JobValues,
    },
};

const MOST_NAMES_LISTED: usize = 20;

/// A job, or a function, with all its settings laid over one another.
pub(crate) struct Declaration {
    pub name: String,
    pub origin: Origin,
    /// Java's class name, or the job's type.
    pub class: Option<String>,
    pub code: Code,
    pub values: JobValues,
}

/// What a job runs.
pub(crate) enum Code {
    /// The function at this index.
    Function(usize),
    /// An `elasticJobType`.
    Type(String),
}

impl Declaration {
    /// The full key of the job's entry.
    pub fn key(&self) -> String {
        format!("elasticjob.jobs.{}", self.name)
    }

    /// Notes an error about one setting, such as `props.http.uri`, where it was written.
    pub fn reject(&self, findings: &Findings, key: &str, message: impl std::fmt::Display) {
        let origin = self.values.origin(key).unwrap_or(&self.origin);
        findings.error(origin, format_args!("{}.{key}: {message}", self.key()));
    }
}

/// The jobs and functions that the builder was limited to.
#[derive(Default)]
pub(crate) struct Subset(pub Option<Vec<(String, Origin)>>);

impl Subset {
    fn has(&self, name: &str) -> bool {
        self.0
            .as_ref()
            .is_none_or(|names| names.iter().any(|(chosen, _)| loose(chosen) == loose(name)))
    }
}

pub(crate) struct Declared {
    pub jobs: Vec<Declaration>,
    /// What jobs that are added at run time can name.
    pub functions: Vec<Declaration>,
}

pub(crate) struct Matcher<'a> {
    functions: &'a [JobFunction],
    subset: &'a Subset,
    findings: &'a Findings,
    by_name: HashMap<String, usize>,
    /// Each function's attribute over `elasticjob.defaults`.
    bases: Vec<JobValues>,
    defaults: JobValues,
}

impl<'a> Matcher<'a> {
    pub fn new(
        functions: &'a [JobFunction],
        defaults: JobValues,
        subset: &'a Subset,
        findings: &'a Findings,
    ) -> Self {
        let mut by_name = HashMap::new();
        let mut bases = Vec::new();
        for (index, function) in functions.iter().enumerate() {
            let mut base = defaults.clone();
            base.overlay(&JobValues::of_code(&function.settings, &function.origin, findings));
            bases.push(base);
            let first = &functions[*by_name.entry(loose(&function.name)).or_insert(index)];
            if !std::ptr::eq(first, function) && subset.has(&function.name) {
                report_collision(findings, &function.name, &function.origin, first);
            }
        }
        Self { functions, subset, findings, by_name, bases, defaults }
    }

    pub fn declare(&self, entries: impl Iterator<Item = JobEntry>) -> Declared {
        let (mut jobs, mut overriding) = (Vec::new(), Vec::new());
        for entry in entries {
            match entry.declares {
                Some(_) => jobs.extend(self.declared_by(&entry)),
                None => overriding.push(entry),
            }
        }
        let used = functions_of(&jobs);
        let has_own_job =
            |index: &usize| !used.contains(index) && !self.functions[*index].is_template;
        let own_job = |name: &str| self.by_name.get(&loose(name)).copied().filter(has_own_job);
        for job in &jobs {
            if let Some(index) = own_job(&job.name) {
                report_collision(self.findings, &job.name, &job.origin, &self.functions[index]);
            }
        }
        let mut own: Vec<_> = (0..self.functions.len()).map(|index| self.function(index)).collect();
        for entry in &overriding {
            match own_job(&entry.name) {
                Some(index) => own[index].values.overlay(&entry.values),
                None => self.report_unmatched(entry),
            }
        }
        jobs.extend(
            own.into_iter().enumerate().filter(|(index, _)| has_own_job(index)).map(|(_, job)| job),
        );
        self.narrow(jobs)
    }

    fn narrow(&self, mut jobs: Vec<Declaration>) -> Declared {
        for (name, origin) in self.subset.0.iter().flatten() {
            if !self.by_name.contains_key(&loose(name))
                && jobs.iter().all(|job| loose(&job.name) != loose(name))
            {
                let message = format!(
                    "`only` names `{name}`, which is no job. {}",
                    self.known_functions(name)
                );
                self.findings.error(origin, message);
            }
        }
        let is_chosen = |index: usize| self.subset.has(&self.functions[index].name);
        jobs.retain(|job| {
            self.subset.has(&job.name)
                || matches!(job.code, Code::Function(index) if is_chosen(index))
        });
        jobs.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        let used = functions_of(&jobs);
        let functions =
            (0..self.functions.len()).filter(|index| is_chosen(*index) || used.contains(index));
        Declared { functions: functions.map(|index| self.function(index)).collect(), jobs }
    }

    fn function(&self, index: usize) -> Declaration {
        let JobFunction { name, origin, .. } = &self.functions[index];
        let values = self.bases[index].clone();
        Declaration {
            name: name.clone(),
            origin: origin.clone(),
            class: None,
            code: Code::Function(index),
            values,
        }
    }

    fn declared_by(&self, entry: &JobEntry) -> Option<Declaration> {
        let (class, code, mut values) = match entry.declares.as_ref()? {
            Declares::Type(name) => {
                (name.to_uppercase(), Code::Type(name.clone()), self.defaults.clone())
            }
            Declares::Class(class) => {
                let found = [simple_name(class), &entry.name]
                    .into_iter()
                    .find_map(|name| self.find(name, entry));
                let Some(index) = found else {
                    self.report_unmatched(entry);
                    return None;
                };
                (class.clone(), Code::Function(index), self.bases[index].clone())
            }
        };
        values.overlay(&entry.values);
        Some(Declaration {
            name: entry.name.clone(),
            origin: entry.origin.clone(),
            class: Some(class),
            code,
            values,
        })
    }

    /// The function whose job has this name, or else which has it in Rust.
    fn find(&self, name: &str, entry: &JobEntry) -> Option<usize> {
        let wanted = loose(name);
        self.by_name.get(&wanted).copied().or_else(|| {
            let is_named = |(_, function): &(_, &JobFunction)| {
                function.function_name.as_ref().is_some_and(|name| loose(name) == wanted)
            };
            let mut named = self.functions.iter().enumerate().filter(is_named);
            let (index, first) = named.next()?;
            if let Some((_, second)) = named.next() {
                let message = format_args!(
                    "`{name}` could mean the function at {} or the one at {}; end elasticJobClass in `{}` or `{}`",
                    first.origin, second.origin, first.name, second.name
                );
                self.findings.error(&entry.origin, message);
            }
            Some(index)
        })
    }

    fn report_unmatched(&self, entry: &JobEntry) {
        let name = &entry.name;
        if !self.subset.has(name) {
            return;
        }
        let function = self.by_name.get(&loose(name)).map(|&index| &self.functions[index]);
        let cause = match (&entry.declares, function) {
            (Some(Declares::Class(class)), _) => {
                format!("job `{name}` has no function called `{}` or `{name}`", simple_name(class))
            }
            (_, Some(function)) => {
                let reason =
                    if function.is_template { "is a template" } else { "runs for other entries" };
                let origin = &function.origin;
                format!(
                    "the function at {origin} {reason}, so there is no job `{name}` unless this entry gets an elasticJobClass"
                )
            }
            (_, None) => format!("job `{name}` matches no function"),
        };
        if entry.is_optional {
            self.findings.warn(
                &entry.origin,
                format_args!("{cause}; it is optional, and does not run here"),
            );
        } else if function.is_some() {
            self.findings.error(&entry.origin, cause);
        } else {
            let fix = "If the job belongs to another version, give it `optional: true`";
            self.findings.error(
                &entry.origin,
                format_args!("{cause}. {} {fix}", self.known_functions(name)),
            );
        }
    }

    fn known_functions(&self, missing: &str) -> String {
        let names: Vec<_> = self.functions.iter().map(|function| function.name.as_str()).collect();
        let meant =
            nearest(missing, names.iter().copied()).map(|name| format!("Did you mean `{name}`? "));
        let known = match names.split_at_checked(MOST_NAMES_LISTED) {
            _ if names.is_empty() => "none".to_owned(),
            Some((listed, rest @ [_, ..])) => {
                format!("{} and {} more", listed.join(", "), rest.len())
            }
            _ => names.join(", "),
        };
        format!("{}Known functions: {known}. {LINKER_HINT}.", meant.unwrap_or_default())
    }
}

pub(crate) const LINKER_HINT: &str = "The linker drops a crate that is never named, so for jobs in another crate add `use that_crate as _;`";

fn functions_of(jobs: &[Declaration]) -> HashSet<usize> {
    let index = |job: &Declaration| match job.code {
        Code::Function(index) => Some(index),
        Code::Type(_) => None,
    };
    jobs.iter().filter_map(index).collect()
}

/// `OrderJob` of `com.example.OrderJob`, `Outer$OrderJob` or `jobs::OrderJob`.
fn simple_name(class: &str) -> &str {
    class.rsplit(['.', '$', ':']).next().unwrap_or(class)
}

fn report_collision(findings: &Findings, name: &str, origin: &Origin, other: &JobFunction) {
    let message = format_args!(
        "job `{name}` has the same name as `{}` at {}; rename one (case, `-` and `_` are ignored)",
        other.name, other.origin
    );
    findings.error(origin, message);
}
