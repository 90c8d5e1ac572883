//! Reads and edits the tree as an operator would, with a client that shares no code with ours.

use std::{collections::BTreeMap, sync::mpsc, thread, time::Duration};

use zookeeper::{Acl, CreateMode, Stat, ZkError, ZkResult, ZooKeeper, ZooKeeperExt};

use crate::PATIENCE;

/// A view of one server's tree, which must be serving. Each call has a session of its own, so
/// restarts and wipes in between do no harm.
#[derive(Clone, Debug)]
pub struct Inspector {
    address: String,
    digest: Option<String>,
}

impl Inspector {
    /// Connects to nothing yet.
    pub(crate) fn new(address: &str) -> Self {
        Self { address: address.to_owned(), digest: None }
    }

    /// Authenticates as `user:password`.
    pub fn with_digest(self, digest: &str) -> Self {
        Self { digest: Some(digest.to_owned()), ..self }
    }

    /// A session to keep, for ephemeral nodes and many requests. Drop it before its server stops.
    pub fn session(&self) -> ZooKeeper {
        let client = ZooKeeper::connect(&self.address, Duration::from_secs(30), |_| {}).unwrap();
        if let Some(digest) = &self.digest {
            client.add_auth("digest", digest.clone().into_bytes()).unwrap();
        }
        client
    }

    /// A node's payload, if it exists.
    #[track_caller]
    pub fn get(&self, path: &str) -> Option<String> {
        self.call(path, payload)
    }

    /// A node's metadata, if it exists.
    #[track_caller]
    pub fn stat(&self, path: &str) -> Option<Stat> {
        self.call(path, |client, path| client.exists(path, false))
    }

    /// Whether a node exists.
    #[track_caller]
    pub fn exists(&self, path: &str) -> bool {
        self.stat(path).is_some()
    }

    /// The sorted names of a node's children; none if it is missing.
    #[track_caller]
    pub fn children(&self, path: &str) -> Vec<String> {
        self.call(path, children)
    }

    /// The payloads of a node and all its descendants, by path.
    #[track_caller]
    pub fn dump(&self, path: &str) -> BTreeMap<String, String> {
        self.call(path, |client, path| {
            let (mut nodes, mut unvisited) = (BTreeMap::new(), vec![path.to_owned()]);
            while let Some(path) = unvisited.pop() {
                let parent = path.trim_end_matches('/');
                unvisited
                    .extend(children(client, &path)?.iter().map(|name| format!("{parent}/{name}")));
                nodes.extend(payload(client, &path)?.map(|payload| (path, payload)));
            }
            Ok(nodes)
        })
    }

    /// Writes a persistent node, creating it and its parents as needed.
    #[track_caller]
    pub fn put(&self, path: &str, payload: &str) {
        let data = payload.as_bytes().to_vec();
        self.call(path, move |client, path| match client.set_data(path, data.clone(), None) {
            Err(ZkError::NoNode) => {
                client.ensure_path(path.rsplit_once('/').map_or("", |(parent, _)| parent))?;
                client
                    .create(path, data, Acl::open_unsafe().clone(), CreateMode::Persistent)
                    .map(drop)
            }
            outcome => outcome.map(drop),
        });
    }

    /// Deletes a node and its descendants, if it exists.
    #[track_caller]
    pub fn delete(&self, path: &str) {
        self.call(path, |client, path| unless_missing(client.delete_recursive(path)));
    }

    /// The client has no timeout of its own, so it runs on a thread that can be abandoned.
    #[track_caller]
    fn call<T: Send + 'static>(
        &self,
        path: &str,
        request: impl FnOnce(&ZooKeeper, &str) -> ZkResult<T> + Send + 'static,
    ) -> T {
        let (sender, receiver) = mpsc::channel();
        let (this, owned_path) = (self.clone(), path.to_owned());
        thread::spawn(move || {
            let outcome = request(&this.session(), &owned_path);
            let _ = sender.send(outcome);
        });
        match receiver.recv_timeout(PATIENCE) {
            Ok(Ok(value)) => value,
            Ok(Err(error)) => panic!("the inspector failed on {path}: {error}"),
            Err(error) => panic!("the inspector got no answer about {path}: {error}"),
        }
    }
}

fn payload(client: &ZooKeeper, path: &str) -> ZkResult<Option<String>> {
    let node = unless_missing(client.get_data(path, false))?;
    Ok(node.map(|(data, _)| String::from_utf8_lossy(&data).into_owned()))
}

fn children(client: &ZooKeeper, path: &str) -> ZkResult<Vec<String>> {
    let mut names = unless_missing(client.get_children(path, false))?.unwrap_or_default();
    names.sort();
    Ok(names)
}

fn unless_missing<T>(outcome: ZkResult<T>) -> ZkResult<Option<T>> {
    match outcome {
        Err(ZkError::NoNode) => Ok(None),
        outcome => outcome.map(Some),
    }
}
