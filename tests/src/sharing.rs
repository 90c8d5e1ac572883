//! One server for all the tests that run at a moment, since servers are dear to start.

use std::sync::{Arc, Mutex, PoisonError, Weak};

/// A value that lives for as long as some test holds it.
pub struct Shared<T>(Mutex<Weak<T>>);

impl<T> Shared<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Weak::new()))
    }

    pub fn get_or_start(&self, start: impl FnOnce() -> Arc<T>) -> Arc<T> {
        // A start that failed in one test is tried again in the next.
        let mut slot = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = slot.upgrade().unwrap_or_else(start);
        *slot = Arc::downgrade(&value);
        value
    }
}
