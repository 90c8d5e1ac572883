//! What every format is read into: keys with their text and origin, in the order of writing.

use std::{fmt, sync::Arc};

use super::{
    Origin, Problem,
    tree::{Given, Node},
};

/// The most steps that a key may have.
pub(super) const MAX_DEPTH: usize = 32;

/// One `---` document of a file. A key may occur in it several times, in any spelling.
#[derive(Clone)]
pub(super) struct Document {
    pub root: Node,
}

impl Document {
    pub fn new() -> Self {
        Self { root: Node::root() }
    }

    /// Each step has an origin of its own, since a key can span several lines.
    pub fn add(
        &mut self,
        path: impl IntoIterator<Item = (Step, Origin)>,
        text: Arc<str>,
        origin: Origin,
    ) {
        let mut node = &mut self.root;
        let mut parent = node.step.clone();
        for (step, origin) in path {
            parent = node.step.clone();
            if node.children.last().is_none_or(|last| last.step != step) {
                push_sparingly(&mut node.children, Node::new(step, origin));
            }
            node = node.children.last_mut().expect("a child was found or added");
        }
        push_sparingly(&mut node.values, Given { text, origin, parent, layer: 0 });
    }

    /// [`add`](Self::add), for a key that was written in one place.
    pub fn add_at(&mut self, path: Vec<Step>, text: Arc<str>, origin: &Origin) {
        self.add(path.into_iter().map(|step| (step, origin.clone())), text, origin.clone());
    }

    /// A copy that lacks one tree.
    pub fn without(&self, tree: &str) -> Self {
        let tree = Step::Name(tree.into());
        let children = self.root.children.iter().filter(|child| child.step != tree);
        let mut copy = Self::new();
        copy.root.children.extend(children.cloned());
        copy
    }
}

/// Most of these lists hold one item, and a `Vec` would make room for four.
fn push_sparingly<T>(list: &mut Vec<T>, item: T) {
    list.reserve_exact(usize::from(list.is_empty()));
    list.push(item);
}

/// One part of a key, as it was written.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Step {
    Name(Arc<str>),
    Index(usize),
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Index(index) => index.fmt(f),
        }
    }
}

/// Splits `a.b[0].[c.d]` at its dots. Brackets hold a list index, or a name that keeps its dots.
pub(super) fn steps(key: &str) -> Vec<Step> {
    let mut steps = Vec::new();
    let mut rest = key;
    while !rest.is_empty() {
        if let Some((inner, after)) = rest.strip_prefix('[').and_then(|open| open.split_once(']')) {
            steps.push(inner.parse().map_or_else(|_| Step::Name(inner.into()), Step::Index));
            rest = after;
        } else {
            let boundary = rest.char_indices().find(|&(at, c)| c == '.' || (c == '[' && at > 0));
            let (name, after) = rest.split_at(boundary.map_or(rest.len(), |(at, _)| at));
            steps.push(Step::Name(name.into()));
            rest = after;
        }
        if steps.len() > MAX_DEPTH {
            break;
        }
        rest = rest.strip_prefix('.').unwrap_or(rest);
    }
    steps
}

pub(super) fn check_depth(depth: usize, origin: &Origin) -> Result<(), Problem> {
    if depth <= MAX_DEPTH {
        return Ok(());
    }
    Err(Problem::new(origin, format_args!("keys nest more than {MAX_DEPTH} deep; flatten them")))
}
