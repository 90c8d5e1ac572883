//! The loop of one job: read what changed, decide, write, and wait.

mod attempts;
mod chores;
mod clocks;
mod reading;
mod reports;

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use tokio::{
    sync::{OwnedSemaphorePermit, SemaphorePermit},
    time::Instant,
};
use tracing::{Instrument, debug, info_span};

use self::{attempts::Running, reports::Reported};
use super::{
    StartError,
    inbox::{Inbox, Mail},
    instance::Instance,
    link::{Connection, Link},
};
use crate::{
    decide::{
        Scene, free_if_empty,
        me::{Me, Origin},
        timers::Timers,
    },
    event::Event,
    fire::Millis,
    job::{Handler, Job},
    registry::{Error, Session, Stat, Watch, Write},
    settings::JobConfig,
    tree::{
        commit::commit,
        mirror::Mirror,
        paths::{JobTree, Slot},
    },
};

/// Conflicts are normal, and a fresh read usually settles them. Only a row of them is slowed down.
const FREE_FAILURES: u32 = 3;
const STUCK_FAILURES: u32 = 20;
const MAX_BACKOFF: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Idle,
    Busy,
    Done,
}

enum Next {
    Again,
    Wait(Option<Instant>),
    Exit,
}

pub(super) struct JobLoop {
    instance: Arc<Instance>,
    pub(super) inbox: Arc<Inbox>,
    handler: Handler,
    mirror: Mirror,
    me: Me,
    timers: Timers,
    now: Millis,
    /// The one that the mirror was last read through.
    connection: Option<Arc<Connection>>,
    /// When the namespace was created, as of the last time that this instance was a member.
    namespace_created: Option<(i64, i64)>,
    /// The job is new, and this instance has yet to assign its shards. It watches nothing until
    /// then, or until it has to wait, since each of its writes would come back as a notification.
    is_founding: bool,
    has_standing_watches: bool,
    /// The others, sorted.
    watches: Box<[Watch]>,
    tracks_all: bool,
    running: BTreeMap<Slot, Box<Running>>,
    room_for_running: Option<OwnedSemaphorePermit>,
    /// When the leader last checked the nodes that it does not watch.
    reconciled: Instant,
    failures: u32,
    reported: Reported,
}

impl JobLoop {
    pub(super) fn new(
        instance: &Arc<Instance>,
        job: Job,
        config: Arc<JobConfig>,
        origin: Origin,
    ) -> Box<Self> {
        let tree = JobTree::new(&instance.namespace, &job.name);
        let is_added = matches!(origin, Origin::Added { .. });
        let me = Me {
            instance: Arc::clone(&instance.id),
            host_zone: instance.host_zone,
            origin,
            class: job.class,
            settings: job.settings,
            disabled: config.disabled,
            overwrite: config.overwrite,
            once: Arc::clone(&instance.once_names),
            stored: None,
            config,
            session: 0,
            session_timeout: Duration::ZERO,
            member: String::new(),
            joined: false,
            registry_emptied: false,
            server_enabled: None,
            merged: is_added,
            leaving: false,
            clock_is_wrong: false,
            ephemeral_running: false,
            runs: BTreeMap::new(),
            queued: BTreeMap::new(),
            told: BTreeMap::new(),
            sharded_for: None,
            relayed: None,
        };
        Box::new(Self {
            instance: Arc::clone(instance),
            inbox: Arc::default(),
            handler: job.handler,
            mirror: Mirror::new(tree),
            me,
            timers: Timers::new(Instant::now()),
            now: 0,
            connection: None,
            namespace_created: None,
            is_founding: false,
            has_standing_watches: false,
            watches: Box::default(),
            tracks_all: false,
            running: BTreeMap::new(),
            room_for_running: None,
            reconciled: Instant::now(),
            failures: 0,
            reported: Reported::new(is_added),
        })
    }

    pub(super) fn tree(&self) -> &JobTree {
        &self.mirror.tree
    }

    /// Says that the job was just seen not to exist.
    pub(super) fn begin_founding(&mut self) {
        self.is_founding = true;
        self.mirror.assume_absent();
    }

    pub(super) async fn run(&mut self, link: &Link) {
        self.reconciled = Instant::now();
        loop {
            let turn = self.wait_for_turn(link).await;
            self.read_mail();
            let Some(connection) = link.connection() else {
                drop(turn);
                let is_done = self.me.leaving && self.me.runs.is_empty();
                self.instance.waiting_to_leave.send_modify(|jobs| *jobs += usize::from(is_done));
                self.inbox.wait(None).await;
                self.instance.waiting_to_leave.send_modify(|jobs| *jobs -= usize::from(is_done));
                continue;
            };
            // Thousands of jobs may be idle, and those hold neither a round's state nor a span.
            let span = info_span!("job", job = %self.mirror.tree.name());
            let next = Box::pin(self.take_turn(connection).instrument(span)).await;
            drop(turn);
            match next {
                Next::Again => {}
                Next::Wait(wake) => {
                    free_if_empty(&mut self.me.runs);
                    free_if_empty(&mut self.me.told);
                    self.inbox.wait(wake).await;
                }
                Next::Exit => return,
            }
        }
    }

