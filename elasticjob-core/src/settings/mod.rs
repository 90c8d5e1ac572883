//! A job's settings: the table of keys, values as people type them, and what they mean.
//!
//! ```
//! use elasticjob_core::settings::{JobConfig, JobSettings};
//!
//! let settings = JobSettings::new().with("sharding-total-count", "3")?.with("timeout", "5m")?;
//! let config = JobConfig::from_settings("orderJob", &settings).unwrap();
//! assert_eq!(config.sharding_total_count, 3);
//! # Ok::<(), elasticjob_core::settings::SettingError>(())
//! ```

mod config;
mod error;
mod item_parameters;
mod job_settings;
mod keys;
#[cfg(feature = "runtime")]
mod merge;
mod names;
#[cfg(feature = "runtime")]
mod stored;
mod value;
#[cfg(feature = "runtime")]
mod yaml;

pub use config::{CatchUp, History, JobConfig};
pub use error::{Problem, SettingError};
pub use item_parameters::ItemParameters;
pub use job_settings::JobSettings;
pub use keys::{KEYS, Key, Kind, Storage, canonical_key, find_key};
#[cfg(feature = "runtime")]
pub use merge::{Difference, Merged, merge};
pub use names::{check_job_name, is_local_only, is_secret};
#[cfg(feature = "runtime")]
pub use stored::{StoredConfig, StoredConfigError};
#[cfg(feature = "runtime")]
pub(crate) use value::JAVA_STRATEGIES;
pub use value::{parse_bool, parse_duration};

pub use crate::text::{loose, nearest};

/// What every prop's key starts with.
pub const PROPS_PREFIX: &str = "props.";
/// What stands in for a secret wherever settings are shown.
pub const MASK: &str = "******";

/// The most shards that a job can have.
pub const MAX_SHARDS: u32 = 10_000;
/// The most retries that a job can ask for.
const MAX_RETRIES: u32 = 10_000;
/// The longest job name, in characters: the width of the column in Java's history tables.
const MAX_JOB_NAME_CHARS: usize = 100;
/// The longest name of a prop, strategy, listener or error handler, in bytes.
const MAX_NAME_BYTES: usize = 255;
/// The longest job parameter, description or prop value, in bytes.
pub const MAX_PARAMETER_BYTES: usize = 64 * 1024;
/// The longest `shardingItemParameters`, in bytes.
const MAX_ITEM_PARAMETERS_BYTES: usize = 150 * 1024;
/// The most bytes that the keys and values of one job can add up to.
const MAX_SETTINGS_BYTES: usize = 160 * 1024;
/// The longest duration: ten years.
pub(crate) const MAX_DURATION: std::time::Duration = std::time::Duration::from_secs(3653 * 86_400);

/// The start of the props in which `/config` holds the settings that Java has no key for.
const OWN_PREFIX: &str = "elasticjob.";
