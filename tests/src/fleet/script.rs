//! The handler of the test worker. Its job parameter says what it does.

use std::{str::FromStr, time::Duration};

use anyhow::{Context, bail};
use chrono::Utc;
use elasticjob_core::job::ShardingContext;

use super::journal::{Checkpoint, Ending, Fact, Journal, RunId};

#[derive(Clone, Copy, Default)]
struct Script {
    steps: u32,
    step: Duration,
    only: Option<u32>,
    is_gated: bool,
    saves_each_step: bool,
    saves_on_cancel: bool,
    is_deaf: bool,
    hogs: bool,
    is_blocking: bool,
}

impl FromStr for Script {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        let mut script = Self { step: Duration::from_millis(100), ..Self::default() };
        for word in text.split_whitespace() {
            match word.split_once('=').unwrap_or((word, "")) {
                ("steps", count) => script.steps = count.parse()?,
                ("step", length) => script.step = humantime::parse_duration(length)?,
                ("only", item) => script.only = Some(item.parse()?),
                ("gated", "") => script.is_gated = true,
                ("checkpoint", "each") => script.saves_each_step = true,
                ("checkpoint", "cancel") => script.saves_on_cancel = true,
                ("deaf", "") => script.is_deaf = true,
                ("hog", "") => script.hogs = true,
                ("blocking", "") => script.is_blocking = true,
                ("note", _) => {}
                _ => bail!("unknown word {word:?}"),
            }
        }
        Ok(script)
    }
}

/// Follows the job parameter, and journals it. With an empty one, the run ends at once.
///
/// | Word | The run |
/// |---|---|
/// | `steps=30`, `step=200ms` | Takes this many steps, of this length (100 ms by default) |
/// | `gated` | Takes more steps until [`Fleet::open_gate`](super::Fleet::open_gate) |
/// | `only=2` | Ends at once on every other shard |
/// | `checkpoint=each`, `checkpoint=cancel` | Saves after each step, or when cancelled |
/// | `deaf` | Never looks for a cancellation |
/// | `hog` | Blocks its thread of the async runtime during each step |
/// | `blocking` | Runs on the blocking pool, where it cannot be dropped |
/// | `note=anything` | Is the same |
pub async fn follow_script(context: ShardingContext, journal: Journal) -> anyhow::Result<()> {
    let script: Script = context.job_parameter().parse().context("the script is invalid")?;
    let applies = script.only.is_none_or(|item| item == context.sharding_item());
    let script = if applies { script } else { Script::default() };
    let performance = Performance::begin(context.clone(), journal, script)?.carry_on();
    if script.is_blocking {
        let runtime = tokio::runtime::Handle::current();
        return context.run_blocking(move || runtime.block_on(performance)).await;
    }
    performance.await
}

/// Journals its end when it is dropped, however that comes about.
struct Performance {
    context: ShardingContext,
    journal: Journal,
    script: Script,
    run: RunId,
    position: u32,
    how: Ending,
}

impl Performance {
    fn begin(context: ShardingContext, journal: Journal, script: Script) -> anyhow::Result<Self> {
        let position = context.checkpoint()?.unwrap_or(0);
        let run = RunId {
            job: context.job_name().to_owned(),
            fire: context.fire_id(),
            item: context.sharding_item(),
            attempt: context.attempt(),
        };
        journal.write(Fact::Start {
            run: run.clone(),
            total: context.sharding_total_count(),
            token: context.fencing_token(),
            source: context.info().source.as_str().to_owned(),
            parameter: context.job_parameter().to_owned(),
            from: position,
        });
        Ok(Self { context, journal, script, run, position, how: Ending::Dropped })
    }

    async fn carry_on(mut self) -> anyhow::Result<()> {
        self.how = self.take_steps().await;
        Ok(())
    }

    async fn take_steps(&mut self) -> Ending {
        let script = self.script;
        while self.position < script.steps || script.is_gated && !self.journal.gate().exists() {
            if script.hogs {
                std::thread::sleep(script.step);
            } else {
                tokio::select! {
                    () = tokio::time::sleep(script.step) => {}
                    () = self.context.cancelled(), if !script.is_deaf => {}
                }
            }
            if !script.is_deaf && self.context.is_cancelled() {
                if script.saves_on_cancel {
                    self.save().await;
                }
                return Ending::Cancelled;
            }
            self.position += 1;
            if script.saves_each_step && !self.save().await {
                return Ending::Cancelled;
            }
        }
        Ending::Done
    }

    async fn save(&self) -> bool {
        let (asked, position) = (Utc::now(), self.position);
        let saved = self.context.save_checkpoint(&position).await.is_ok();
        let checkpoint = Checkpoint { asked, position, saved };
        self.journal.write(Fact::Checkpoint { run: self.run.clone(), checkpoint });
        saved
    }
}

impl Drop for Performance {
    fn drop(&mut self) {
        let (run, how, position) = (self.run.clone(), self.how, self.position);
        self.journal.write(Fact::End { run, how, position });
    }
}
