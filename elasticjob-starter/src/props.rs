//! The props of one job type or notifier, such as those under `http.`.

use std::{collections::HashMap, fmt::Display};

use elasticjob_core::settings::{JobConfig, nearest};

use crate::configuration::letters_of;

/// A prop that is missing or wrong. It never repeats the value, which may be a secret.
#[derive(Debug, thiserror::Error)]
#[error("{key}: {problem}")]
pub(crate) struct PropError {
    /// As in `props.http.uri`.
    pub key: String,
    pub problem: String,
}

pub(crate) struct Props<'a> {
    section: &'static str,
    /// Names as typed, without the section.
    entries: Vec<(&'a str, &'a str)>,
}

impl<'a> Props<'a> {
    /// Refuses near misses of the `known` names. Other props may be the job's own.
    pub fn of(
        job: &'a JobConfig,
        section: &'static str,
        known: &[&str],
    ) -> Result<Self, PropError> {
        // The section is matched no more loosely than the rule that keeps it out of the registry.
        let entries = job.props.iter().filter_map(|(name, value)| {
            let (head, rest) = name.split_once('.')?;
            head.eq_ignore_ascii_case(section).then_some((rest, value.as_str()))
        });
        let props = Self { section, entries: entries.collect() };
        let mut spellings = HashMap::new();
        for &(name, value) in &props.entries {
            if let Some((other, text)) = spellings.insert(letters_of(name), (name, value))
                && text != value
            {
                return Err(props
                    .error(name, format_args!("is also set as `{section}.{other}`; remove one")));
            }
            if !known.iter().any(|known| is_same(name, known))
                && let Some(meant) = nearest(name, known.iter().copied())
            {
                return Err(
                    props.error(name, format_args!("unknown; did you mean `{section}.{meant}`?"))
                );
            }
        }
        Ok(props)
    }

    pub fn error(&self, name: &str, problem: impl Display) -> PropError {
        PropError { key: format!("props.{}.{name}", self.section), problem: problem.to_string() }
    }

    /// The value exactly as typed, unless it is blank.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        let found = self.entries.iter().find(|(typed, _)| is_same(typed, name));
        found.map(|(_, value)| *value).filter(|value| !value.trim().is_empty())
    }

    pub fn optional<T, E: Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<Option<T>, PropError> {
        self.text(name)
            .map(|text| parse(text.trim()))
            .transpose()
            .map_err(|problem| self.error(name, problem))
    }

    #[cfg(any(
        all(feature = "script", unix),
        feature = "http",
        feature = "webhook",
        feature = "email"
    ))]
    pub fn required<T, E: Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Result<T, PropError> {
        self.optional(name, parse)?
            .ok_or_else(|| self.error(name, "missing; set it in this instance's own configuration"))
    }

    /// The props under `group.`, by the rest of their names.
    #[cfg(any(feature = "http", feature = "webhook"))]
    pub fn group(&self, group: &str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.entries.iter().filter_map(move |(name, value)| {
            let (head, rest) = name.split_once('.')?;
            is_same(head, group).then_some((rest, *value))
        })
    }
}

fn is_same(one: &str, other: &str) -> bool {
    letters_of(one) == letters_of(other)
}
