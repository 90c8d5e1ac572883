//! The ledger record of one shard. Writing it at its version is the lock on the shard.

use serde::{Deserialize, Serialize};

use super::{payload::is_default, plan::Cut};
use crate::fire::{FireId, Millis, Outcome, Skip};

/// What was last claimed or skipped. One cursor for both kinds of fire would let a trigger pass an
/// unclaimed scheduled one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Cursor {
    pub(crate) scheduled: Millis,
    /// The trigger's number and the item.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) trigger: (u64, u32),
}

impl Cursor {
    pub(crate) fn position(self) -> Cut {
        Cut { time: self.scheduled, trigger: self.trigger.0 }
    }

    /// Counts everything up to `cut` as dealt with.
    pub(crate) fn advanced_to(self, cut: Cut) -> Self {
        let whole_trigger = if cut.trigger > 0 { (cut.trigger, u32::MAX) } else { (0, 0) };
        Self { scheduled: self.scheduled.max(cut.time), trigger: self.trigger.max(whole_trigger) }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Record {
    pub(crate) cursor: Cursor,
    /// The run that has begun and not ended for good.
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) run: Option<Box<Run>>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last: Option<Outcome>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) last_success: Option<Millis>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) skipped: Option<Skip>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) news: News,
    /// The highest attempt so far, of any fire. A rerun starts above it.
    pub(crate) top_attempt: u32,
}

/// What the last write decided, and no handler's end reports. It stays until someone has logged
/// it, since its writer may die or never hear that the write was applied.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct News {
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) skipped: Option<Skip>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) closed: Option<Box<Outcome>>,
}

impl News {
    pub(crate) fn is_empty(&self) -> bool {
        is_default(self)
    }
}

impl Record {
    pub(crate) fn holder(&self) -> Option<&str> {
        self.run.as_ref()?.holder.as_deref()
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub(crate) fire: FireId,
    pub(crate) item: u32,
    /// Its number in the trigger queue, unless it is scheduled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) trigger: Option<u64>,
    pub(crate) attempt: u32,
    pub(crate) started: Millis,
    /// The member that runs it. None between two attempts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) holder: Option<String>,
    /// Set after a failure: when the retry is due.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) retry_at: Option<Millis>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) failures: u32,
    /// The holders that vanished since the last new checkpoint. One that was only cut off takes
    /// its name back out when it returns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) crashes: Vec<String>,
    /// JSON text.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) checkpoint: Option<String>,
    /// An operator asked to cancel it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) cancelled: bool,
}

impl Run {
    /// A run that has had no attempt yet.
    pub(crate) fn new(fire: FireId, item: u32, trigger: Option<u64>, now: Millis) -> Self {
        Self {
            fire,
            item,
            trigger,
            attempt: 0,
            started: now,
            holder: None,
            retry_at: None,
            failures: 0,
            crashes: Vec::new(),
            checkpoint: None,
            cancelled: false,
        }
    }

    pub(crate) fn is_same_claim(&self, other: &Self) -> bool {
        (self.fire, self.item, self.attempt, &self.holder)
            == (other.fire, other.item, other.attempt, &other.holder)
    }
}
