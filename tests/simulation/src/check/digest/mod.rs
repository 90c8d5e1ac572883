//! Sorts a history by process, job and run.

mod writes;

use std::collections::BTreeMap;

use elasticjob_core::fire::FireId;

use self::writes::{Record, Writer};
use super::{
    Findings, Kind,
    cluster::{Cluster, Moment, ProcessLog, SessionLog},
    job::{Attempt, Claim, JobLog, Round},
};
use crate::{
    history::{AttemptId, Call, Fact, History, ProcessId, Role},
    scenario::{Fault, Scenario},
};

/// A log, a run in it and a round of that.
type RoundId = (usize, (FireId, Role), usize);

struct Digest<'a> {
    now: Moment,
    cluster: Cluster<'a>,
    /// The current logs are the last ones, in the order of the scenario's jobs.
    logs: Vec<JobLog<'a>>,
    records: BTreeMap<(usize, Role), Record>,
    /// The claim that each record shows.
    held: BTreeMap<(usize, Role), (RoundId, usize)>,
    /// By process, job, role and fencing token.
    claims: BTreeMap<(ProcessId, usize, Role, u64), (RoundId, Claim)>,
    attempts: BTreeMap<AttemptId, (RoundId, Attempt<'a>)>,
}

pub fn digest<'a>(
    scenario: &'a Scenario,
    history: &'a History,
    findings: &mut Findings,
) -> (Cluster<'a>, Vec<JobLog<'a>>) {
    let (processes, sessions, outages) = Default::default();
    let (logs, records, held, claims, attempts) = Default::default();
    let cluster = Cluster { scenario, processes, sessions, outages };
    let mut digest = Digest { now: Moment::NEVER, cluster, logs, records, held, claims, attempts };
    digest.begin_logs();
    for (place, (time, fact)) in history.0.iter().enumerate() {
        digest.now = Moment { place, time: *time };
        if let Err((kind, message)) = digest.take(fact) {
            findings.add(kind, *time, message);
        }
    }
    let Digest { cluster, mut logs, attempts, .. } = digest;
    for (id, attempt) in attempts.into_values() {
        round(&mut logs, id).attempts.push(attempt);
    }
    (cluster, logs)
}

fn round<'l, 'a>(logs: &'l mut [JobLog<'a>], (log, key, index): RoundId) -> &'l mut Round<'a> {
    &mut logs[log].runs.get_mut(&key).expect("ids are made from rounds").rounds[index]
}

impl<'a> Digest<'a> {
    fn begin_logs(&mut self) {
        let scenario = self.cluster.scenario;
        self.logs.extend(scenario.jobs.iter().map(|spec| JobLog::new(spec, scenario.end())));
    }

    fn log_of(&self, job: usize) -> usize {
        self.logs.len() - self.cluster.scenario.jobs.len() + job
    }

