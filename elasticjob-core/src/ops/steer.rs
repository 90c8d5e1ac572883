//! Steering servers, shards, runs and instances.

use futures_util::future::join_all;

use super::{Needs, Operations, OpsError};
use crate::{
    registry::Write,
    tree::{
        mirror::Mirror,
        paths::{Dir, Mark, Slot, Spot},
        payload::{SERVER_DISABLED, SERVER_ENABLED},
        view::View,
    },
};

impl Operations {
    /// Enables or disables a host, for one job or for all. Its shards move to the other hosts.
    /// Returns the jobs that have this server.
    pub async fn set_server_enabled(
        &self,
        job: Option<&str>,
        address: &str,
        enabled: bool,
    ) -> Result<Vec<String>, OpsError> {
        let status = if enabled { SERVER_ENABLED } else { SERVER_DISABLED };
        let changed = self.change_each(job, |Mirror { tree, view, .. }| {
            let server = view.servers.get(address)?;
            let set =
                tree.put(&Spot::child(Dir::Servers, address), status, Some(server.stat.version));
            let mut writes = Vec::from_iter((server.value != enabled).then_some(set));
            // From now on it is the operator's choice, which a restart does not undo.
            if view.self_disabled.contains(address) {
                writes.push(tree.delete(&Spot::child(Dir::SelfDisabled, address)));
            }
            Some(writes)
        });
        changed.await?.ok_or_else(|| OpsError::NoSuchServer(address.to_owned()))
    }

    /// Stops one job, or all, on an instance until its process restarts. Running shards get the
    /// shutdown timeout to finish. Returns the jobs that had this instance.
    pub async fn shut_down_instance(
        &self,
        job: Option<&str>,
        instance: &str,
    ) -> Result<Vec<String>, OpsError> {
        let changed = self.change_each(job, |Mirror { tree, view, .. }| {
            view.instances
                .contains(instance)
                .then(|| vec![tree.delete(&Spot::child(Dir::Instances, instance))])
        });
        changed.await?.ok_or_else(|| OpsError::NoSuchInstance(instance.to_owned()))
    }

    /// The jobs that `decide` applied to, if there were any.
    async fn change_each(
        &self,
        job: Option<&str>,
        decide: impl Fn(&Mirror) -> Option<Vec<Write>>,
    ) -> Result<Option<Vec<String>>, OpsError> {
        let (jobs, needs) = match job {
            Some(job) => (vec![job.to_owned()], Needs::Job),
            None => (self.job_names().await?, Needs::Nothing),
        };
        let apply = |mirror: &Mirror| {
            Ok(decide(mirror).map_or((Vec::new(), false), |writes| (writes, true)))
        };
        let changes: Vec<_> = jobs.iter().map(|job| self.change(job, needs, &apply)).collect();
        let applied = join_all(changes).await.into_iter().collect::<Result<Vec<_>, _>>()?;
        let jobs: Vec<_> = jobs
            .into_iter()
            .zip(applied)
            .filter_map(|(job, applied)| applied.then_some(job))
            .collect();
        Ok((!jobs.is_empty()).then_some(jobs))
    }

    /// Enables or disables one shard. A disabled shard records each fire as skipped.
    pub async fn set_shard_enabled(
        &self,
        job: &str,
        item: u32,
        enabled: bool,
    ) -> Result<(), OpsError> {
        self.change(job, Needs::Records, |Mirror { tree, view, .. }| {
            let shard =
                view.slots.get(&Slot::Shard(item)).ok_or_else(|| no_such_shard(job, view, item))?;
            let spot = Spot::Mark(item, Mark::Disabled);
            let writes = match (enabled, shard.disabled) {
                (true, true) => vec![tree.delete(&spot)],
                (false, false) => vec![tree.check(&Spot::Config, None), tree.create(&spot, "")],
                _ => Vec::new(),
            };
            Ok((writes, ()))
        })
        .await
    }

    /// Cancels the run of one shard, or of all. The runs fail, and are not retried. Returns the
    /// shards that had one.
    pub async fn cancel(&self, job: &str, item: Option<u32>) -> Result<Vec<u32>, OpsError> {
        let mut cancelled = Vec::new();
        // A job can have more runs than one transaction holds.
        loop {
            let (items, is_all) = self.cancel_some(job, item, &cancelled).await?;
            cancelled.extend(items);
            if is_all && cancelled.is_empty() {
                return Err(OpsError::NothingRunning { job: job.to_owned() });
            } else if is_all {
                return Ok(cancelled);
            }
        }
    }

    async fn cancel_some(
        &self,
        job: &str,
        item: Option<u32>,
        done: &[u32],
    ) -> Result<(Vec<u32>, bool), OpsError> {
        const PER_TRANSACTION: usize = 32;
        self.change(job, Needs::Records, |Mirror { tree, view, .. }| {
            if let Some(item) = item.filter(|item| !view.slots.contains_key(&Slot::Shard(*item))) {
                return Err(no_such_shard(job, view, item));
            }
            let first = done.last().map_or(0, |last| last + 1);
            let wanted = Slot::Shard(item.unwrap_or(first))..=Slot::Shard(item.unwrap_or(u32::MAX));
            let shards = view.slots.iter().filter(|(slot, _)| wanted.contains(slot));
            let marked = shards.filter_map(|(slot, shard)| {
                let mut record = shard.record.clone();
                record.run.as_mut()?.cancelled = true;
                Some((
                    slot.shard()?,
                    tree.store(&Spot::Ledger(*slot), &record, Some(shard.stat?.version)),
                ))
            });
            let (items, mut writes): (Vec<_>, Vec<_>) = marked.take(PER_TRANSACTION).unzip();
            if !items.is_empty() {
                writes.push(tree.put(&Spot::Poke, "", view.poke.as_ref().map(|poke| poke.version)));
            }
            let is_all = items.len() < PER_TRANSACTION;
            Ok((writes, (items, is_all)))
        })
        .await
    }
}

fn no_such_shard(job: &str, view: &View, item: u32) -> OpsError {
    let count = view.slots.keys().filter_map(|slot| slot.shard()).count().max(1) as u32;
    OpsError::NoSuchShard { job: job.to_owned(), item, count }
}
