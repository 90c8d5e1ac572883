//! Why a request or a command failed, sorted by what its caller can do about it.

use std::fmt::Display;

use elasticjob_core::{
    ops::OpsError,
    registry::{self, ConnectError},
};
use elasticjob_starter::configuration::ConfigError;
use serde::Serialize;

#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("{message}")]
pub(crate) struct Failure {
    #[serde(rename = "error")]
    pub kind: Kind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    Invalid,
    Unauthorized,
    Forbidden,
    NotFound,
    /// The cluster is in no state for it.
    Refused,
    Unreachable,
    /// A run that a command waited for did not succeed.
    #[cfg(feature = "cli")]
    RunFailed,
    /// It may or may not have happened.
    OutcomeUnknown,
}

impl Kind {
    pub fn because(self, message: impl Display) -> Failure {
        Failure { kind: self, message: message.to_string() }
    }
}

impl Failure {
    pub fn invalid(message: impl Display) -> Self {
        Kind::Invalid.because(message)
    }
}

/// The choice that is called `given`, for the filter called `what`.
pub(crate) fn one_of<T: Copy>(
    what: &str,
    given: &str,
    choices: &[T],
    name: fn(T) -> &'static str,
) -> Result<T, Failure> {
    choices.iter().copied().find(|choice| name(*choice) == given).ok_or_else(|| {
        let known = choices.iter().copied().map(name).collect::<Vec<_>>().join(", ");
        Kind::Invalid.because(format_args!("{what} is one of {known}, not {given:?}"))
    })
}

impl From<OpsError> for Failure {
    fn from(error: OpsError) -> Self {
        use OpsError::*;
        let kind = match &error {
            Registry(registry::Error::Disconnected | registry::Error::Expired) => {
                return Kind::Unreachable.because("cannot reach ZooKeeper: the connection is down");
            }
            Connect(ConnectError::Unreachable { .. }) => Kind::Unreachable,
            OutcomeUnknown | OutcomesGone { .. } => Kind::OutcomeUnknown,
            NoSuchJob { .. } | NoSuchShard { .. } | NoSuchServer(_) | NoSuchInstance(_) => {
                Kind::NotFound
            }
            Connect(_) | Setting(_) | InvalidConfig { .. } | LocalOnly { .. } => Kind::Invalid,
            ParameterTooLong { .. } | NotPast { .. } | WrongCount { .. } => Kind::Invalid,
            _ => Kind::Refused,
        };
        kind.because(error)
    }
}

impl From<ConfigError> for Failure {
    fn from(error: ConfigError) -> Self {
        Kind::Invalid.because(error)
    }
}
