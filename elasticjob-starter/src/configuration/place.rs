//! One key, seen in the files and in the environment together.

use std::collections::BTreeSet;

use super::{
    Configuration, Origin,
    document::{Step, steps},
    tree::{Given, Key, Node},
    variables::{Remainder, letters_of},
};

#[derive(Clone, Default)]
pub(super) struct Place<'a> {
    pub node: Option<&'a Node>,
    /// The variables that name this key or one below it.
    pub variables: Vec<Remainder<'a>>,
}

/// The strongest value of a key, before placeholders are replaced.
pub(super) struct Written<'a> {
    pub text: &'a str,
    pub origin: Origin,
    pub strength: usize,
    /// Where an equally strong value says something else.
    pub rival: Option<Origin>,
}

impl<'a> Place<'a> {
    pub fn root(configuration: &'a Configuration) -> Self {
        let variables = configuration.variables.iter().filter_map(|variable| variable.whole());
        Self { node: Some(&configuration.tree), variables: variables.collect() }
    }

    /// Follows a dotted key.
    pub fn at(&self, key: &str) -> Self {
        let mut steps = steps(key).into_iter();
        let Some(first) = steps.next() else { return self.clone() };
        steps.fold(self.child(&Key::from(&first)), |place, step| place.child(&Key::from(&step)))
    }

    pub fn child(&self, key: &Key) -> Self {
        let below = |variable: &Remainder<'a>| match key {
            Key::Loose(name) => variable.below(name),
            Key::Index(index) => (variable.index() == Some(*index))
                .then(|| Remainder { words: &variable.words[1..], ..*variable }),
        };
        Self {
            node: self.node.and_then(|node| node.child(key)),
            variables: self.variables.iter().filter_map(below).collect(),
        }
    }

    pub fn exists(&self) -> bool {
        self.node.is_some() || !self.variables.is_empty()
    }

    /// Where the key, or one below it, was written.
    pub fn origin(&self) -> Origin {
        let written = self.written().map(|written| written.origin);
        written
            .or_else(|| self.node.map(|node| node.origin.clone()))
            .or_else(|| self.variables.first().map(|first| first.variable.origin()))
            .unwrap_or(Origin::Default)
    }

    pub fn written(&self) -> Option<Written<'a>> {
        let mut exact = self.variables.iter().filter(|rest| rest.words.is_empty());
        if let Some(Remainder { variable, .. }) = exact.next() {
            let rival = exact.find(|other| other.variable.text != variable.text);
            let rival = rival.map(|rival| rival.variable.origin());
            return Some(Written {
                text: &variable.text,
                origin: variable.origin(),
                strength: usize::MAX,
                rival,
            });
        }
        let (Given { text, origin, layer, .. }, rival) = self.node?.value()?;
        let rival = rival.map(|rival| rival.origin.clone());
        Some(Written { text, origin: origin.clone(), strength: *layer, rival })
    }

    /// The items, if the strongest source that sets this key makes it a list.
    pub fn items(&self) -> Vec<Self> {
        let is_in_variables = self.variables.iter().any(|variable| variable.is_value());
        let source = Self { node: self.node.filter(|_| !is_in_variables), ..self.clone() };
        let in_files = source.children().filter_map(|node| match node.step {
            Step::Index(index) => Some(index),
            Step::Name(_) => None,
        });
        let in_variables = self.variables.iter().filter_map(|variable| variable.index());
        let indexes: BTreeSet<_> = in_files.chain(in_variables).collect();
        indexes.into_iter().map(|index| source.child(&Key::Index(index))).collect()
    }

    /// The children that files give.
    pub fn children(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        self.node.into_iter().flat_map(|node| &node.children)
    }

    /// Every value below this key, under its dotted name. A variable takes the spelling of the key
    /// that it overrides, else that of a `known` one, else lower case with dots.
    pub fn leaves(&self, known: &[&str]) -> Vec<(String, Self)> {
        let mut leaves = Vec::new();
        self.children()
            .for_each(|child| collect_leaves(child, child.step.to_string(), &mut leaves));
        for variable in self.variables.iter().filter(|variable| !variable.words.is_empty()) {
            let joined = variable.words.concat();
            let is_meant = |name: &str| letters_of(name) == joined;
            let at = leaves.iter().position(|(name, _)| is_meant(name)).unwrap_or_else(|| {
                let known = known.iter().find(|name| is_meant(name));
                let name = known.map_or_else(|| variable.words.join("."), ToString::to_string);
                leaves.push((name, Self::default()));
                leaves.len() - 1
            });
            leaves[at].1.variables.push(Remainder { words: &[], ..*variable });
        }
        leaves
    }
}

fn collect_leaves<'a>(node: &'a Node, name: String, leaves: &mut Vec<(String, Place<'a>)>) {
    for child in &node.children {
        collect_leaves(child, format!("{name}.{}", child.step), leaves);
    }
    if node.value().is_some_and(|(value, _)| node.children.is_empty() || !value.text.is_empty()) {
        leaves.push((name, Place { node: Some(node), variables: Vec::new() }));
    }
}
