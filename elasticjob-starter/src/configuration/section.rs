//! Reading values: each read notes the value, or what is wrong with it, in the [`Findings`].

use std::{fmt, time::Duration};

use elasticjob_core::settings::{
    MASK, PROPS_PREFIX, is_local_only, is_secret, parse_bool, parse_duration,
};
use secrecy::SecretString;

use super::{
    Configuration, Findings, Origin, Problem, keys::KnownKeys, place::Place, placeholders,
};

/// The keys below one prefix, from files and variables alike.
///
/// Names are matched loosely and may be dotted. An empty value counts as unset. A wrong one is noted
/// as an error and read as unset, so that reading goes on and finds the other errors too.
#[derive(Clone)]
pub struct Section<'a> {
    pub(super) configuration: &'a Configuration,
    pub(super) findings: &'a Findings,
    pub(super) key: String,
    pub(super) place: Place<'a>,
}

/// A value whose placeholders have been replaced.
#[derive(Clone)]
pub(crate) struct Value {
    pub text: String,
    pub origin: Origin,
    pub is_secret: bool,
    /// Orders the sources: a greater one overrides a lesser.
    pub strength: usize,
}

impl Value {
    pub fn shown(&self) -> &str {
        if self.is_secret { MASK } else { &self.text }
    }

    /// Parsers quote what they refuse.
    pub fn masked_in(&self, message: impl fmt::Display) -> String {
        let message = message.to_string();
        let secret = self.text.trim();
        if self.is_secret && !secret.is_empty() { message.replace(secret, MASK) } else { message }
    }
}

impl<'a> Section<'a> {
    /// The same section, with what it reads noted in other findings.
    pub(crate) fn noting(&self, findings: &'a Findings) -> Self {
        Self { findings, ..self.clone() }
    }

    /// Whether any file or variable sets something here.
    pub fn exists(&self) -> bool {
        self.place.exists()
    }

    /// Whether this key has no value, or an empty one. A wrong value counts as set.
    pub(crate) fn is_unset(&self) -> bool {
        let is_blank = |value: Value| split_list(&value.text).next().is_none();
        self.joined_value().is_ok_and(|value| value.is_none_or(is_blank))
    }

    /// Where this section, or its value, was written.
    pub(crate) fn origin(&self) -> Origin {
        self.place.origin()
    }

    /// The section below this one.
    pub fn section(&self, name: &str) -> Self {
        self.below(name, self.place.at(name))
    }

    pub(super) fn below(&self, name: impl fmt::Display, place: Place<'a>) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        let key = format!("{}{dot}{name}", self.key);
        Self { configuration: self.configuration, findings: self.findings, key, place }
    }

    /// Refuses near misses of these names, and warns of any other key at this level. `values` hold
    /// text or a list; `groups` hold further keys.
    pub fn check_keys(&self, values: &[&str], groups: &[&str]) {
        self.findings.know(values.iter().map(|name| format!("{}.{name}", self.key)));
        self.present(&KnownKeys::new(values, groups));
    }

