//! How decisions ask to be made again later.

use std::{collections::BTreeMap, time::Duration};

use tokio::time::Instant;

use super::free_if_empty;
use crate::fire::Millis;

/// A condition that is only acted on once it has lasted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Wait {
    DamagedTree,
    NoLeader,
    AbsentLeader,
    PlanChange,
    Agreement,
    Sweep,
    Java(super::java::Turn),
}

#[derive(Debug)]
pub(crate) struct Timers {
    instant: Instant,
    now: Millis,
    /// How much of the millisecond `now` has passed.
    fraction: Duration,
    /// Since when each condition holds, and whether it was seen in this round.
    waits: BTreeMap<Wait, (Instant, bool)>,
    wake: Option<Instant>,
}

impl Timers {
    pub(crate) fn new(instant: Instant) -> Self {
        Self { instant, now: 0, fraction: Duration::ZERO, waits: BTreeMap::new(), wake: None }
    }

    /// Starts a round of decisions, forgetting conditions that the last round did not see.
    pub(crate) fn begin_round(&mut self) {
        self.wake = None;
        self.waits.retain(|_, (_, seen)| std::mem::take(seen));
        free_if_empty(&mut self.waits);
    }

    pub(crate) fn set_time(&mut self, instant: Instant, now: Millis, fraction: Duration) {
        (self.instant, self.now, self.fraction) = (instant, now, fraction);
    }

    /// Call it for as long as the condition holds.
    pub(crate) fn has_lasted(&mut self, wait: Wait, patience: Duration) -> bool {
        let (since, seen) = self.waits.entry(wait).or_insert((self.instant, true));
        *seen = true;
        let left = (*since + patience).saturating_duration_since(self.instant);
        self.wake_in(left)
    }

    pub(crate) fn restart(&mut self, wait: Wait) {
        self.waits.remove(&wait);
    }

    /// Whether a wall-clock time has come. If not, decisions are made again then.
    pub(crate) fn has_come(&mut self, time: Millis) -> bool {
        let left = time.saturating_sub(self.now).max(0).unsigned_abs();
        self.wake_in(Duration::from_millis(left).saturating_sub(self.fraction))
    }

    fn wake_in(&mut self, left: Duration) -> bool {
        // Waking hourly keeps the drift between the two clocks far below a second.
        const LONGEST: Duration = Duration::from_secs(3600);
        if !left.is_zero() {
            let at = self.instant + left.min(LONGEST);
            self.wake = Some(self.wake.map_or(at, |earlier| earlier.min(at)));
        }
        left.is_zero()
    }

    pub(crate) fn wake(&self) -> Option<Instant> {
        self.wake
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_has_not_come_a_nanosecond_before_it() {
        let (instant, nanosecond) = (Instant::now(), Duration::from_nanos(1));
        let mut timers = Timers::new(instant);
        timers.set_time(instant, 999, Duration::from_millis(1) - nanosecond);
        assert!(timers.has_come(999));
        assert!(!timers.has_come(1000));
        assert_eq!(timers.wake(), Some(instant + nanosecond));
    }
}
