//! The names of a node's children.

/// A sorted set that takes no more room than its names.
#[derive(Debug, Default)]
pub(crate) struct Names(Vec<String>);

impl Names {
    pub(crate) fn contains(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    pub(crate) fn any_starts_with(&self, prefix: &str) -> bool {
        let (Ok(at) | Err(at)) = self.find(prefix);
        self.0.get(at).is_some_and(|name| name.starts_with(prefix))
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, String> {
        self.0.iter()
    }

    pub(crate) fn include(&mut self, name: &str, is_present: bool) {
        match (self.find(name), is_present) {
            (Err(at), true) => {
                self.0.reserve_exact(1);
                self.0.insert(at, name.to_owned());
            }
            (Ok(at), false) => _ = self.0.remove(at),
            _ => {}
        }
    }

    fn find(&self, name: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|known| known.as_str().cmp(name))
    }
}
