//! One attempt: calls the handler, cancels and drops it when it must, and judges how it ended.

use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use futures_util::FutureExt;
use tokio::{
    sync::oneshot,
    task::JoinHandle,
    time::{Instant, sleep_until},
};
use tracing::{Instrument, Span, debug, error, info, info_span, warn};

use super::{
    inbox::{Deadline, Inbox, Mail},
    instance::Instance,
    lease::Hold,
    link::Connection,
    time::RegistryTime,
};
use crate::{
    decide::me::{Attempt, Ending},
    event::Event,
    fire::Status,
    job::{
        Handler, RunInfo, RunSource, ShardingContext,
        control::{Cause, Control},
        describe_error, describe_panic,
    },
    tree::{paths::Slot, record::Run},
};

/// How long a handler has to return after a timeout, an operator's cancel or a lost claim.
const GRACE: Duration = Duration::from_secs(2);
/// At a shutdown, code that still runs this long after it was dropped blocks, and is given up on.
const UNWINDING: Duration = Duration::from_millis(250);

pub(super) struct Launch {
    pub(super) instance: Arc<Instance>,
    pub(super) inbox: Arc<Inbox>,
    pub(super) slot: Slot,
    pub(super) info: Arc<RunInfo>,
    pub(super) handler: Handler,
}

impl Launch {
    pub(super) fn start(self, claim: &Run, connection: &Connection) -> Arc<Control> {
        let Connection { lease, time, .. } = connection;
        let Self { instance, inbox, slot, info, handler } = self;
        let (mailbox, fencing_token) = (Arc::clone(&inbox), info.fencing_token);
        let sink = move |json, stored| {
            mailbox.post(Mail::Checkpoint { slot, fencing_token, json, stored })
        };
        let control = Control::new(claim.checkpoint.clone(), Box::new(sink));
        let span = info_span!(
            parent: None,
            "run",
            job = %info.job.name,
            shard = info.item,
            fire_time = ?info.fire.time(),
            attempt = info.attempt
        );
        let (entered, entry) = oneshot::channel();
        let (returned, result) = oneshot::channel();
        let call = {
            let (instance, lease) = (Arc::clone(&instance), Arc::clone(lease));
            let (info, control) = (Arc::clone(&info), Arc::clone(&control));
            let inbox = Arc::clone(&inbox);
            async move {
                // The runtime may have been blocked, or the process frozen, since the claim.
                if !lease.is_valid() {
                    control.cancel(Cause::Disconnected);
                }
                if inbox.deadline().is_some_and(|deadline| deadline.cancel <= Instant::now()) {
                    control.cancel(Cause::Shutdown);
                }
                if control.token.is_cancelled() {
                    return;
                }
                _ = entered.send(Instant::now());
                announce(&instance, slot, &info);
                let call = async { handler.call(ShardingContext::new(info, control)).await };
                _ = returned.send(match AssertUnwindSafe(call).catch_unwind().await {
                    Ok(result) => result.map_err(|error| describe_error(&error)),
                    Err(panic) => Err(describe_panic(&*panic)),
                });
            }
        };
        let task =
            instance.handlers.spawn(control.activity.track_future(call).instrument(span.clone()));
        control.activity.close();
        let supervisor = Supervisor {
            instance: Arc::clone(&instance),
            inbox,
            slot,
            info,
            control: Arc::clone(&control),
            lease: lease.hold(),
            time: Arc::clone(time),
            task,
            failures: claim.failures,
            span,
        };
        instance.coordinator.spawn(supervisor.run(entry, result));
        control
    }
}

fn announce(instance: &Instance, slot: Slot, run: &Arc<RunInfo>) {
    match run.source {
        RunSource::Failover => info!("taking over an interrupted run"),
        source => debug!(source = source.as_str(), "run started"),
    }
    if slot.shard().is_some() {
        instance.emit(&Event::RunStarted { run: Arc::clone(run), at: instance.clock.now() });
    }
}

/// Lives on the coordination thread, where a blocked handler cannot delay its timers.
struct Supervisor {
    instance: Arc<Instance>,
    inbox: Arc<Inbox>,
    slot: Slot,
    info: Arc<RunInfo>,
    control: Arc<Control>,
    lease: Hold,
    time: Arc<RegistryTime>,
    task: JoinHandle<()>,
    failures: u32,
    span: Span,
}

impl Supervisor {
    async fn run(
        self,
        mut entry: oneshot::Receiver<Instant>,
        mut result: oneshot::Receiver<Result<(), String>>,
    ) {
        self.wait_until_stopped().await;
        self.control.closed.cancel();
        let attempt = match entry.try_recv() {
            Ok(entered) => {
                let ending = self.judge(result.try_recv().ok());
                self.span.in_scope(|| self.report(&ending, entered.elapsed()));
                Attempt::Ended(ending)
            }
            Err(_) => {
                if self.control.cause().is_none() && !self.instance.is_stopping() {
                    error!(
                        "the tokio runtime that runs the handlers is gone, so the instance leaves"
                    );
                    self.instance.stop(Deadline::after(Duration::ZERO));
                }
                Attempt::NotStarted
            }
        };
        self.inbox.post(Mail::Ended(self.slot, attempt));
    }

