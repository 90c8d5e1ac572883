//! What the registry's transactions say of configurations, owners, claims and outcomes.

use elasticjob_core::{
    fire::{FireId, Outcome, Skip},
    registry::Write,
    settings::StoredConfig,
};
use serde::Deserialize;

use super::{Digest, RoundId, round};
use crate::{
    check::{
        cluster::Moment,
        job::{Claim, Config, JobLog, Round},
    },
    history::{Role, Terms},
    time::{NEVER, time_of},
    world::NAMESPACE,
};

/// What the checker reads of a stored record.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Record {
    run: Option<StoredRun>,
    last: Option<Outcome>,
    skipped: Option<Skip>,
    cursor: StoredCursor,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct StoredCursor {
    trigger: (u64, u32),
}

#[derive(Deserialize)]
struct StoredRun {
    fire: FireId,
    item: u32,
    attempt: u32,
    holder: Option<String>,
    checkpoint: Option<String>,
    #[serde(default)]
    failures: u32,
}

#[derive(Deserialize)]
struct StoredPlan {
    #[serde(default)]
    sealed: bool,
    next: Option<serde::de::IgnoredAny>,
}

#[derive(Clone, Copy)]
pub struct Writer {
    pub session: i64,
    pub zxid: i64,
}

impl Digest<'_> {
    /// `None` for a write that is of no interest.
    pub fn write(&mut self, writer: Writer, write: &Write) -> Option<()> {
        let data = match write {
            Write::Create { data, .. } | Write::Set { data, .. } => Some(&data[..]),
            Write::Delete { .. } => None,
            Write::Check { .. } => return None,
        };
        let parts: Vec<_> = write.path().split('/').collect();
        let ["", NAMESPACE, job, rest @ ..] = &parts[..] else { return None };
        let job = self.cluster.scenario.job_called(job);
        let (index, now) = (self.log_of(job), self.now);
        let log = &mut self.logs[index];
        let process_called = |name: &[u8]| {
            self.cluster.processes.iter().position(|process| process.instance.as_bytes() == name)
        };
        let shard = |item: &str| item.parse().ok().map(Role::Shard);
        match rest {
            ["config"] => {
                let new = config(log, now, data?);
                let differs = |old: &Config| {
                    (old.cron, old.is_paused, &old.terms) != (new.cron, new.is_paused, &new.terms)
                };
                if log.configs.last().is_none_or(differs) {
                    log.configs.push(new);
                }
            }
            ["rust", "control", "plan"] => plan_written(log, now, data?),
            ["instances", name] if now.time < log.horizon => {
                let process = process_called(name.as_bytes())?;
                let listed_in = &mut self.cluster.processes[process].listed_in;
                _ = if data.is_some() { listed_in.insert(job) } else { listed_in.remove(&job) };
            }
            ["sharding", item, "instance"] => {
                let owner = data.and_then(process_called);
                log.shards.entry(shard(item)?).or_default().owners.push((now.time, owner));
            }
            ["sharding", item, "disabled"] => {
                let disabled = &mut log.shards.entry(shard(item)?).or_default().disabled;
                toggle(disabled, data.is_some(), now);
            }
            ["sharding", item, "ledger"] => self.record(job, shard(item)?, writer, data),
            ["rust", "once", "start"] => self.record(job, Role::StartListener, writer, data),
            ["rust", "once", "end"] => self.record(job, Role::EndListener, writer, data),
            _ => {}
        }
        Some(())
    }

    /// Notes how a record differs from its last version.
    fn record(&mut self, job: usize, role: Role, writer: Writer, data: Option<&[u8]>) {
        let (index, now) = (self.log_of(job), self.now);
        let parse = |data| serde_json::from_slice(data).expect("records are JSON");
        let new: Record = data.filter(|data| !data.is_empty()).map(parse).unwrap_or_default();
        let old = self.records.remove(&(index, role)).unwrap_or_default();
        let key = |fire, item| {
            (fire, if matches!(role, Role::Shard(_)) { Role::Shard(item) } else { role })
        };
        let claim_in = |record: &Record| {
            let run = record.run.as_ref()?;
            Some((key(run.fire, run.item), run.attempt, run.holder.clone()?))
        };
        let (old_claim, new_claim) = (claim_in(&old), claim_in(&new));
        if old_claim != new_claim {
            if let Some((id, place)) = self.held.remove(&(index, role)) {
                round(&mut self.logs, id).claims[place].ended = Some((now, writer.session));
            }
            new_claim.inspect(|(key, ..)| self.claim(job, role, *key, writer));
        }
        // Two reruns that are skipped in one millisecond have equal outcomes.
        let skips_a_trigger = new.run.is_none()
            && new.cursor.trigger > old.cursor.trigger
            && new.cursor.trigger.1 != u32::MAX;
        if let Some(outcome) = new.last.as_ref().filter(|_| new.last != old.last || skips_a_trigger)
        {
            let id = self.open_round(index, key(outcome.fire, outcome.item));
            round(&mut self.logs, id).outcome = Some((now, outcome.clone()));
        }
        let shard = self.logs[index].shards.entry(role).or_default();
        shard.writes.push(now.time);
        toggle(&mut shard.occupied, new.run.is_some(), now);
        let skip = new.skipped.filter(|_| new.skipped != old.skipped);
        shard.skips.extend(skip.map(|skip| (now, skip)));
        if let (Some(before), Some(run)) = (&old.run, &new.run) {
            shard
                .retries
                .extend((run.failures > before.failures).then_some((now.time, before.failures)));
            if run.checkpoint != before.checkpoint {
                let id = self.open_round(index, key(run.fire, run.item));
                round(&mut self.logs, id).checkpoints.push(now);
            }
        }
        let named = new.run.iter().map(|run| run.fire).chain(skip.map(|skip| skip.last));
        let log = &mut self.logs[index];
        log.highest_fire =
            named.filter(|fire| !fire.is_manual()).map(time_of).fold(log.highest_fire, i64::max);
        self.records.insert((index, role), new);
    }

    fn claim(&mut self, job: usize, record: Role, key: (FireId, Role), writer: Writer) {
        let index = self.log_of(job);
        let id = self.open_round(index, key);
        let claim = Claim { at: self.now, session: writer.session, record, ended: None };
        let claims = &mut round(&mut self.logs, id).claims;
        self.held.insert((index, record), (id, claims.len()));
        claims.push(claim);
        if let Some(session) = self.cluster.sessions.get(&writer.session) {
            let token = writer.zxid.unsigned_abs();
            self.claims.insert((session.process, job, key.1, token), (id, claim));
        }
    }

    /// The round of a run that has no outcome yet.
    fn open_round(&mut self, log: usize, key: (FireId, Role)) -> RoundId {
        let rounds = &mut self.logs[log].runs.entry(key).or_default().rounds;
        if rounds.last().is_none_or(|round| round.outcome.is_some()) {
            rounds.push(Round::default());
        }
        (log, key, rounds.len() - 1)
    }
}