    pub(super) fn present<'k>(&self, known: &KnownKeys<'k>) -> Vec<&'k str> {
        self.require_keys();
        known.check(&self.key, &self.place, self.findings)
    }

    pub(super) fn require_keys(&self) {
        if let Some(written) = self.place.written().filter(|written| !written.text.is_empty()) {
            let message = "takes keys, not a value; in YAML put a space after each `:`";
            self.findings.error(&written.origin, format_args!("{} {message}", self.key));
        }
    }

    /// Notes an error about a key, at the place where it was written.
    pub fn reject(&self, name: &str, message: impl fmt::Display) {
        let section = self.section(name);
        self.findings.error(&section.origin(), format_args!("{}: {message}", section.key));
    }

    /// Notes a warning about a key.
    pub(crate) fn warn(&self, name: &str, message: impl fmt::Display) {
        let section = self.section(name);
        self.findings.warn(&section.origin(), format_args!("{}: {message}", section.key));
    }

    /// Text, exactly as it was typed.
    pub fn text(&self, name: &str) -> Option<String> {
        self.read(name, false, |text| Ok::<_, String>(text.to_owned()))
    }

    /// Text that is never shown, whatever its key is called.
    pub fn secret(&self, name: &str) -> Option<SecretString> {
        self.read(name, true, |text| Ok::<_, String>(text.into()))
    }

    /// A value of any type. `parse` gets the text without spaces or quotes around it, and its
    /// error should name the fix.
    pub fn parse<T, E: fmt::Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        self.read(name, false, |text| parse(unquoted(text)))
    }

    /// [`parse`](Self::parse) for a value that is never shown.
    pub(crate) fn parse_secret<T, E: fmt::Display>(
        &self,
        name: &str,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        self.read(name, true, |text| parse(unquoted(text)))
    }

    /// `true` or `false`, also spelled `yes`, `on`, `1` and `no`, `off`, `0`.
    pub fn flag(&self, name: &str) -> Option<bool> {
        self.parse(name, parse_bool)
    }

    /// A whole number that fits `T`.
    pub fn number<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        self.parse(name, |text| {
            let number: i64 =
                text.parse().map_err(|_| format!("`{text}` is not a whole number"))?;
            T::try_from(number).map_err(|_| format!("{number} is out of range"))
        })
    }

    /// A duration with its unit, such as `30s` or `5m`.
    pub(crate) fn duration(&self, name: &str) -> Option<Duration> {
        self.parse(name, parse_duration)
    }

    /// A list, written as one or as text with commas.
    pub fn list(&self, name: &str) -> Vec<String> {
        let section = self.section(name);
        let Some(value) = self.findings.noted(section.joined_value()) else { return Vec::new() };
        section.record(&value);
        split_list(&value.text).map(str::to_owned).collect()
    }

    pub(super) fn read<T, E: fmt::Display>(
        &self,
        name: &str,
        is_secret: bool,
        parse: impl FnOnce(&str) -> Result<T, E>,
    ) -> Option<T> {
        let section = self.section(name);
        let mut value =
            self.findings.noted(section.value()).filter(|value| !value.text.trim().is_empty())?;
        value.is_secret |= is_secret;
        section.record(&value);
        parse(&value.text).map_err(|error| self.reject(name, value.masked_in(error))).ok()
    }

    fn record(&self, value: &Value) {
        self.findings.record(self.key.clone(), value.shown(), &value.origin);
    }

    /// This key's own value.
    pub(super) fn value(&self) -> Result<Option<Value>, Problem> {
        let is_overridden = self.place.variables.iter().any(|rest| rest.words.is_empty());
        let item = || self.place.variables.iter().find(|rest| rest.is_value());
        let below = self.place.children().next().map(|child| child.origin.clone());
        match below.or_else(|| Some(item()?.variable.origin())).filter(|_| !is_overridden) {
            Some(origin) => Err(self.problem(
                &origin,
                "expected one value, not a list or keys; check the indentation, and put text that \
                 starts with `[` or `{` in quotes",
            )),
            None => self.value_beside_keys(),
        }
    }

    pub(super) fn value_beside_keys(&self) -> Result<Option<Value>, Problem> {
        let Some(written) = self.place.written() else { return Ok(None) };
        if let Some(rival) = written.rival {
            let message = format_args!("set to something else at {rival}; keep one of the two");
            return Err(self.problem(&written.origin, message));
        }
        let expanded = placeholders::expand(self.configuration, written.text)
            .map_err(|message| self.problem(&written.origin, message))?;
        let is_url_with_secret = is_local_only(PROPS_PREFIX, &expanded.text);
        let is_secret = expanded.holds_secret || is_url_with_secret || is_secret(self.own_name());
        Ok(Some(Value {
            text: expanded.text,
            origin: written.origin,
            is_secret,
            strength: written.strength,
        }))
    }

    /// The key without the name of its job, since `tokenRefreshJob` has no secrets for that.
    fn own_name(&self) -> &str {
        match self.key.strip_prefix("elasticjob.jobs.").and_then(|rest| rest.split_once('.')) {
            Some((_, name)) => name,
            None => &self.key,
        }
    }

    /// This key's value, or its items with commas between them.
    pub(super) fn joined_value(&self) -> Result<Option<Value>, Problem> {
        let items = self.items();
        if items.is_empty() {
            return self.value();
        }
        let values = items.iter().filter_map(|item| item.value().transpose());
        Ok(values.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(|mut joined, item| {
            joined.text.extend([",", &item.text]);
            joined.is_secret |= item.is_secret;
            joined
        }))
    }

    pub(super) fn items(&self) -> Vec<Self> {
        let items = self.place.items().into_iter().enumerate();
        items
            .map(|(index, place)| Self { key: format!("{}[{index}]", self.key), place, ..*self })
            .collect()
    }

    pub(super) fn has_named_children(&self) -> bool {
        self.place.children().any(|child| !child.is_item())
    }

    pub(super) fn problem(&self, origin: &Origin, message: impl fmt::Display) -> Problem {
        Problem::new(origin, format_args!("{}: {message}", self.key))
    }
}

impl fmt::Debug for Section<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Section").field(&self.key).finish()
    }
}

/// Properties and Docker's env files keep the quotes that people bring along from YAML and shells.
/// Only free text could mean them.
pub(super) fn unquoted(text: &str) -> &str {
    let text = text.trim();
    let inside = |quote| {
        text.strip_prefix(quote)?.strip_suffix(quote).filter(|inner| !inner.contains(quote))
    };
    ['"', '\''].into_iter().find_map(inside).map_or(text, str::trim)
}

pub(super) fn split_list(text: &str) -> impl Iterator<Item = &str> {
    unquoted(text).split(',').map(str::trim).filter(|item| !item.is_empty())
}
