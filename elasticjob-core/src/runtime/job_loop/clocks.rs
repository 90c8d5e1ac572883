//! The time that a job's loop decides by.

use tokio::time::Instant;

use super::JobLoop;
use crate::{
    decide::due::millis,
    registry::Error,
    runtime::{
        link::Connection,
        time::{RECHECK, Reading, notice_step},
    },
    tree::{
        commit::commit,
        paths::{Dir, Spot},
    },
};

impl JobLoop {
    /// Any write of ours tells the registry's time, so this is rarely needed.
    pub(super) async fn learn_registry_time(
        &mut self,
        connection: &Connection,
    ) -> Result<(), Error> {
        if !self.me.joined || self.me.leaving || !connection.time.is_unknown() {
            return Ok(());
        }
        let _turn = connection.time.turn.lock().await;
        let tree = &self.mirror.tree;
        let guard = tree.check(&Spot::child(Dir::Members, &self.me.member), None);
        let (touch, create) =
            (tree.overwrite(&Spot::SystemTime, ""), tree.create(&Spot::SystemTime, ""));
        for writes in [vec![touch.clone()], vec![guard, create, touch.clone()], vec![touch]] {
            if !connection.time.is_unknown() {
                break;
            }
            match commit(&connection.session, &writes).await {
                Ok(_) | Err(Error::Conflict { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    pub(super) fn read_clocks(&mut self, connection: &Connection) {
        notice_step(&self.instance);
        let Reading { now, fraction, lead } = connection.time.read();
        self.now = now;
        self.timers.set_time(Instant::now(), now, fraction);
        if !connection.time.is_unknown() {
            let limit = self.me.config.max_time_diff.map(millis);
            self.me.clock_is_wrong = limit.is_some_and(|limit| lead.abs() > limit);
            self.report_clock(lead);
        }
        if self.me.clock_is_wrong {
            self.timers.has_come(now + millis(RECHECK));
        }
    }
}