/// Opens a span or closes the open one, unless that is so already.
fn toggle(spans: &mut Vec<(i64, i64)>, is_on: bool, now: Moment) {
    match spans.last_mut().filter(|span| span.1 == NEVER) {
        Some(open) if !is_on => open.1 = now.time,
        None if is_on => spans.push((now.time, NEVER)),
        _ => {}
    }
}

fn config(log: &JobLog, now: Moment, yaml: &[u8]) -> Config {
    let stored = StoredConfig::parse(yaml).and_then(|stored| stored.config(log.spec.name));
    let stored = stored.expect("scenarios store valid settings");
    let seconds = stored.cron.as_deref().and_then(|cron| cron.split(' ').next()?.split_once('/'));
    let cron = seconds.and_then(|(first, period)| first.parse().ok().zip(period.parse().ok()));
    let earlier = log.configs.last().map_or(0, |config| config.counts_after);
    Config {
        written: now,
        counts_after: now.time.max(earlier),
        has_reached_plan: false,
        cron: cron.expect("scenarios use only `first/period` seconds"),
        is_paused: stored.disabled,
        terms: Terms {
            count: stored.sharding_total_count,
            item_parameter: stored.sharding_item_parameters.get(0).unwrap_or_default().to_owned(),
            job_parameter: stored.job_parameter,
        },
    }
}

fn plan_written(log: &mut JobLog, now: Moment, json: &[u8]) {
    let plan: StoredPlan = serde_json::from_slice(json).expect("plans are JSON");
    let mut since = now;
    for config in log.configs.iter_mut().filter(|config| !config.has_reached_plan) {
        config.counts_after = config.counts_after.max(log.highest_fire);
        config.has_reached_plan = true;
        since = since.min(config.written);
    }
    toggle(&mut log.plan_changes, true, since);
    toggle(&mut log.plan_changes, plan.sealed || plan.next.is_some(), now);
}
