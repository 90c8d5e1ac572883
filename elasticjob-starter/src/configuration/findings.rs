//! What reading the configuration turns up: values with their origins, errors and warnings.

use std::{cell::RefCell, collections::HashSet, fmt, panic::Location, sync::Arc};

/// Where a value was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Origin {
    /// A line of a file, or of inline configuration.
    Line {
        /// The file's path.
        file: Arc<str>,
        /// The line, from 1.
        line: usize,
    },
    /// A whole file, or a source that has no lines.
    Source(Arc<str>),
    /// The environment variable of this name.
    Variable(Arc<str>),
    /// The attribute of a function, or a call in the application.
    Code(&'static Location<'static>),
    /// Nowhere: the built-in default applies.
    Default,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line { file, line } => write!(f, "{file}:{line}"),
            Self::Source(name) => f.write_str(name),
            Self::Variable(name) => write!(f, "variable {name}"),
            Self::Code(location) => write!(f, "{}:{}", location.file(), location.line()),
            Self::Default => f.write_str("default"),
        }
    }
}

/// One mistake in the configuration, or one warning about it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// Where to make the fix. [`Origin::Default`] if something is missing.
    pub origin: Origin,
    /// The cause and the fix.
    pub message: String,
}

impl Problem {
    pub(crate) fn new(origin: &Origin, message: impl fmt::Display) -> Self {
        Self { origin: origin.clone(), message: message.to_string() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.origin {
            Origin::Default => f.write_str(&self.message),
            _ => write!(f, "{}: {}", self.origin, self.message),
        }
    }
}

/// Every mistake that was found in the configuration. Never empty.
#[derive(Clone, PartialEq, Eq)]
pub struct ConfigError {
    problems: Vec<Problem>,
    /// An ignored key is often why another one is missing.
    warnings: Vec<Problem>,
}

impl ConfigError {
    /// The mistakes, by file and line.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let [only] = self.problems() {
            only.fmt(f)?;
        } else {
            write!(f, "the configuration has {} errors:", self.problems.len())?;
            self.problems.iter().try_for_each(|problem| write!(f, "\n  - {problem}"))?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}

// `main` and `unwrap` print with `Debug`, and people read what they print.
impl fmt::Debug for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for ConfigError {}

/// A value in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Setting {
    /// The full key, such as `elasticjob.regCenter.namespace`.
    pub key: String,
    /// The text after placeholders were replaced, or `******` for a secret.
    pub text: String,
    /// Where it was written.
    pub origin: Origin,
}

/// The effective configuration. It prints as one line per value, with its origin.
#[derive(Clone, Debug, Default)]
pub struct Effective {
    settings: Vec<Setting>,
    warnings: Vec<Problem>,
    known_keys: Vec<String>,
}

impl Effective {
    /// The full keys that could be set, but for those of jobs.
    pub fn known_keys(&self) -> impl Iterator<Item = &str> {
        self.known_keys.iter().map(String::as_str)
    }

    /// Every value that was read.
    pub fn settings(&self) -> &[Setting] {
        &self.settings
    }

    /// The value of a full key, spelled as it is printed.
    pub fn get(&self, key: &str) -> Option<&Setting> {
        self.settings.iter().find(|setting| setting.key == key)
    }

    /// What looks wrong, but does not stop start-up.
    pub fn warnings(&self) -> &[Problem] {
        &self.warnings
    }

    pub(crate) fn log_warnings(&self) {
        self.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    }
}

impl fmt::Display for Effective {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.settings.iter().try_for_each(|Setting { key, text, origin }| {
            writeln!(f, "{key} = {text:?}  # {origin}")
        })
    }
}

/// Collects what [`Section`](super::Section)s read and refuse, so that all errors come at once.
#[derive(Debug, Default)]
pub struct Findings {
    errors: RefCell<Vec<Problem>>,
    effective: RefCell<Effective>,
    /// No one will read the jobs' settings, which are many.
    pub(crate) omits_jobs: bool,
}

impl Findings {
    /// Notes a mistake that stops start-up.
    pub(crate) fn error(&self, origin: &Origin, message: impl fmt::Display) {
        self.errors.borrow_mut().push(Problem::new(origin, message));
    }

    /// Notes something that looks wrong.
    pub(crate) fn warn(&self, origin: &Origin, message: impl fmt::Display) {
        self.effective.borrow_mut().warnings.push(Problem::new(origin, message));
    }

    /// Notes the warnings of another reading.
    pub(crate) fn pass_on(&self, warnings: &[Problem]) {
        self.effective.borrow_mut().warnings.extend_from_slice(warnings);
    }

    /// What was read, or else nothing, with the reason noted as an error.
    pub(super) fn noted<T: Default>(&self, read: Result<T, Problem>) -> T {
        read.map_err(|problem| self.errors.borrow_mut().push(problem)).unwrap_or_default()
    }

    pub(crate) fn record(&self, key: String, text: &str, origin: &Origin) {
        if self.omits_jobs && key.starts_with("elasticjob.jobs.") {
            return;
        }
        let setting = Setting { key, text: text.to_owned(), origin: origin.clone() };
        self.effective.borrow_mut().settings.push(setting);
    }

    pub(super) fn know(&self, keys: impl Iterator<Item = String>) {
        self.effective.borrow_mut().known_keys.extend(keys);
    }

    /// The effective configuration, or every error.
    pub fn finish(self) -> Result<Effective, ConfigError> {
        // A shared default or section is read once for each job that uses it.
        let mut errors = distinct(self.errors.into_inner(), Problem::clone);
        let Effective { settings, warnings, known_keys } = self.effective.into_inner();
        let mut warnings = distinct(warnings, Problem::clone);
        if !errors.is_empty() {
            warnings.retain(|warning| warning.origin != Origin::Default);
            errors.sort_by(|a, b| a.origin.cmp(&b.origin));
            return Err(ConfigError { problems: errors, warnings });
        }
        Ok(Effective {
            settings: distinct(settings, |setting| setting.key.clone()),
            warnings,
            known_keys,
        })
    }
}

fn distinct<T, K: Eq + std::hash::Hash>(mut items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(key(item)));
    items
}
