//! One job's settings, each with the place where it was written.

use elasticjob_core::settings::{
    JobSettings, KEYS, Kind, MASK, PROPS_PREFIX, SettingError, canonical_key, find_key,
    is_local_only,
};

use super::{
    Findings, Origin, Section,
    section::{Value, unquoted},
};

/// Props whose capitals a variable's name cannot show.
const MIXED_CASE_PROPS: &[&str] = &[
    "dingtalk.connectTimeoutMilliseconds",
    "dingtalk.readTimeoutMilliseconds",
    "email.useSsl",
    "webhook.connectTimeoutMilliseconds",
    "webhook.readTimeoutMilliseconds",
    "wechat.connectTimeoutMilliseconds",
    "wechat.readTimeoutMilliseconds",
];

#[derive(Clone, Default)]
pub(crate) struct JobValues {
    pub settings: JobSettings,
    /// In the order of their keys. A map would take four times the memory.
    sources: Vec<Source>,
}

#[derive(Clone)]
struct Source {
    key: Box<str>,
    origin: Origin,
    is_secret: bool,
}

impl JobValues {
    /// Reads those of the `present` keys that are job settings.
    pub(super) fn read(section: &Section<'_>, present: &[&str]) -> Self {
        let mut given = Vec::new();
        for (name, key) in present.iter().filter_map(|&name| Some((name, find_key(name)?))) {
            let child = section.section(name);
            let read = match key.kind {
                Kind::Props => {
                    given.extend(props(&child));
                    continue;
                }
                Kind::List | Kind::ItemParameters => child.joined_value(),
                _ => child.value(),
            };
            let Some(mut value) = section.findings.noted(read) else { continue };
            if key.kind != Kind::Text {
                value.text = unquoted(&value.text).to_owned();
            }
            given.push((name.to_owned(), value));
        }
        // Of two names for one setting, the stronger source wins, and then our own name.
        let is_alias = |name: &str| find_key(name).is_some_and(|key| key.name != name);
        given.sort_by_key(|(name, value)| (value.strength, !is_alias(name)));
        let mut values = Self::default();
        for equals in given.chunk_by(|a, b| a.1.strength == b.1.strength) {
            let mut layer = Self::default();
            for (name, value) in equals {
                if let Err(SettingError { problem, .. }) = layer.set(name, value) {
                    let message = format!("{}.{name}: {}", section.key, value.masked_in(problem));
                    section.findings.error(&value.origin, message);
                } else if value.is_secret && !is_local_only(name, &value.text) {
                    let message = format!(
                        "{}.{name}: holds a secret, and would be stored in the registry in the \
                         clear; move it to a prop named like `db.password`, which stays on this host",
                        section.key
                    );
                    section.findings.error(&value.origin, message);
                }
            }
            values.overlay(&layer);
        }
        values
    }

    /// The settings of an attribute.
    pub fn of_code(settings: &[(String, String)], origin: &Origin, findings: &Findings) -> Self {
        let mut values = Self::default();
        for (name, text) in settings {
            let value =
                Value { text: text.clone(), origin: origin.clone(), is_secret: false, strength: 0 };
            values.set(name, &value).unwrap_or_else(|error| findings.error(origin, error));
        }
        values
    }

    fn set(&mut self, name: &str, value: &Value) -> Result<(), SettingError> {
        self.settings.set(name, &value.text)?;
        let key = canonical_key(name)?.into();
        self.note(Source { key, origin: value.origin.clone(), is_secret: value.is_secret });
        Ok(())
    }

    fn note(&mut self, source: Source) {
        match self.position(&source.key) {
            Ok(at) => self.sources[at] = source,
            Err(at) => self.sources.insert(at, source),
        }
    }

    fn position(&self, key: &str) -> Result<usize, usize> {
        self.sources.binary_search_by_key(&key, |source| &source.key)
    }

    fn source(&self, key: &str) -> Option<&Source> {
        self.position(key).ok().map(|at| &self.sources[at])
    }

    pub fn overlay(&mut self, stronger: &Self) {
        self.settings.overlay(&stronger.settings);
        stronger.sources.iter().for_each(|source| self.note(source.clone()));
        self.sources.retain(|source| self.settings.get(&source.key).is_some());
        self.sources.shrink_to_fit();
    }

    /// Where a setting was written, by its canonical key.
    pub fn origin(&self, key: &str) -> Option<&Origin> {
        self.source(key).map(|source| &source.origin)
    }

    /// Adds the settings to the effective configuration, under the job's `prefix`.
    pub fn record(&self, prefix: &str, findings: &Findings) {
        let props = self.settings.iter().filter(|(name, _)| name.starts_with(PROPS_PREFIX));
        let keys = KEYS.iter().map(|key| (key.name, key.default));
        for (name, default) in keys.chain(props.map(|(name, _)| (name, ""))) {
            let given =
                self.source(name).and_then(|source| Some((source, self.settings.get(name)?)));
            let (shown, origin) = match given {
                Some((source, text)) if source.is_secret || is_local_only(name, text) => {
                    (MASK, &source.origin)
                }
                Some((source, text)) if !text.is_empty() => (text, &source.origin),
                _ if default.is_empty() => continue,
                _ => (default, &Origin::Default),
            };
            findings.record(format!("{prefix}.{name}"), shown, origin);
        }
    }
}

/// Nested and dotted props are the same thing.
fn props(section: &Section<'_>) -> Vec<(String, Value)> {
    section.require_keys();
    let prop = |(name, place)| {
        let leaf = section.below(&name, place);
        Some((format!("{PROPS_PREFIX}{name}"), section.findings.noted(leaf.value_beside_keys())?))
    };
    section.place.leaves(MIXED_CASE_PROPS).into_iter().filter_map(prop).collect()
}
