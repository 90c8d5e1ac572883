//! The job loop's part in attempts: committing claims and results, and directing handlers.

use std::sync::Arc;

use tokio::sync::oneshot;

use super::{JobLoop, Progress};
use crate::{
    decide::{
        draft::Change,
        free_if_empty,
        ledger::{self, Pass},
        me::{Attempt, LocalRun},
        once,
        runs::{self, Order},
    },
    fire::to_time,
    job::{Handler, RunInfo, RunSource, control::Control},
    registry::{Conflict, Error, Stat, Write},
    runtime::{attempt::Launch, link::Connection},
    tree::{
        paths::{Mark, Slot, Spot},
        record::{Record, Run},
        view::Stored,
    },
};

/// The loop's hold on a handler that runs.
pub(super) struct Running {
    control: Arc<Control>,
    fencing_token: u64,
    awaiting_checkpoint: Vec<oneshot::Sender<()>>,
}

impl JobLoop {
    pub(super) fn attempt_ended(&mut self, slot: Slot, attempt: Attempt) {
        self.running.remove(&slot);
        free_if_empty(&mut self.running);
        self.me.runs.entry(slot).and_modify(|local| local.state = attempt);
    }

    pub(super) fn checkpoint_asked(
        &mut self,
        slot: Slot,
        token: u64,
        json: String,
        stored: oneshot::Sender<()>,
    ) {
        if let Some(running) =
            self.running.get_mut(&slot).filter(|running| running.fencing_token == token)
        {
            running.awaiting_checkpoint.push(stored);
            self.me.runs.entry(slot).and_modify(|local| local.checkpoint = Some(json));
        }
    }

    pub(super) fn direct_attempts(&mut self) {
        let (scene, _) = self.scene();
        let orders: Vec<_> = (scene.me.runs.iter())
            .filter_map(|(&slot, local)| Some((slot, runs::order(scene, slot, local)?)))
            .collect();
        for (slot, order) in orders {
            match (order, self.running.get_mut(&slot)) {
                (Order::Forget, _) => _ = self.me.runs.remove(&slot),
                (Order::Cancel(cause), Some(running)) => {
                    running.control.cancel(cause);
                    running.control.closed.cancel();
                }
                (Order::CheckpointStored, Some(running)) => {
                    running.awaiting_checkpoint.drain(..).for_each(|stored| _ = stored.send(()));
                    self.me.runs.entry(slot).and_modify(|local| local.checkpoint = None);
                    // Only one order is given at a time.
                    self.inbox.wake();
                }
                (Order::Yield(reason), Some(running)) => {
                    *running.control.asked_to_yield.lock() = reason
                }
                (_, None) => {}
            }
        }
    }

    pub(super) async fn write_ledger(
        &mut self,
        connection: &Connection,
    ) -> Result<Progress, Error> {
        let (scene, timers) = self.scene();
        let Pass { mut writes, changes, queued, .. } = ledger::pass(scene, timers);
        self.me.queued = queued;
        if changes.is_empty() {
            return Ok(Progress::Idle);
        }
        for (Change { slot, .. }, _) in &changes {
            let stored = self.mirror.view.slots.get(slot);
            self.report_news(
                *slot,
                stored.map(|stored| stored.record.news.clone()).unwrap_or_default(),
            );
        }
        let mut result = self.commit(&connection.session, &writes).await;
        // Outcomes are not in the view, and one can exist if a record was deleted by hand.
        while let Err(Error::Conflict { index, conflict: Conflict::NodeExists }) = result
            && let Some(Write::Create { path, data, .. }) = writes.get(index).cloned()
            && matches!(self.mirror.tree.spot(&path), Some(Spot::Result(..)))
        {
            writes[index] = Write::Set { path, data, version: None };
            result = self.commit(&connection.session, &writes).await;
        }
        let stats = match result {
            Ok(stats) => stats,
            Err(error) => {
                if matches!(error, Error::Disconnected | Error::Expired) {
                    changes.into_iter().for_each(|(change, _)| self.doubt(change));
                }
                return Err(error);
            }
        };
        for (change, position) in changes {
            let stat = stats.iter().skip(position).flatten().next().copied().unwrap_or_default();
            self.apply(change, stat, connection);
        }
        for path in
            writes.iter().filter(|write| !matches!(write, Write::Check { .. })).map(Write::path)
        {
            match self.mirror.tree.spot(path) {
                Some(Spot::Ledger(_) | Spot::Mark(_, Mark::Running)) | None => {}
                Some(other) => self.mirror.invalidate(other),
            }
        }
        Ok(Progress::Busy)
    }

