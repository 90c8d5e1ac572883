//! What to do about the attempts that this instance has claimed.

use super::{
    Scene,
    draft::Draft,
    due::millis,
    java,
    me::{Attempt, Ending, LocalRun},
};
use crate::{
    fire::{Millis, Status},
    job::control::{Cause, Yield},
    settings::JobConfig,
    tree::{paths::Slot, record::Run, view::SlotView},
};

/// The longest wait between two attempts, unless `retryBackoff` itself is longer.
const MAX_BACKOFF: Millis = 300_000;

/// What to tell a handler, or do about one, without a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    /// The attempt is accounted for.
    Forget,
    Cancel(Cause),
    CheckpointStored,
    Yield(Option<Yield>),
}

fn held<'a>(stored: &'a SlotView, local: &LocalRun) -> Option<&'a Run> {
    stored.record.run.as_deref().filter(|run| run.is_same_claim(&local.claim))
}

/// The run, if a successor took it over and counted this live instance as crashed.
fn blaming<'a>(stored: &'a SlotView, local: &LocalRun) -> Option<&'a Run> {
    let holder = local.claim.holder.as_ref()?;
    stored.record.run.as_deref().filter(|run| run.crashes.contains(holder))
}

fn may_checkpoint(scene: Scene<'_>, run: &Run) -> bool {
    run.holder.as_ref() == Some(&scene.me.member) && scene.is_member()
}

pub(crate) fn order(scene: Scene<'_>, slot: Slot, local: &LocalRun) -> Option<Order> {
    let stored = scene.view.slots.get(&slot)?;
    let run = held(stored, local);
    if local.state != Attempt::Running {
        return (run.is_none() && blaming(stored, local).is_none()).then_some(Order::Forget);
    }
    let Some(run) = run.filter(|run| may_checkpoint(scene, run)) else {
        return Some(Order::Cancel(Cause::ClaimLost));
    };
    if local.checkpoint.is_some() && local.checkpoint == run.checkpoint {
        return Some(Order::CheckpointStored);
    }
    if run.cancelled {
        return Some(Order::Cancel(Cause::Operator));
    }
    let Scene { view, me, .. } = scene;
    let item = slot.shard()?;
    let blocks_a_change = view.plan().is_some_and(|plan| plan.cut.is_some())
        || view.has_java_instances() && view.is_resharding();
    let has_moved = view.owner(item).is_some_and(|owner| *owner != *me.instance) || me.leaving;
    Some(Order::Yield(match (blocks_a_change || stored.disabled, has_moved) {
        (false, false) => None,
        (false, true) if me.config.failover => Some(Yield::HandOver),
        _ => Some(Yield::Finish),
    }))
}

/// Records a checkpoint or a result. The record's version is the only guard, so a result that was
/// reached offline is written from whichever session comes next.
pub(super) fn account<'a>(
    scene: Scene<'a>,
    slot: Slot,
    stored: &'a SlotView,
    local: &LocalRun,
) -> Option<Draft<'a>> {
    let draft = || Draft::new(scene, slot, stored);
    let Some(run) = held(stored, local) else {
        let mut run = blaming(stored, local)?.clone();
        run.crashes.retain(|member| Some(member) != local.claim.holder.as_ref());
        return Some(draft().keep(run));
    };
    let is_new = local.checkpoint.is_some() && local.checkpoint != run.checkpoint;
    let saves = is_new && may_checkpoint(scene, run);
    if local.state == Attempt::Running && !saves {
        return None;
    }
    let mut run = run.clone();
    if saves {
        run.checkpoint.clone_from(&local.checkpoint);
        run.crashes.clear();
    }
    Some(match &local.state {
        Attempt::Running => draft().keep(run),
        Attempt::NotStarted => unclaim(scene, draft(), run),
        Attempt::Ended(Ending { again: false, status, message, at }) => {
            draft().end(&run, *status, message.clone(), *at)
        }
        Attempt::Ended(Ending { status: Status::Failed, at, .. }) => {
            let retry_at = Some(at.saturating_add(backoff(&scene.me.config, run.failures)));
            draft().keep(Run { holder: None, failures: run.failures + 1, retry_at, ..run })
        }
        Attempt::Ended(_) => release(scene, draft(), run),
    })
}

/// Gives back a claim whose handler was never entered, so that it costs no attempt.
pub(super) fn unclaim<'a>(scene: Scene<'a>, draft: Draft<'a>, run: Run) -> Draft<'a> {
    release(scene, draft, Run { attempt: run.attempt.saturating_sub(1), ..run })
}

/// Explicit, since a session can outlive the runs that were cancelled for its sake.
pub(super) fn release<'a>(scene: Scene<'a>, mut draft: Draft<'a>, run: Run) -> Draft<'a> {
    draft.extra.extend(java::queue_released(scene, draft.change.slot));
    draft.keep(Run { holder: None, ..run })
}

fn backoff(config: &JobConfig, earlier_failures: u32) -> Millis {
    let first = millis(config.retry_backoff);
    first.saturating_mul(1 << earlier_failures.min(30)).min(MAX_BACKOFF.max(first))
}
