//! What a name may be, and what it gives away about its value.

use super::{MAX_JOB_NAME_CHARS, PROPS_PREFIX, Problem, SettingError};
use crate::text::{is_refused_in_paths, loose, shorten};

/// Props that say what a worker runs or where it connects.
const LOCAL_SECTIONS: [&str; 6] = ["script", "http", "email", "wechat", "dingtalk", "webhook"];

const SECRET_WORDS: [&str; 13] = [
    "accesskey",
    "apikey",
    "authorization",
    "cookie",
    "credential",
    "digest",
    "passphrase",
    "passwd",
    "password",
    "privatekey",
    "pwd",
    "secret",
    "token",
];

/// Refuses a name that could not be one ZooKeeper node, or a part of Java's task ids.
pub fn check_job_name(name: &str) -> Result<(), SettingError> {
    let length = name.chars().count();
    let refused = |c: &char| *c == '/' || is_refused_in_paths(*c);
    let invalid = |reason: &str| Problem::Invalid(format!("{:?} {reason}", shorten(name)));
    let problem = if length > MAX_JOB_NAME_CHARS {
        Problem::TooLong { length, limit: MAX_JOB_NAME_CHARS, unit: "characters" }
    } else if matches!(name, "" | "." | "..") {
        invalid("cannot name a ZooKeeper node; choose a name such as `orderJob`")
    } else if let Some(character) = name.chars().find(refused) {
        invalid(&format!("holds {character:?}, which a ZooKeeper node's name cannot; remove it"))
    } else if name.trim() != name {
        invalid("starts or ends with a space; remove it")
    } else if name.contains("@-@") {
        invalid("holds `@-@`, which separates the parts of a task id; remove it")
    } else {
        return Ok(());
    };
    Err(SettingError::new("jobName", problem))
}

/// Whether a key, of a job or of anything else, looks as if its value were a secret.
pub fn is_secret(key: &str) -> bool {
    let key = loose(key);
    let last = key.rsplit('.').next().unwrap_or(&key);
    let joined = key.replace('.', "");
    // A webhook's address is its password.
    let is_webhook = last.contains("webhook") || joined.ends_with("webhookurl");
    is_webhook || last == "pass" || SECRET_WORDS.iter().any(|word| joined.contains(word))
}

/// Whether a setting is a prop that never reaches the registry and is never taken from it: one that
/// says what to run or where to connect, or whose key or value looks like a secret.
pub fn is_local_only(key: &str, value: &str) -> bool {
    key.strip_prefix(PROPS_PREFIX).is_some_and(|name| is_local_prop(name, value))
}

pub(super) fn is_local_prop(name: &str, value: &str) -> bool {
    let in_local_section = name.split_once('.').is_some_and(|(section, _)| {
        LOCAL_SECTIONS.iter().any(|local| local.eq_ignore_ascii_case(section))
    });
    in_local_section || is_secret(name) || is_url_with_secret(value)
}

/// `postgres://user:password@host`, or `https://host/path?token=...`.
fn is_url_with_secret(value: &str) -> bool {
    value.split_once("://").is_some_and(|(_, rest)| {
        let authority = rest.split('/').next().unwrap_or(rest);
        let mut parameters = rest.split(['?', '&', ';']).filter_map(|pair| pair.split_once('='));
        authority.rsplit_once('@').is_some_and(|(user, _)| user.contains(':'))
            || parameters.any(|(name, _)| is_secret(name))
    })
}
