//! One change to one ledger record, with the writes that must go with it.

use super::{Scene, java, once};
use crate::{
    fire::{Millis, Outcome, Skip, Status, to_time},
    job::RunSource,
    registry::Write,
    tree::{
        identity,
        paths::{Mark, Slot, Spot},
        record::{News, Record, Run},
        view::SlotView,
    },
};

const MAX_MESSAGE_BYTES: usize = 1000;

/// A change as it is sent, and what follows once it is applied.
#[derive(Debug)]
pub(crate) struct Change {
    pub(crate) slot: Slot,
    pub(crate) record: Record,
    /// Whether `running` names this instance afterwards, if the change touches it.
    pub(crate) running: Option<bool>,
    /// Set for a claim.
    pub(crate) starts: Option<RunSource>,
}

pub(crate) struct Draft<'a> {
    scene: Scene<'a>,
    before: &'a SlotView,
    pub(super) change: Change,
    pub(super) extra: Vec<Write>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(scene: Scene<'a>, slot: Slot, before: &'a SlotView) -> Self {
        // The loop reports a record's news before it sends any change to that record.
        let record = Record { news: News::default(), ..before.record.clone() };
        let change = Change { slot, record, running: None, starts: None };
        Self { scene, before, change, extra: Vec::new() }
    }

    pub(super) fn skip(&mut self, skip: Skip) {
        self.change.record.cursor.scheduled = skip.last.millis;
        self.change.record.skipped = Some(skip);
        self.change.record.news.skipped = Some(skip);
    }

    /// Starts the run's next attempt here.
    pub(super) fn claim(mut self, run: Run, source: RunSource) -> Self {
        let Scene { me, now, .. } = self.scene;
        let attempt = run.attempt.saturating_add(1);
        let record = &mut self.change.record;
        record.top_attempt = record.top_attempt.max(attempt);
        let holder = Some(me.member.clone());
        record.run = Some(Box::new(Run { attempt, holder, started: now, retry_at: None, ..run }));
        self.change.starts = Some(source);
        self
    }

    /// Replaces the run, which goes on.
    pub(super) fn keep(mut self, run: Run) -> Self {
        self.change.record.run = Some(Box::new(run));
        self
    }

    /// Ends the run for good.
    pub(super) fn end(
        mut self,
        run: &Run,
        status: Status,
        message: Option<String>,
        at: Millis,
    ) -> Self {
        let Scene { tree, view, me, .. } = self.scene;
        let instance = run.holder.as_deref().map_or(&*me.instance, identity::instance_of);
        let outcome = Outcome {
            fire: run.fire,
            item: run.item,
            attempt: run.attempt,
            status,
            message: message
                .map(|text| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned()),
            instance: instance.to_owned(),
            started: to_time(run.started),
            ended: to_time(at),
        };
        match (self.change.slot, run.trigger) {
            (Slot::Shard(_), Some(number)) if view.triggers.contains_key(&number) => {
                self.extra.push(tree.store(&Spot::Result(number, run.item), &outcome, None));
            }
            (Slot::Shard(_), _) => {}
            (Slot::FireStart, _) => self.extra.extend(once::open(self.scene, run, false)),
            (Slot::FireEnd, _) => self.extra.extend(once::close(self.scene, run)),
        }
        let record = &mut self.change.record;
        // A rerun may be under another count, and a trigger's time is its caller's clock.
        let trigger = run.trigger.and_then(|number| view.triggers.get(&number));
        let count = view.plan().map_or(0, |plan| plan.terms.count);
        if status == Status::Succeeded
            && trigger.is_none_or(|trigger| trigger.value.total(count) == count)
        {
            let queued = trigger.map_or(Millis::MAX, |trigger| trigger.stat.ctime);
            record.last_success = record.last_success.max(Some(run.fire.millis.min(queued)));
        }
        (record.run, record.last) = (None, Some(outcome));
        self
    }

    /// Ends a run that has no handler here to report it.
    pub(super) fn close(self, run: &Run, status: Status, reason: impl ToString) -> Self {
        let now = self.scene.now;
        let mut draft = self.end(run, status, Some(reason.to_string()), now);
        draft.change.record.news.closed = draft.change.record.last.clone().map(Box::new);
        draft
    }

    /// The writes begin with the record's own, whose reply has the claim's transaction id.
    pub(super) fn finish(mut self) -> (Change, Vec<Write>) {
        let tree = self.scene.tree;
        let spot = Spot::Ledger(self.change.slot);
        let version = self.before.stat.map(|stat| stat.version);
        // A creation inside a transaction does not report that id, and a write after it does.
        let mut writes = Vec::from_iter(version.is_none().then(|| tree.create(&spot, "")));
        writes.push(tree.store(&spot, &self.change.record, version.or(Some(0))));
        let changes_hands = self.before.record.holder() != self.change.record.holder();
        if let Some(item) = self.change.slot.shard()
            && (changes_hands || self.change.starts.is_some())
        {
            writes.extend(java::clear_marks(self.scene, item, self.before, &self.change));
            self.mark_running(item, &mut writes);
        }
        writes.append(&mut self.extra);
        (self.change, writes)
    }

    /// `running` is for Java's tools and peers. The record is what counts.
    fn mark_running(&mut self, item: u32, writes: &mut Vec<Write>) {
        let Scene { tree, view, me, .. } = self.scene;
        let spot = Spot::Mark(item, Mark::Running);
        let starts = self.change.starts.is_some();
        let holder = self.before.record.holder().map(identity::instance_of);
        if self.before.running.as_ref().is_some_and(|mark| starts || Some(&*mark.value) == holder) {
            writes.push(tree.delete(&spot));
            self.change.running = Some(false);
        }
        if starts && me.config.monitor_execution {
            writes.push(match me.ephemeral_running || java::needs_ephemeral_running(view, item) {
                true => tree.create_ephemeral(&spot, &*me.instance),
                false => tree.create(&spot, &*me.instance),
            });
            self.change.running = Some(true);
        }
    }
}