    fn take(&mut self, fact: &'a Fact) -> Result<(), (Kind, String)> {
        let (now, processes) = (self.now, &mut self.cluster.processes);
        match fact {
            Fact::Launched { instance, process } => {
                let (instance, launched) = (instance.clone(), now.time);
                processes.insert(*process, ProcessLog { instance, launched, ..Default::default() });
            }
            Fact::Hit(process, fault) => self.hit(*process, *fault),
            Fact::Left(process) => {
                processes[*process].left = Some(now.time);
                self.end_attempts_of(*process);
            }
            Fact::Outage { lasting } => self.cluster.outages.push((now.time, now.time + lasting)),
            Fact::Wiped => self.wipe(),
            Fact::Ordered { job, order, since, answer } => {
                let log = self.log_of(*job);
                self.logs[log].orders.push(((*since, now.time), order, answer));
            }
            &Fact::SessionOpened { process, session } => {
                let log =
                    SessionLog { process, opened: now.time, ended: Moment::NEVER, wiped: false };
                self.cluster.sessions.insert(session, log);
            }
            Fact::RequestBroke(process) => processes[*process].broken_requests.push(now.time),
            &Fact::Committed { session, zxid, ref writes } => {
                writes.iter().for_each(|write| _ = self.write(Writer { session, zxid }, write));
            }
            Fact::SessionEnded(session) => {
                self.cluster.sessions.entry(*session).and_modify(|session| session.ended = now);
            }
            Fact::Started { job, call } => return self.start(*job, call),
            Fact::Streams(id) => self.attempt(*id, |it| it.streams = true),
            Fact::SawCancellation(id) => {
                self.attempt(*id, |it| _ = it.saw_cancellation.get_or_insert(now));
            }
            Fact::Saving(id) => self.attempt(*id, |it| it.saves.push((now, false))),
            Fact::Saved(id) => {
                self.attempt(*id, |it| it.saves.last_mut().expect("it was offered").1 = true);
            }
            Fact::Ended(id, exit) => self.attempt(*id, |it| (it.end, it.exit) = (now, Some(*exit))),
            Fact::ReportedSkip { job, item, skip } => {
                let log = self.log_of(*job);
                self.logs[log].reported_skips.push((*item, *skip));
            }
            Fact::ReportedProblem(process, message) => {
                let is_planned = ["clock", "listener"].iter().any(|word| message.contains(word));
                if !is_planned {
                    return Err((Kind::Broken, format!("process {process} reports: {message}")));
                }
            }
            Fact::JobStopped(process) if processes[*process].drained.is_some() => {}
            Fact::JobStopped(_) => return Err((Kind::Membership, format!("{fact:?} unasked"))),
            Fact::Broke(process, what) => {
                return Err((Kind::Broken, format!("in process {process}, {what}")));
            }
        }
        Ok(())
    }

    fn hit(&mut self, process: ProcessId, fault: Fault) {
        let (log, now) = (&mut self.cluster.processes[process], self.now.time);
        match fault {
            Fault::Crash => {
                log.crashed = Some(now);
                self.end_attempts_of(process);
            }
            Fault::Drain => _ = log.drained.get_or_insert(now),
            Fault::SetClock(offset) => log.clock.push((now, offset)),
            Fault::Suffer(ailment, lasting) => log.ailments.push((ailment, (now, now + lasting))),
            // These show by their effects.
            Fault::Expire | Fault::LoseRequest | Fault::LoseReply | Fault::LoseCommitReply => {}
        }
    }

    fn wipe(&mut self) {
        let now = self.now;
        for log in self.logs.iter_mut().filter(|log| !log.is_wiped) {
            (log.is_wiped, log.horizon) = (true, now.time);
            // An edit that never reaches the plan still cannot undo the fires that began early.
            for config in log.configs.iter_mut().filter(|config| !config.has_reached_plan) {
                config.counts_after = config.counts_after.max(log.highest_fire);
            }
        }
        for session in self.cluster.sessions.values_mut().filter(|it| it.ended > now) {
            (session.ended, session.wiped) = (now, true);
        }
        self.cluster.processes.iter_mut().for_each(|process| process.listed_in.clear());
        self.begin_logs();
    }

    fn start(&mut self, job: usize, call: &'a Call) -> Result<(), (Kind, String)> {
        let claim = self.claims.remove(&(call.process, job, call.role, call.token));
        let Some((round, claim)) = claim.filter(|(round, _)| round.1.0 == call.fire) else {
            return Err((Kind::Fencing, format!("no claim was committed for {call:?}")));
        };
        let attempt = Attempt {
            call,
            claim,
            start: self.now,
            end: Moment::NEVER,
            exit: None,
            saw_cancellation: None,
            streams: false,
            saves: Vec::new(),
        };
        self.attempts.insert(self.now.place, (round, attempt));
        Ok(())
    }

    fn attempt(&mut self, id: AttemptId, change: impl FnOnce(&mut Attempt)) {
        self.attempts.entry(id).and_modify(|(_, attempt)| change(attempt));
    }

    fn end_attempts_of(&mut self, process: ProcessId) {
        for (_, attempt) in self.attempts.values_mut().filter(|it| it.1.call.process == process) {
            attempt.end = attempt.end.min(self.now);
        }
    }
}
