//! Loading `application.yml` and the environment as Spring Boot does.
//!
//! [`run`](crate::run) does this by itself. Use this module to read the application's own settings
//! from the same files before the jobs start, or to read them in a tool that has no jobs.
//!
//! ```
//! use elasticjob_starter::configuration::Loader;
//!
//! #[derive(serde::Deserialize)]
//! struct Orders {
//!     batch_size: u32,
//! }
//!
//! let loader = Loader::sealed().yaml("orders.batch-size: 10").variable("ORDERS_BATCH_SIZE", "50");
//! assert_eq!(loader.load()?.get::<Orders>("orders")?.batch_size, 50);
//! # Ok::<(), elasticjob_starter::configuration::ConfigError>(())
//! ```

mod document;
mod files;
mod findings;
mod foreign;
pub(crate) mod job_entries;
pub(crate) mod job_values;
mod keys;
mod layers;
mod loader;
mod place;
mod placeholders;
mod profiles;
mod properties;
mod reg_center;
mod section;
pub(crate) mod top_level;
mod tree;
mod typed;
mod variables;
mod yaml;

use std::{fmt, path::PathBuf, sync::Arc};

pub use findings::{ConfigError, Effective, Findings, Origin, Problem, Setting};
pub use loader::Loader;
pub use reg_center::{RegCenter, Servers};
pub use section::Section;
use serde::de::DeserializeOwned;
pub(crate) use variables::letters_of;

/// Files and variables, laid over one another.
#[derive(Clone)]
pub struct Configuration {
    tree: Arc<tree::Node>,
    variables: Arc<[variables::Variable]>,
    searched: Vec<PathBuf>,
    files: Vec<PathBuf>,
    profiles: Vec<String>,
    warnings: Vec<Problem>,
}

impl Configuration {
    /// Reads the usual files and the environment. A [`Loader`] offers other sources.
    pub fn load() -> Result<Self, ConfigError> {
        Loader::new().load()
    }

    /// The active profiles, weakest first.
    pub fn profiles(&self) -> &[String] {
        &self.profiles
    }

    /// The value or section at a dotted key, as a `T`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, ConfigError> {
        self.read(|root| root.section(key).deserialize())
    }

    /// `elasticjob.regCenter`: where the cluster is.
    pub fn reg_center(&self) -> Result<RegCenter, ConfigError> {
        self.read(|root| RegCenter::read(&top_level::elasticjob(root)))
    }

    /// The keys below a dotted prefix, for reading one by one.
    pub fn section<'a>(&'a self, key: &str, findings: &'a Findings) -> Section<'a> {
        let place = place::Place::root(self).at(key);
        Section { configuration: self, findings, key: key.to_owned(), place }
    }

    /// Findings that start with the warnings of loading.
    pub(crate) fn findings(&self) -> Findings {
        let findings = Findings::default();
        findings.pass_on(&self.warnings);
        findings
    }

    fn read<T>(&self, read: impl FnOnce(&Section<'_>) -> Option<T>) -> Result<T, ConfigError> {
        let findings = Findings::default();
        let value = read(&self.section("", &findings));
        findings.finish()?.log_warnings();
        Ok(value.expect("a reader notes an error when it has no value"))
    }

    /// Says what was read, for when something is missing from it.
    pub(crate) fn describe_sources(&self) -> String {
        let list = |paths: &[PathBuf]| {
            paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ")
        };
        match (&self.files[..], &self.searched[..]) {
            ([], []) => "No file was read".to_owned(),
            ([], searched) => format!(
                "No application.yml was found in {}, or under config/ there",
                list(searched)
            ),
            (files, _) => {
                format!("Read {}, with profile {}", list(files), self.profiles.join(", "))
            }
        }
    }
}

// Any value may be a secret.
impl fmt::Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Configuration")
            .field("files", &self.files)
            .field("profiles", &self.profiles)
            .finish_non_exhaustive()
    }
}
