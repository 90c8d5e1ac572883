//! What an action did, kept for the page that follows it. A link carries only the number, so no
//! link can put words into the console's mouth.

use std::collections::VecDeque;

use parking_lot::Mutex;

const KEPT: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Notices(Mutex<VecDeque<(u64, String)>>);

impl Notices {
    pub fn post(&self, message: String) -> u64 {
        let number = fastrand::u64(..);
        let mut notices = self.0.lock();
        notices.truncate(KEPT - 1);
        notices.push_front((number, message));
        number
    }

    pub fn take(&self, number: u64) -> Option<String> {
        let mut notices = self.0.lock();
        let position = notices.iter().position(|(kept, _)| *kept == number)?;
        notices.remove(position).map(|(_, message)| message)
    }
}
