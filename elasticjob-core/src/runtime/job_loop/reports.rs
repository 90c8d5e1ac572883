//! What a job's loop logs and tells observers. Each change is reported once, and no steady fire is.

use std::{fmt::Write, sync::Arc};

use tracing::{error, info, warn};

use super::JobLoop;
use crate::{
    event::Event,
    fire::{Millis, Status},
    runtime::{StartError, time::MAX_LEAD},
    tree::{configured::Malformed, paths::Slot, payload::Unreadable, record::News},
};

#[derive(Debug, Default)]
pub(super) struct Reported {
    started: bool,
    leader: Option<String>,
    items: Option<Vec<u32>>,
    malformed_config: Option<i64>,
    damaged_nodes: usize,
    clock_is_off: (bool, bool),
    pub(super) problem: Option<String>,
}

impl Reported {
    pub(super) fn new(started: bool) -> Self {
        Self { started, ..Self::default() }
    }
}

impl JobLoop {
    pub(super) fn report_start(&mut self, result: Result<(), StartError>) {
        if !std::mem::replace(&mut self.reported.started, true) {
            self.instance.report_start(result);
        }
    }

    /// What keeps the job from running fails the start-up, and is a problem later.
    pub(super) fn refuse(&mut self, message: String, at_start: StartError) {
        if !self.reported.started {
            self.report_start(Err(at_start));
        } else if self.reported.problem.as_ref() != Some(&message) {
            self.problem(message.clone());
        }
        self.reported.problem = Some(message);
    }

    pub(super) fn problem(&self, message: String) {
        error!("{message}");
        self.instance.emit(&Event::Problem { job: Arc::clone(&self.me.config), message });
    }

    pub(super) fn report_config(&self) {
        let job = Arc::clone(&self.me.config);
        let (cron, shards) = (job.cron.as_deref().unwrap_or("none"), job.sharding_total_count);
        info!(cron, zone = %job.zone, shards, paused = job.disabled, "configuration in force");
        let now = self.instance.clock.now();
        if job.schedule.as_ref().is_some_and(|schedule| schedule.next_after(now).is_none()) {
            warn!("the schedule `{cron}` will never fire again");
        }
        self.instance.emit(&Event::Configured { job });
    }

    pub(super) fn report_view(&mut self) {
        self.report_leader();
        self.report_items();
        let view = &self.mirror.view;
        if let Some(config) = &view.config
            && let Err(Malformed { reason, .. }) = &config.value
            && self.reported.malformed_config.replace(config.stat.mzxid) != Some(config.stat.mzxid)
        {
            self.problem(format!(
                "ignoring a malformed /config, and keeping the last good one: {reason}"
            ));
        }
        let damaged: Vec<_> =
            view.unreadable.iter().filter(|(_, why)| **why == Unreadable::Corrupt).collect();
        if std::mem::replace(&mut self.reported.damaged_nodes, damaged.len()) < damaged.len() {
            let path = self.mirror.tree.path(damaged[0].0);
            self.problem(format!("ignoring the payload of {path}, which is damaged"));
        }
    }

    fn report_leader(&mut self) {
        let leader = self.mirror.view.leader.as_ref().map(|leader| &leader.value);
        if self.reported.leader.as_ref() == leader {
            return;
        }
        let is_me =
            |leader: Option<&String>| leader.is_some_and(|leader| **leader == *self.me.instance);
        let leading = is_me(leader);
        match leader {
            Some(leader) if leading => info!(%leader, "this instance leads the job"),
            Some(leader) => info!(%leader, "another instance leads the job"),
            None => {}
        }
        if leading != is_me(self.reported.leader.as_ref()) {
            self.instance.emit(&Event::Leadership { job: Arc::clone(&self.me.config), leading });
        }
        self.reported.leader = leader.cloned();
    }

    fn report_items(&mut self) {
        let (scene, _) = self.scene();
        if scene.view.owners.is_empty() || scene.view.reshard_processing.is_some() {
            return;
        }
        let items: Vec<_> =
            scene.view.owners.keys().copied().filter(|item| scene.owns(*item)).collect();
        if self.reported.items.as_ref() != Some(&items) {
            info!(instance = %self.me.instance, "this instance owns shards [{}]", ranges(&items));
            self.reported.items = Some(items.clone());
            self.instance.emit(&Event::Assigned { job: Arc::clone(&self.me.config), items });
        }
    }

    pub(super) fn report_clock(&mut self, lead: Millis) {
        let is_off = (self.me.clock_is_wrong, lead.abs() > MAX_LEAD);
        let was_off = std::mem::replace(&mut self.reported.clock_is_off, is_off);
        if is_off == was_off {
            return;
        }
        let side = if lead > 0 { "ahead of" } else { "behind" };
        let fact =
            format!("this host's clock is {:.1} s {side} the registry's", lead.abs() as f64 / 1e3);
        match is_off {
            (true, _) if was_off.0 => {}
            (true, _) => self.problem(format!(
                "{fact}, beyond maxTimeDiffSeconds, so it runs no shards: synchronise the clocks"
            )),
            (false, true) => {
                warn!("{fact}, and fires wait for the slower one: synchronise the clocks")
            }
            (false, false) => info!("this host's clock agrees with the registry's again"),
        }
    }

    pub(super) fn report_news(&mut self, slot: Slot, news: News) {
        if news.is_empty() {
            self.me.told.remove(&slot);
            return;
        }
        if self.me.told.insert(slot, Box::new(news.clone())).as_deref() == Some(&news) {
            return;
        }
        let (job, instance) = (&self.me.config, &self.me.instance);
        let shard = slot.shard();
        if let (Some(skip), Some(item)) = (news.skipped, shard) {
            warn!(shard, first = %skip.first, last = %skip.last, count = skip.count, "skipped: {}", skip.reason);
            self.instance.emit(&Event::Skipped {
                job: Arc::clone(job),
                instance: Arc::clone(instance),
                item,
                skip,
            });
        }
        let Some(outcome) = news.closed.map(|outcome| *outcome) else { return };
        let (status, reason) =
            (outcome.status.as_str(), outcome.message.as_deref().unwrap_or_default());
        match (shard, outcome.status) {
            (None, _) => {
                return self
                    .problem(format!("a listener call for {} {status}: {reason}", outcome.fire));
            }
            (_, Status::Failed) => error!(shard, fire = %outcome.fire, "run {status}: {reason}"),
            _ => warn!(shard, fire = %outcome.fire, "run {status}: {reason}"),
        }
        self.instance.emit(&Event::RunClosed {
            job: Arc::clone(job),
            instance: Arc::clone(instance),
            outcome,
        });
    }
}

/// Sorted items as `0-3, 7`.
fn ranges(items: &[u32]) -> String {
    let mut text = String::new();
    for run in items.chunk_by(|item, next| item + 1 == *next) {
        let separator = if text.is_empty() { "" } else { ", " };
        _ = match run {
            [first, .., last] => write!(text, "{separator}{first}-{last}"),
            _ => write!(text, "{separator}{}", run[0]),
        };
    }
    text
}