    /// Never awaits the registry, so that silence cannot hold up a cancellation.
    async fn wait_until_stopped(&self) {
        let (control, lease) = (&*self.control, &*self.lease.0);
        let timeout = self.info.job.timeout.map(|timeout| Instant::now() + timeout);
        let mut closed_at = None;
        loop {
            let deadline_moved = self.inbox.deadline_moved.notified();
            let (now, deadline) = (Instant::now(), self.inbox.deadline());
            let (is_expired, is_closed) =
                (lease.expired.is_cancelled(), control.closed.is_cancelled());
            if is_closed {
                closed_at.get_or_insert(now);
            }
            let expiry = is_expired.then_some(now);
            let cancellations = [
                (expiry.or(Some(lease.lapses())), Cause::Disconnected),
                (timeout, Cause::Timeout),
                (deadline.map(|deadline| deadline.cancel), Cause::Shutdown),
            ];
            let drops = [
                expiry.or(Some(lease.ends())),
                timeout.map(|timeout| timeout + GRACE),
                closed_at.map(|closed| closed + GRACE),
                deadline.map(|deadline| deadline.drop),
            ];
            let has_come = |time: &Option<Instant>| time.is_some_and(|time| time <= now);
            if control.activity.is_empty() {
                return;
            }
            if let Some((_, cause)) = cancellations.iter().find(|(time, _)| has_come(time)) {
                control.cancel(*cause);
            }
            if drops.iter().any(has_come) {
                control.closed.cancel();
                self.task.abort();
            }
            let release =
                deadline.map(|deadline| deadline.drop.max(closed_at.unwrap_or(now)) + UNWINDING);
            if has_come(&release) {
                self.instance.abandoned.fetch_add(1, Ordering::Relaxed);
                return;
            }
            let times = cancellations.iter().map(|(time, _)| *time).chain(drops).chain([release]);
            let next = times.flatten().filter(|time| *time > now).min();
            tokio::select! {
                biased;
                () = control.activity.wait() => return,
                () = lease.expired.cancelled(), if !is_expired => {}
                () = control.closed.cancelled(), if !is_closed => {}
                () = deadline_moved => {}
                () = sleep_until(next.unwrap_or(now)), if next.is_some() => {}
            }
        }
    }

    /// `result` is `None` if the handler was dropped.
    fn judge(&self, result: Option<Result<(), String>>) -> Ending {
        let cause = self.control.cause();
        let (status, message) = match (self.control.cut_short(), result) {
            (None, Some(Ok(()))) => (Status::Succeeded, None),
            (None, Some(Err(message))) => (Status::Failed, Some(message)),
            (Some(cause), _) if cause.fails_the_run() => (Status::Failed, Some(cause.to_string())),
            _ => (Status::Interrupted, Some(cause.unwrap_or(Cause::Shutdown).to_string())),
        };
        let (job, is_listener) = (&self.info.job, self.slot.shard().is_none());
        let again = match status {
            Status::Failed => {
                !is_listener && cause != Some(Cause::Operator) && self.failures < job.retries
            }
            Status::Interrupted => is_listener || job.failover,
            Status::Succeeded | Status::Skipped => false,
        };
        // Later decisions go by this time, so it is not the host's clock, which may be far ahead.
        let at = self.time.read().now;
        Ending { status, message, at, again }
    }

    fn report(&self, ending: &Ending, duration: Duration) {
        let Ending { status, again, .. } = *ending;
        let (job, reason) = (&self.info.job, ending.message.as_deref().unwrap_or_default());
        if self.slot.shard().is_none() {
            if status == Status::Failed {
                let message = format!("a once-per-fire listener failed: {reason}");
                error!("{message}");
                self.instance.emit(&Event::Problem { job: Arc::clone(job), message });
            }
            return;
        }
        let is_ignored =
            job.error_handler.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("IGNORE"));
        match (status, again) {
            (Status::Failed, _) if is_ignored => debug!("run failed: {reason}"),
            (Status::Failed, true) => warn!("attempt failed, and will be retried: {reason}"),
            (Status::Failed, false) => error!("run failed: {reason}"),
            (Status::Interrupted, true) => warn!("run interrupted, and will restart: {reason}"),
            (Status::Interrupted, false) => warn!("run interrupted, and failover is off: {reason}"),
            _ => debug!(?duration, "run succeeded"),
        }
        let (run, message) = (Arc::clone(&self.info), ending.message.clone());
        let at = self.instance.clock.now();
        self.instance.emit(&Event::RunEnded { run, at, duration, status, message, again });
    }
}
