//! `elasticjob.defaults` and the entries under `elasticjob.jobs`.

use std::collections::{BTreeMap, HashMap};

use elasticjob_core::settings::{KEYS, Key as JobKey, Kind, loose};

use super::{
    Origin, Section,
    job_values::JobValues,
    keys::{self, KnownKeys},
    place::Place,
    tree::Key,
    variables::{Remainder, letters_of},
};

const CLASS: &str = "elasticJobClass";
const TYPE: &str = "elasticJobType";
/// What an entry takes beside job settings. The bean name only means something to Spring.
const ENTRY_KEYS: &[&str] = &[CLASS, TYPE, "optional", "jobBootstrapBeanName"];

/// What files and variables say under one job's name.
pub(crate) struct JobEntry {
    pub name: String,
    pub origin: Origin,
    pub declares: Option<Declares>,
    pub is_optional: bool,
    pub values: JobValues,
}

/// What makes an entry a job of its own, where otherwise it only overrides settings.
pub(crate) enum Declares {
    Class(String),
    Type(String),
}

fn known_keys(further: &[&'static str]) -> KnownKeys<'static> {
    let values = KEYS.iter().filter(|key| key.kind != Kind::Props).flat_map(JobKey::names);
    KnownKeys::new(&values.chain(further.iter().copied()).collect::<Vec<_>>(), &["props"])
}

pub(crate) fn defaults(elasticjob: &Section<'_>) -> JobValues {
    let section = elasticjob.section("defaults");
    JobValues::read(&section, &section.present(&known_keys(&[])))
}

/// `functions` names the jobs that code declares, which helps to read the names of variables.
pub(crate) fn entries<'f>(
    elasticjob: &Section<'_>,
    functions: impl Iterator<Item = &'f str>,
) -> impl Iterator<Item = JobEntry> {
    let jobs = elasticjob.section("jobs");
    jobs.require_keys();
    let known = known_keys(ENTRY_KEYS);
    let mut places = BTreeMap::new();
    for node in jobs.place.children() {
        if node.is_item() {
            let message = "elasticjob.jobs takes a key for each job, as in `orderJob:`, not a list";
            jobs.findings.error(&node.origin, message);
            break;
        }
        let name = node.step.to_string();
        places.insert(loose(&name), (name, Place { node: Some(node), variables: Vec::new() }));
    }
    let names = functions.map(str::to_owned).chain(places.values().map(|(name, _)| name.clone()));
    let names = names.map(|name| (letters_of(&name), name)).collect();
    for &variable in jobs.place.variables.iter().filter(|variable| !variable.words.is_empty()) {
        let Some((name, rest)) = split_variable(variable, &names, &known) else {
            let unknown = format!("{}.{}", jobs.key, variable.words.join("-"));
            keys::report(jobs.findings, &variable.variable.origin(), &unknown, None);
            continue;
        };
        places.entry(loose(&name)).or_insert((name, Place::default())).1.variables.push(rest);
    }
    places.into_values().map(move |(name, place)| entry(&jobs, name, place, &known))
}

/// Finds where the job's name ends in `MY_JOB_JOB_PARAMETER`.
fn split_variable<'a>(
    variable: Remainder<'a>,
    names: &HashMap<String, String>,
    known: &KnownKeys<'_>,
) -> Option<(String, Remainder<'a>)> {
    let splits = (1..=variable.words.len()).map(|count| {
        let (name, words) = variable.words.split_at(count);
        (name.concat(), Remainder { words, ..variable })
    });
    let ranked = splits.filter_map(|(name, rest)| {
        let rank = match (known.set_by(rest).is_some(), names.contains_key(&name)) {
            (true, true) => 0,
            (true, false) => 1,
            (false, is_job) if known.nearly_set_by(rest).is_some() => 3 - u8::from(is_job),
            (false, true) => 4,
            (false, false) => return None,
        };
        Some((rank, name, rest))
    });
    let (_, name, rest) = ranked.min_by_key(|(rank, ..)| *rank)?;
    Some((names.get(&name).cloned().unwrap_or(name), rest))
}

fn entry<'a>(
    jobs: &Section<'a>,
    first_spelling: String,
    place: Place<'a>,
    known: &KnownKeys<'_>,
) -> JobEntry {
    let name = declared_name(jobs, &place).unwrap_or(first_spelling);
    let section = jobs.below(&name, place);
    let present = section.present(known);
    let text =
        |key| present.contains(&key).then(|| section.parse(key, str::parse::<String>)).flatten();
    let (declares, origin) = match (text(CLASS), text(TYPE)) {
        (Some(class), job_type) => {
            if job_type.is_some() {
                section.reject(TYPE, format_args!("a job has an {CLASS} or an {TYPE}; remove one"));
            }
            (Some(Declares::Class(class)), section.section(CLASS).origin())
        }
        (None, Some(job_type)) => (Some(Declares::Type(job_type)), section.section(TYPE).origin()),
        (None, None) => (None, section.origin()),
    };
    let is_optional = present.contains(&"optional") && section.flag("optional") == Some(true);
    JobEntry { name, origin, declares, is_optional, values: JobValues::read(&section, &present) }
}

/// The name as it is spelled where a file declares the job, which no override may change.
fn declared_name(jobs: &Section<'_>, place: &Place<'_>) -> Option<String> {
    let node = place.node?;
    let declarations =
        [CLASS, TYPE].into_iter().filter_map(|key| node.child(&Key::Loose(loose(key))));
    let mut declarations = declarations.flat_map(|node| &node.values);
    let first = declarations.next()?;
    let name = &first.parent;
    if let Some(other) = declarations.find(|other| other.parent != *name) {
        let message = format_args!(
            "job `{}` collides with `{name}` at {}, since case, `-` and `_` are ignored; rename one",
            other.parent, first.origin
        );
        jobs.findings.error(&other.origin, message);
    }
    Some(name.to_string())
}