    /// The next read shows whether it was applied. A claim that was is given back unstarted.
    fn doubt(&mut self, change: Change) {
        if let (Some(_), Some(claim)) = (change.starts, change.record.run.as_deref().cloned()) {
            let local = LocalRun { claim, state: Attempt::NotStarted, checkpoint: None };
            self.me.runs.insert(change.slot, Box::new(local));
        }
    }

    fn apply(&mut self, change: Change, stat: Stat, connection: &Connection) {
        if let (Some(source), Some(claim)) = (change.starts, &change.record.run) {
            let info = self.describe(claim, source, &change.record, stat);
            self.launch(change.slot, claim, info, connection);
        }
        // What this write decided is news even if it equals the last.
        self.me.told.remove(&change.slot);
        self.report_news(change.slot, change.record.news.clone());
        let Some(slot) = self.mirror.view.slots.get_mut(&change.slot) else { return };
        (slot.record, slot.stat) = (change.record, Some(stat));
        if let Some(is_marked) = change.running {
            slot.running = is_marked.then(|| Stored { value: self.me.instance.to_string(), stat });
        }
    }

    fn describe(
        &self,
        claim: &Run,
        source: RunSource,
        record: &Record,
        stat: Stat,
    ) -> Option<RunInfo> {
        let (view, job) = (&self.mirror.view, &self.me.config);
        let plan = view.plan()?;
        let trigger =
            claim.trigger.and_then(|number| view.triggers.get(&number)).map(|stored| &stored.value);
        let terms = trigger.and_then(|trigger| trigger.rerun.as_ref()).unwrap_or(&plan.terms);
        let parameter = trigger.and_then(|trigger| trigger.parameter.as_ref());
        Some(RunInfo {
            job: Arc::clone(job),
            instance: Arc::clone(&self.me.instance),
            fire: claim.fire,
            item: claim.item,
            total: terms.count,
            item_parameter: terms.item_parameters.get(claim.item).map(str::to_owned),
            job_parameter: Arc::clone(parameter.unwrap_or(&terms.job_parameter)),
            attempt: claim.attempt,
            source,
            fencing_token: stat.mzxid.unsigned_abs(),
            last_success: plan.last_success(record).map(to_time),
            zone: plan.timeline.zone_at(claim.fire.millis).unwrap_or(job.zone),
        })
    }

    fn launch(&mut self, slot: Slot, claim: &Run, info: Option<RunInfo>, connection: &Connection) {
        // Claims are made under a plan, and one that is not launched would be given back.
        let Some(info) = info else { return };
        let fencing_token = info.fencing_token;
        let launch = Launch {
            instance: Arc::clone(&self.instance),
            inbox: Arc::clone(&self.inbox),
            slot,
            info: Arc::new(info),
            handler: self.handler_of(slot),
        };
        let control = launch.start(claim, connection);
        let running = Running { control, fencing_token, awaiting_checkpoint: Vec::new() };
        self.running.insert(slot, Box::new(running));
        self.me.runs.insert(
            slot,
            Box::new(LocalRun { claim: claim.clone(), state: Attempt::Running, checkpoint: None }),
        );
    }

    fn handler_of(&self, slot: Slot) -> Handler {
        if slot.shard().is_some() {
            return self.handler.clone();
        }
        let named = self
            .instance
            .once_listeners
            .iter()
            .filter(|once| once::is_named(&self.me.config, &once.name));
        let calls: Arc<[_]> = named
            .map(|once| if slot == Slot::FireStart { &once.on_start } else { &once.on_end })
            .cloned()
            .collect();
        Handler::new(move |context| {
            let calls = Arc::clone(&calls);
            async move {
                let mut result = Ok(());
                for call in calls.iter() {
                    result = result.and(call.call(context.clone()).await);
                }
                result
            }
        })
    }
}
