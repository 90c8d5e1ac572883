//! The job loop's part in keeping its view and its watches current.

use std::{collections::BTreeSet, sync::Arc};

use tokio::time::Instant;

use super::JobLoop;
use crate::{
    decide::interest,
    registry::{Error, Session, Watch},
    runtime::link::Connection,
    tree::{
        identity,
        mirror::Mirror,
        paths::{Mark, Spot},
    },
};

impl JobLoop {
    pub(super) fn attach(&mut self, connection: &Arc<Connection>) {
        if self.connection.as_ref().is_some_and(|last| Arc::ptr_eq(last, connection)) {
            return;
        }
        if self.connection.replace(Arc::clone(connection)).is_some() {
            self.is_founding = false;
            self.mirror.invalidate_all();
        }
        self.failures = 0;
        let me = &mut self.me;
        me.sharded_for = None;
        if me.session != connection.session.id() {
            me.session = connection.session.id();
            me.session_timeout = connection.session.timeout();
            me.member = identity::member_name(&me.instance, me.session);
            me.joined = false;
            me.registry_emptied =
                self.namespace_created.is_some_and(|known| known != connection.namespace_created);
            self.has_standing_watches = false;
            self.watches = Box::default();
        }
    }

    /// Brings the view up to date. A node is watched before it is read, so no change is missed.
    pub(super) async fn catch_up(&mut self, connection: &Connection) -> Result<(), Error> {
        let session = &connection.session;
        if !self.has_standing_watches && !self.is_founding {
            session.watch(&self.mirror.tree.standing_watches()).await?;
            self.has_standing_watches = true;
            self.mirror.invalidate_all();
        }
        loop {
            let was_stale = self.mirror.is_stale();
            if was_stale {
                self.mirror.refresh(session).await?;
                self.take_in_view(connection);
            }
            self.read_clocks(connection);
            let (scene, timers) = self.scene();
            let all = interest::needs_all(scene, timers);
            if !was_stale && all == self.tracks_all {
                return Ok(());
            }
            let (scene, _) = self.scene();
            let slots = interest::slots(scene, all);
            let watches = interest::watches(scene, &slots, all);
            self.mirror.track(&slots);
            if !self.is_founding {
                self.rewatch(session, watches).await?;
            }
            self.tracks_all = all;
        }
    }

    async fn rewatch(
        &mut self,
        session: &dyn Session,
        wanted: BTreeSet<Watch>,
    ) -> Result<(), Error> {
        let is_new = |watch: &&Watch| self.watches.binary_search(watch).is_err();
        let added: Vec<_> = wanted.iter().filter(is_new).cloned().collect();
        let (kept, surplus): (Vec<_>, Vec<_>) =
            std::mem::take(&mut self.watches).into_iter().partition(|watch| wanted.contains(watch));
        self.watches = kept.into();
        let surplus: Vec<_> = surplus.into_iter().map(|watch| watch.path).collect();
        session.unwatch(&surplus);
        if added.is_empty() {
            return Ok(());
        }
        session.watch(&added).await?;
        self.watches = wanted.into_iter().collect();
        match added.iter().any(|watch| watch.recursive) {
            true => self.mirror.invalidate_slots(),
            false => added.iter().for_each(|watch| self.mirror.invalidate_path(&watch.path)),
        }
        Ok(())
    }

    fn take_in_view(&mut self, connection: &Connection) {
        let Self { me, mirror: Mirror { view, tree, .. }, .. } = self;
        view.share_with(&me.config);
        if view.members.contains_key(&me.member) {
            (me.joined, me.registry_emptied) = (true, false);
            self.namespace_created = Some(connection.namespace_created);
            let server = view.servers.get(identity::server_of(&me.instance));
            me.server_enabled = server.map(|enabled| enabled.value).or(me.server_enabled);
        }
        if view.leader.as_ref().is_none_or(|leader| *leader.value != *me.instance) {
            me.sharded_for = None;
        }
        let is_known =
            |stored: &&_| me.stored.as_ref().is_some_and(|known| Arc::ptr_eq(known, stored));
        if let Some(stored) = view.configured().filter(|stored| !is_known(stored)) {
            me.config = Arc::clone(&stored.job).with_local(&me.settings);
            me.stored = Some(Arc::clone(stored));
            // Without failover Java expects `running` to vanish with its owner.
            let count = me.config.sharding_total_count;
            let bytes = count as usize * tree.path(&Spot::Mark(count, Mark::Running)).len();
            self.room_for_running = None;
            if !me.config.failover {
                self.room_for_running = connection.reserve_for_running(bytes);
            }
            me.ephemeral_running = self.room_for_running.is_some();
            self.report_config();
        }
        self.report_view();
    }

    /// Owners and records are not watched, so a hand edit to them goes unseen until the leader
    /// reads everything again. It does so only when awake anyway, so that idle jobs cost nothing.
    pub(super) fn reconcile(&mut self) {
        let is_due = self
            .me
            .config
            .reconcile_interval
            .is_some_and(|every| self.reconciled.elapsed() >= every);
        if is_due && self.me.sharded_for.is_some() {
            self.reconciled = Instant::now();
            self.me.sharded_for = None;
            self.mirror.invalidate_all();
            self.inbox.wake();
        }
    }
}