    /// Mail is read meanwhile, which frees what the attempts that have ended were holding.
    async fn wait_for_turn<'a>(&mut self, link: &'a Link) -> Option<SemaphorePermit<'a>> {
        let mut turn = pin!(link.rounds.acquire());
        loop {
            tokio::select! {
                biased;
                turn = &mut turn => return turn.ok(),
                () = self.inbox.rung() => self.read_mail(),
            }
        }
    }

    async fn take_turn(&mut self, connection: Arc<Connection>) -> Next {
        match self.round(&connection).await {
            Ok(Progress::Done) => Next::Exit,
            Ok(progress) => {
                self.failures = 0;
                match progress == Progress::Busy || std::mem::take(&mut self.is_founding) {
                    true => Next::Again,
                    false => Next::Wait(self.timers.wake()),
                }
            }
            Err(error) => {
                self.is_founding = false;
                let Some(pause) = self.after_failure(&error) else { return Next::Again };
                Next::Wait(self.timers.wake().into_iter().chain([Instant::now() + pause]).min())
            }
        }
    }

    pub(super) fn finish(&mut self) {
        if let Some(connection) = self.connection.take() {
            let watches = std::mem::take(&mut self.watches).into_vec().into_iter();
            let all = watches.chain(self.mirror.tree.standing_watches()).map(|watch| watch.path);
            // The session is about to close otherwise, which drops them all at once.
            if !self.instance.is_stopping() {
                connection.session.unwatch(&all.collect::<Vec<_>>());
            }
        }
        if !self.instance.is_stopping() {
            self.report_start(Ok(()));
        }
        self.instance.emit(&Event::Stopped { job: Arc::clone(&self.me.config) });
    }

    fn read_mail(&mut self) {
        self.me.leaving |= self.inbox.deadline().is_some();
        for mail in self.inbox.take() {
            match mail {
                Mail::Changed(path) => self.mirror.invalidate_path(&path),
                Mail::Ended(slot, attempt) => self.attempt_ended(slot, attempt),
                Mail::Checkpoint { slot, fencing_token, json, stored } => {
                    self.checkpoint_asked(slot, fencing_token, json, stored);
                }
            }
        }
    }

    async fn round(&mut self, connection: &Arc<Connection>) -> Result<Progress, Error> {
        self.timers.begin_round();
        self.attach(connection);
        self.is_founding &= self.me.sharded_for.is_none();
        self.catch_up(connection).await?;
        self.learn_registry_time(connection).await?;
        // The reads may have been slow, and a shutdown or a result must not wait behind a claim.
        self.read_mail();
        self.read_clocks(connection);
        self.direct_attempts();
        let ledger = self.write_ledger(connection).await;
        // Upkeep goes on beside a ledger that keeps failing, and may be what mends it.
        if ledger.is_err() && self.failures < FREE_FAILURES {
            return ledger;
        }
        self.catch_up(connection).await?;
        let chore = self.do_chore(connection).await?;
        self.reconcile();
        Ok(if chore == Progress::Done { chore } else { ledger?.max(chore) })
    }

    fn scene(&mut self) -> (Scene<'_>, &mut Timers) {
        let Mirror { tree, view, .. } = &self.mirror;
        (Scene { tree, view, me: &self.me, now: self.now }, &mut self.timers)
    }

    /// Commits, and after a failure marks all that the writes rested on as stale.
    async fn commit(
        &mut self,
        session: &dyn Session,
        writes: &[Write],
    ) -> Result<Vec<Option<Stat>>, Error> {
        let result = commit(session, writes).await;
        if let Err(error) = &result {
            if let Error::Conflict { index, conflict } = error {
                let path = writes.get(*index).map_or("", Write::path);
                debug!(path, "conflict: {conflict}");
                if self.failures == STUCK_FAILURES {
                    self.problem(format!("a write to {path} keeps being refused: {conflict}"));
                }
            }
            writes.iter().for_each(|write| self.mirror.invalidate_path(write.path()));
        }
        result
    }

    /// How long to wait before the next round, if at all.
    fn after_failure(&mut self, error: &Error) -> Option<Duration> {
        self.failures += 1;
        let is_conflict = matches!(error, Error::Conflict { .. });
        if !is_conflict || self.failures > 1 {
            self.mirror.invalidate_all();
        }
        if matches!(error, Error::Denied { .. } | Error::Refused(_)) {
            self.refuse(error.to_string(), StartError::Registry(error.clone()));
        }
        let excess = self.failures.saturating_sub(FREE_FAILURES);
        match is_conflict {
            true if excess == 0 => None,
            true => Some((Duration::from_millis(5) * (1 << excess.min(10))).min(MAX_BACKOFF)),
            // A reconnect wakes the loop sooner.
            false => Some(MAX_BACKOFF),
        }
    }
}
