//! What every registry refuses before it sends a request.

use super::{Error, MAX_TRANSACTION_BYTES, Write};
use crate::text::is_refused_in_paths;

/// Applies ZooKeeper's rules for paths.
pub(super) fn check_path(path: &str) -> Result<(), Error> {
    let valid = path.strip_prefix('/').is_some_and(|names| {
        names.is_empty() || names.split('/').all(|name| !matches!(name, "" | "." | ".."))
    });
    if valid && !path.contains(is_refused_in_paths) {
        Ok(())
    } else {
        Err(Error::Refused(format!("{path:?} is not a valid ZooKeeper path")))
    }
}

/// Checks a transaction's paths and size, and returns the size.
pub(super) fn check_writes(writes: &[Write]) -> Result<usize, Error> {
    for write in writes {
        check_path(write.path())?;
        if write.path() == "/" && matches!(write, Write::Create { .. } | Write::Delete { .. }) {
            return Err(Error::Refused("the root node cannot be created or deleted".into()));
        }
    }
    let size = writes.iter().map(Write::size).sum();
    if size > MAX_TRANSACTION_BYTES {
        return Err(Error::Refused(format!(
            "a transaction of {size} bytes is over the limit of {MAX_TRANSACTION_BYTES}"
        )));
    }
    Ok(size)
}
