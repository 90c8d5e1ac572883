//! Environment variables. An underscore may part two keys or two words of one key, so a name is
//! kept as words and only matched against keys that someone asks for.

use std::sync::Arc;

use elasticjob_core::settings::loose;

use super::Origin;

#[derive(Clone)]
pub(super) struct Variable {
    pub name: Arc<str>,
    pub text: Arc<str>,
    /// In lower case. Empty if the variable sets no key, and only serves placeholders.
    words: Vec<String>,
}

impl Variable {
    pub fn new(name: &str, text: &str) -> Self {
        let words = if is_service_link(name, text) { Vec::new() } else { words(name) };
        Self { name: name.into(), text: text.into(), words }
    }

    pub fn origin(&self) -> Origin {
        Origin::Variable(self.name.clone())
    }

    pub fn whole(&self) -> Option<Remainder<'_>> {
        (!self.words.is_empty()).then_some(Remainder { variable: self, words: &self.words })
    }
}

/// As much of a name as a variable can spell: it cannot tell a dot from a dash or a capital.
pub(crate) fn letters_of(name: &str) -> String {
    loose(name).replace('.', "")
}

fn words(name: &str) -> Vec<String> {
    name.split(['_', '-', '.']).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

/// Kubernetes and Docker inject these for each service, which may well be called `elasticjob` or
/// `elasticjob-console`.
fn is_service_link(name: &str, text: &str) -> bool {
    let protocols = ["tcp", "udp", "sctp"];
    let is_url = text.split_once("://").is_some_and(|(scheme, _)| protocols.contains(&scheme));
    let words = words(name);
    let words: Vec<_> = words.iter().map(String::as_str).collect();
    let describes_port = words.windows(3).any(|three| {
        three[0] == "port" && three[1].parse::<u16>().is_ok() && protocols.contains(&three[2])
    });
    let describes_service = words.first() == Some(&"elasticjob")
        && !words.contains(&"props")
        && words.windows(2).any(|two| matches!(two, ["service", "host" | "port"]));
    describes_port || describes_service || (is_url && words.last() == Some(&"port"))
}

/// The part of a variable's name that lies below some key.
#[derive(Clone, Copy)]
pub(super) struct Remainder<'a> {
    pub variable: &'a Variable,
    pub words: &'a [String],
}

impl Remainder<'_> {
    /// What is left below a child, if the leading words spell its loose name.
    pub fn below(self, loose_name: &str) -> Option<Self> {
        let (mut unmatched, mut words) = (loose_name, self.words);
        while !unmatched.is_empty() {
            let (word, rest) = words.split_first()?;
            // A variable cannot spell the dots of a name in brackets.
            unmatched = unmatched.strip_prefix(word.as_str())?.trim_start_matches('.');
            words = rest;
        }
        Some(Self { words, ..self })
    }

    /// The list index that the first word spells.
    pub fn index(self) -> Option<usize> {
        self.words.first()?.parse().ok()
    }

    /// Whether this is a value or an item of a list, and not a key further down.
    pub fn is_value(self) -> bool {
        self.words.is_empty() || (self.words.len() == 1 && self.index().is_some())
    }
}
