//! The documents laid over one another, with keys matched loosely.

use std::sync::Arc;

use elasticjob_core::settings::loose;

use super::{
    Origin,
    document::{Document, Step},
};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Key {
    Index(usize),
    Loose(String),
}

impl From<&Step> for Key {
    fn from(step: &Step) -> Self {
        match step {
            Step::Name(name) => Self::Loose(loose(name)),
            Step::Index(index) => Self::Index(*index),
        }
    }
}

/// A key can have both a value and children, as `a=1` and `a.b=2` do.
#[derive(Clone)]
pub(super) struct Node {
    /// The first spelling of the key, and where that was.
    pub step: Step,
    pub origin: Origin,
    /// Weakest first.
    pub values: Vec<Given>,
    /// Once merged, in the order of their [`Key`]s. A map would take twice the memory.
    pub children: Vec<Node>,
    layer: usize,
}

/// One value that a document gives a key.
#[derive(Clone)]
pub(super) struct Given {
    pub text: Arc<str>,
    pub origin: Origin,
    /// How the key above was spelled there.
    pub parent: Step,
    /// Which document it was, counted from the weakest.
    pub layer: usize,
}

impl Node {
    pub fn root() -> Self {
        Self::new(Step::Name(Arc::default()), Origin::Default)
    }

    pub fn new(step: Step, origin: Origin) -> Self {
        Self { step, origin, values: Vec::new(), children: Vec::new(), layer: 0 }
    }

    /// The tree of these documents, which come weakest first.
    pub fn merged(documents: impl IntoIterator<Item = Document>) -> Self {
        let mut tree = Self::root();
        for (mut document, layer) in documents.into_iter().zip(1..) {
            document.root.set_layer(layer);
            tree.absorb(&mut document.root);
        }
        tree.merge_children();
        tree
    }

    pub fn key(&self) -> Key {
        Key::from(&self.step)
    }

    pub fn child(&self, key: &Key) -> Option<&Self> {
        let at = self.children.binary_search_by(|child| child.key().cmp(key)).ok()?;
        Some(&self.children[at])
    }

    pub fn is_item(&self) -> bool {
        matches!(self.step, Step::Index(_))
    }

    /// The strongest value, and another one that contradicts it from the same document.
    pub fn value(&self) -> Option<(&Given, Option<&Given>)> {
        let (last, earlier) = self.values.split_last()?;
        let rival =
            earlier.iter().find(|other| other.layer == last.layer && other.text != last.text);
        Some((last, rival))
    }

    fn set_layer(&mut self, layer: usize) {
        self.layer = layer;
        self.values.iter_mut().for_each(|value| value.layer = layer);
        self.children.iter_mut().for_each(|child| child.set_layer(layer));
    }

    fn absorb(&mut self, later: &mut Self) {
        self.values.append(&mut later.values);
        self.children.append(&mut later.children);
    }

    fn merge_children(&mut self) {
        self.drop_replaced_lists();
        self.children.sort_by_cached_key(Self::key);
        self.children.dedup_by(|later, first| {
            let is_same = later.key() == first.key();
            if is_same {
                first.absorb(later);
            }
            is_same
        });
        self.children.shrink_to_fit();
        self.children.iter_mut().for_each(Self::merge_children);
    }

    /// A list replaces a weaker value, and is replaced whole, never item by item.
    fn drop_replaced_lists(&mut self) {
        let items = self.children.iter().filter(|child| child.is_item());
        let Some(list_layer) = items.map(|item| item.layer).max() else { return };
        self.values.retain(|value| value.layer >= list_layer);
        let strongest = self.values.last().map_or(list_layer, |value| value.layer);
        self.children.retain(|child| !child.is_item() || child.layer == strongest);
    }
}
