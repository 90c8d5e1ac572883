//! This host's wall clock, checked against the registry's.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::time::{Instant, timeout};

use super::instance::Instance;
use crate::{clock::Clock, decide::due::millis, fire::Millis};

/// No fire is claimed further ahead of the registry's clock, so that one wrong clock cannot use up
/// the fires of everyone.
pub(super) const MAX_LEAD: Millis = 3_000;
/// The wall clock has stepped, or the host has slept, when it differs this much from the timers.
const STEP: Millis = 50;
/// Clocks that differ by less than this agree.
const AGREEMENT: Millis = 250;
/// While the clocks disagree, they are compared again this often.
pub(super) const RECHECK: Duration = Duration::from_secs(30);
const PRECISE_ROUND_TRIP: Duration = Duration::from_secs(1);

/// The registry's time at some moment between a write and its reply.
#[derive(Clone, Copy, Debug)]
struct Sample {
    registry: Millis,
    sent: Instant,
    received: Instant,
    /// The wall clock at `received`.
    wall: Millis,
}

impl Sample {
    /// How far `wall` is ahead of the registry for sure; negative if behind.
    fn lead(&self, wall: Millis) -> Millis {
        let earliest = self.registry + millis(self.received.elapsed());
        let latest = self.registry + millis(self.sent.elapsed());
        wall - wall.clamp(earliest, latest.max(earliest))
    }
}

#[derive(Debug)]
pub(super) struct RegistryTime {
    clock: Arc<dyn Clock>,
    sample: Mutex<Option<Sample>>,
    /// Lets one job ask the registry while the others wait for the answer.
    pub(super) turn: tokio::sync::Mutex<()>,
}

impl RegistryTime {
    pub(super) fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, sample: Mutex::new(None), turn: tokio::sync::Mutex::new(()) }
    }

    fn wall(&self) -> Millis {
        self.clock.now().timestamp_millis()
    }

    /// Learns from the `mtime` of one of our own writes.
    pub(super) fn written(&self, sent: Instant, registry: Millis) {
        if sent.elapsed() <= PRECISE_ROUND_TRIP || self.is_unknown() {
            let sample = Sample { registry, sent, received: Instant::now(), wall: self.wall() };
            *self.sample.lock() = Some(sample);
        }
    }

    /// Whether a write is needed to tell the registry's time.
    pub(super) fn is_unknown(&self) -> bool {
        let wall = self.wall();
        self.sample.lock().is_none_or(|sample| {
            let age = sample.received.elapsed();
            (wall - sample.wall - millis(age)).abs() > STEP
                || age >= RECHECK && sample.lead(wall).abs() > AGREEMENT
        })
    }

    pub(super) fn read(&self) -> Reading {
        let time = self.clock.now();
        let wall = time.timestamp_millis();
        let fraction = Duration::from_nanos((time.timestamp_subsec_nanos() % 1_000_000).into());
        let lead = self.sample.lock().map_or(0, |sample| sample.lead(wall));
        Reading { now: wall - (lead - MAX_LEAD).max(0), fraction, lead }
    }
}

pub(super) struct Reading {
    /// The time to decide by.
    pub(super) now: Millis,
    /// How much of that millisecond has passed.
    pub(super) fraction: Duration,
    /// How far the wall clock is ahead of the registry's.
    pub(super) lead: Millis,
}

/// Wakes all jobs if the wall clock has stepped, since their timers do not follow it. Whoever sets
/// a timer calls this too, or a step there and back between two polls would leave that timer wrong.
pub(super) fn notice_step(instance: &Instance) {
    let now = (Instant::now(), instance.clock.now().timestamp_millis());
    let mut reading = instance.clock_reading.lock();
    let since = *reading.get_or_insert(now);
    if (now.1 - since.1 - millis(now.0 - since.0)).abs() > STEP {
        *reading = Some(now);
        instance.wake_all();
    }
}

pub(super) async fn watch_for_steps(instance: &Instance) {
    const POLL: Duration = Duration::from_secs(1);
    let mut steps = instance.clock.steps();
    loop {
        notice_step(instance);
        let announced = async {
            if let Some(steps) = &mut steps
                && steps.changed().await.is_ok()
            {
                return;
            }
            std::future::pending().await
        };
        if timeout(POLL, announced).await.is_ok() {
            instance.wake_all();
        }
    }
}
