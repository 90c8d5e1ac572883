//! The keys that a section knows, and what to say about any other.

use elasticjob_core::settings::{find_key, loose, nearest};

use super::{
    Findings, Origin,
    place::Place,
    tree::{Key, Node},
    variables::Remainder,
};

pub(super) struct KnownKeys<'k>(Vec<Known<'k>>);

struct Known<'k> {
    name: &'k str,
    loose: String,
    is_group: bool,
}

impl<'k> KnownKeys<'k> {
    /// `values` hold text or a list; `groups` hold further keys.
    pub fn new(values: &[&'k str], groups: &[&'k str]) -> Self {
        let known = |is_group| move |&name| Known { name, loose: loose(name), is_group };
        Self(values.iter().map(known(false)).chain(groups.iter().map(known(true))).collect())
    }

    /// The key that a variable sets.
    pub fn set_by(&self, variable: Remainder<'_>) -> Option<&'k str> {
        let is_set = |known: &&Known<'_>| {
            let rest = variable.below(&known.loose);
            rest.is_some_and(|rest| known.is_group || rest.is_value())
        };
        self.0.iter().find(is_set).map(|known| known.name)
    }

    /// The key that a variable nearly sets.
    pub fn nearly_set_by(&self, variable: Remainder<'_>) -> Option<&'k str> {
        let groups = || self.0.iter().filter(|known| known.is_group).map(|known| known.name);
        let mut prefixes = (1..variable.words.len()).map(|count| variable.words[..count].concat());
        self.nearest(&variable.words.concat())
            .or_else(|| prefixes.find_map(|prefix| nearest(&prefix, groups())))
    }

    fn nearest(&self, written: &str) -> Option<&'k str> {
        nearest(written, self.0.iter().map(|known| known.name))
    }

    /// Reports every other key, and returns the known ones that are set.
    pub fn check(&self, section: &str, place: &Place<'_>, findings: &Findings) -> Vec<&'k str> {
        let mut present = Vec::new();
        for child in place.children() {
            let Key::Loose(written) = &child.key() else {
                findings.error(&child.origin, format_args!("{section} takes keys, not a list"));
                break;
            };
            if let Some(known) = self.0.iter().find(|known| known.loose == *written) {
                present.push(known.name);
                continue;
            }
            // `time.zone` is a near miss too.
            let joined = || {
                let mut longer =
                    child.children.iter().map(|next| format!("{written}{}", next.step));
                longer.find_map(|joined| self.nearest(&joined))
            };
            let unknown = format!("{section}.{}", child.step);
            match (self.nearest(written).or_else(joined), proper_place(written, child)) {
                (None, Some(place)) => {
                    let message =
                        format_args!("{unknown} is ignored here; it belongs under {place}");
                    findings.warn(&child.origin, message);
                }
                (meant, _) => report(findings, &child.origin, &unknown, meant),
            }
        }
        for &variable in place.variables.iter().filter(|variable| !variable.words.is_empty()) {
            match self.set_by(variable) {
                Some(name) => present.push(name),
                None => {
                    let unknown = format!("{section}.{}", variable.words.join("-"));
                    let origin = variable.variable.origin();
                    report(findings, &origin, &unknown, self.nearly_set_by(variable));
                }
            }
        }
        present.sort_unstable();
        present.dedup();
        present
    }
}

/// Where a key that was indented wrongly belongs.
fn proper_place(loose_name: &str, node: &Node) -> Option<&'static str> {
    match loose_name {
        "jobs" | "regcenter" | "defaults" => Some("elasticjob"),
        "serverlists" | "namespace" | "digest" => Some("elasticjob.regCenter"),
        _ if find_key(loose_name).is_some() => Some("elasticjob.jobs.<name>"),
        _ => node.child(&Key::Loose("cron".into())).map(|_| "elasticjob.jobs"),
    }
}

/// Ignoring a misspelt `timeZone` would run a job at the wrong hour, so a near miss is an error.
/// Any other key may belong to another version.
pub(super) fn report(findings: &Findings, origin: &Origin, unknown: &str, meant: Option<&str>) {
    match meant {
        Some(meant) => {
            findings.error(origin, format_args!("unknown key {unknown}; did you mean `{meant}`?"));
        }
        None => findings.warn(origin, format_args!("unknown key {unknown} is ignored")),
    }
}
