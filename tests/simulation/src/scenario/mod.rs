//! What a seed stands for: some jobs, and what happens to their cluster and when.

mod dice;
mod job;

use fastrand::Rng;

use self::job::item_parameters;
pub use self::{
    dice::Dice,
    job::{Behaviour, JobSpec, LISTENER},
};
use crate::time::{Ms, SECOND};

/// Every fault is over by now, and handlers that start later are short and succeed.
pub const CALM: Ms = 14 * SECOND;
/// No handler takes longer, unless it streams until [`CALM`].
pub const LONGEST_RUN: Ms = 5 * SECOND;

#[derive(Debug)]
pub struct Scenario {
    pub seed: u64,
    pub session_timeout: Ms,
    pub shutdown_timeout: Ms,
    /// One way, between any client and the registry.
    pub latency: Ms,
    pub jobs: Vec<JobSpec>,
    pub steps: Vec<(Ms, Step)>,
}

#[derive(Clone, Debug)]
pub enum Step {
    Join {
        clock_offset: Ms,
    },
    /// `victim` picks among the processes that are alive then.
    Hit {
        victim: usize,
        fault: Fault,
    },
    Outage {
        lasting: Ms,
        wipes: bool,
    },
    Operate {
        job: usize,
        order: Order,
        loses_reply: bool,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash,
    Drain,
    Expire,
    LoseRequest,
    LoseReply,
    LoseCommitReply,
    SetClock(Ms),
    Suffer(Ailment, Ms),
}

/// A fault that lasts for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ailment {
    Partition,
    SilentPartition,
    /// The whole process stands still, as under SIGSTOP.
    Freeze,
    /// Only its handlers do, as when one blocks their runtime.
    BlockedHandlers,
    LateWatches(Ms),
}

#[derive(Clone, Debug)]
pub enum Order {
    Edit(&'static str, String),
    Trigger(Option<String>),
    /// Of the fire that started this many runs ago.
    Rerun {
        back: usize,
        only_that_shard: bool,
    },
    Cancel(u32),
    EnableShard(u32, bool),
}

impl Scenario {
    pub fn new(seed: u64) -> Self {
        let mut dice = Dice(Rng::with_seed(seed));
        let names = &["alpha", "beta"][..dice.pick(&[1, 1, 1, 1, 1, 2])];
        let mut scenario = Self {
            seed,
            session_timeout: dice.pick(&[2, 2, 3, 4, 6]) * SECOND,
            shutdown_timeout: dice.pick(&[1, 4, 8]) * SECOND,
            latency: dice.pick(&[0, 1, 1, 2, 5, 15]),
            jobs: names.iter().map(|name| JobSpec::new(name, &mut dice)).collect(),
            steps: Vec::new(),
        };
        let has_skew = dice.one_in(3);
        for _ in 0..dice.pick(&[1, 2, 2, 2, 3, 3, 3, 4]) {
            let clock_offset = if has_skew { dice.clock_offset() } else { 0 };
            scenario.steps.push((dice.span(0..=300), Step::Join { clock_offset }));
        }
        // A few kinds of event, often repeated, meet each other more than all kinds would.
        let kinds: Vec<_> = (0..dice.span(2..=8)).map(|_| dice.pick(KINDS)).collect();
        let mut time = 0;
        for _ in 0..dice.span(4..=16) {
            time = match dice.pick(&[0, 1, 1, 2, 2]) {
                0 => dice.span(0..=CALM),
                // Fires are on whole seconds, and races are within a few round trips of them.
                1 => {
                    dice.span(1..=CALM / SECOND - 1) * SECOND
                        + dice.span(-12..=6) * scenario.latency.max(1)
                }
                _ => time + dice.pick(&[1, 10, 100]) * dice.span(0..=20),
            }
            .min(CALM - 1);
            let kind = dice.pick(&kinds);
            scenario.add(kind, time, &mut dice);
            // A stale view does harm only if something changes behind its back.
            if matches!(kind, Kind::LateWatches | Kind::Ailment(_)) && dice.one_in(2) {
                let change = dice.pick(&[Kind::Count, Kind::Parameters, Kind::Cron, Kind::Join]);
                scenario.add(change, (time + dice.span(0..=200)).min(CALM - 1), &mut dice);
            }
        }
        scenario.steps.sort_by_key(|(time, _)| *time);
        scenario
    }

    pub fn job_called(&self, name: &str) -> usize {
        self.jobs.iter().position(|job| job.name == name).expect("there are no other jobs")
    }

    /// By now all that the faults left behind must have been dealt with.
    pub fn end(&self) -> Ms {
        CALM + self.session_timeout.max(LONGEST_RUN) + 5 * SECOND + SECOND / 2
    }

    fn add(&mut self, kind: Kind, time: Ms, dice: &mut Dice) {
        let timeout = self.session_timeout;
        let longest = dice.pick(&[timeout / 5, timeout, 2 * timeout, 2 * timeout]);
        let lasting = dice.span(longest / 4..=longest).min(CALM - time);
        let (victim, job) = (dice.0.usize(..12), dice.0.usize(..self.jobs.len()));
        let (item, loses_reply) = (dice.0.u32(..3), dice.one_in(6));
        let hit = |fault| Step::Hit { victim, fault };
        let suffer = |ailment| hit(Fault::Suffer(ailment, lasting));
        let operate = |order| Step::Operate { job, order, loses_reply };
        let edit = |key, value| operate(Order::Edit(key, value));
        let join = Step::Join { clock_offset: 0 };
        let replacement = (!dice.one_in(3)).then(|| join.clone());
        let (step, sequel) = match kind {
            Kind::Join => (join, None),
            Kind::Crash => (hit(Fault::Crash), replacement),
            Kind::Drain => (hit(Fault::Drain), replacement),
            Kind::Expire => (hit(Fault::Expire), None),
            Kind::Loss => {
                let losses = [Fault::LoseRequest, Fault::LoseReply, Fault::LoseCommitReply];
                (hit(dice.pick(&losses)), None)
            }
            Kind::Clock => {
                let reset = dice.one_in(2).then(|| hit(Fault::SetClock(0)));
                (hit(Fault::SetClock(dice.clock_offset())), reset)
            }
            Kind::Ailment(ailment) => (suffer(ailment), None),
            Kind::LateWatches => (suffer(Ailment::LateWatches(dice.span(20..=3 * SECOND))), None),
            Kind::Outage => (Step::Outage { lasting, wipes: dice.one_in(6) }, None),
            Kind::Count => (edit("shardingTotalCount", dice.count().to_string()), None),
            Kind::Parameters if dice.one_in(2) => (edit("jobParameter", format!("p{time}")), None),
            Kind::Parameters => (edit("shardingItemParameters", item_parameters(time)), None),
            Kind::Cron => (edit("cron", dice.cron()), None),
            Kind::Pause => {
                (edit("disabled", "true".into()), Some(edit("disabled", "false".into())))
            }
            Kind::Trigger => {
                (operate(Order::Trigger(dice.one_in(2).then(|| format!("t{time}")))), None)
            }
            Kind::Rerun => {
                let (back, only_that_shard) = (dice.0.usize(..12), dice.one_in(2));
                (operate(Order::Rerun { back, only_that_shard }), None)
            }
            Kind::Cancel => (operate(Order::Cancel(item)), None),
            Kind::DisableShard => {
                let switch = |enabled| operate(Order::EnableShard(item, enabled));
                (switch(false), Some(switch(true)))
            }
        };
        self.steps.push((time, step));
        self.steps.extend(sequel.map(|step| (time + lasting, step)));
    }
}

#[derive(Clone, Copy)]
enum Kind {
    Join,
    Crash,
    Drain,
    Expire,
    Loss,
    Clock,
    Ailment(Ailment),
    LateWatches,
    Outage,
    Count,
    Parameters,
    Cron,
    Pause,
    Trigger,
    Rerun,
    Cancel,
    DisableShard,
}

/// Those that leave an instance in the dark come twice, as most races need one of them.
const KINDS: &[Kind] = &[
    Kind::Join,
    Kind::Crash,
    Kind::Drain,
    Kind::Expire,
    Kind::Loss,
    Kind::Loss,
    Kind::Clock,
    Kind::Ailment(Ailment::Partition),
    Kind::Ailment(Ailment::Partition),
    Kind::Ailment(Ailment::SilentPartition),
    Kind::Ailment(Ailment::Freeze),
    Kind::Ailment(Ailment::BlockedHandlers),
    Kind::LateWatches,
    Kind::LateWatches,
    Kind::Outage,
    Kind::Count,
    Kind::Parameters,
    Kind::Cron,
    Kind::Pause,
    Kind::Trigger,
    Kind::Rerun,
    Kind::Cancel,
    Kind::DisableShard,
];
