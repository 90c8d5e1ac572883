//! What the jobs of one instance share, and the task that starts and stops them.

use std::{
    collections::BTreeMap,
    pin::{Pin, pin},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use tracing::{error, info, warn};

use super::{
    Drained, RuntimeOptions, Spawner, StartError, added,
    inbox::{Deadline, Inbox, Mail},
    job_loop::JobLoop,
    link::Link,
    options::host_address,
    time,
};
use crate::{
    clock::Clock,
    event::{Event, Observer},
    job::{Job, OnceListener},
    registry::Registry,
    schedule::Zone,
    settings::loose,
    tree::{commit::read_children, identity, paths::namespace_path},
};

pub(super) type Jobs = Vec<Box<JobLoop>>;

pub(super) struct Instance {
    pub(super) id: Arc<str>,
    pub(super) namespace: String,
    pub(super) host_zone: Zone,
    pub(super) registry: Arc<dyn Registry>,
    pub(super) clock: Arc<dyn Clock>,
    pub(super) coordinator: Spawner,
    pub(super) handlers: Spawner,
    pub(super) functions: Vec<Job>,
    pub(super) once_listeners: Vec<OnceListener>,
    pub(super) once_names: Arc<[String]>,
    pub(super) shutdown_timeout: Duration,
    pub(super) connect_in_background: bool,
    observers: Vec<Arc<dyn Observer>>,

    /// How many steps of the start-up are left, or why it failed.
    pub(super) startup: watch::Sender<Result<usize, StartError>>,
    /// The task that waits for jobs to be added.
    pub(super) discovery: Inbox,
    pub(super) abandoned: AtomicUsize,
    /// Both clocks, as of the wall clock's last step.
    pub(super) clock_reading: Mutex<Option<(tokio::time::Instant, i64)>>,
    /// How many jobs have nothing left to do but leave, and no connection to do it on.
    pub(super) waiting_to_leave: watch::Sender<usize>,
    /// Ends every task that outlasts the shutdown's deadline.
    halt: CancellationToken,
    jobs: Mutex<BTreeMap<String, Arc<Inbox>>>,
    links: Mutex<Vec<Arc<Link>>>,
    job_loops: TaskTracker,
    deadline: watch::Sender<Option<Deadline>>,
    connected: AtomicBool,
}

impl Instance {
    pub(super) fn new(options: RuntimeOptions, coordinator: Spawner, handlers: Spawner) -> Self {
        let (process, random) =
            options.identity.unwrap_or_else(|| (std::process::id(), fastrand::u32(..)));
        let address = options.address.unwrap_or_else(host_address);
        Self {
            id: identity::instance_id(address, process, random).into(),
            namespace: namespace_path(&options.namespace),
            host_zone: Zone::host(),
            registry: options.registry,
            clock: options.clock,
            coordinator,
            handlers,
            functions: options.functions,
            once_names: options.once_listeners.iter().map(|once| once.name.clone()).collect(),
            once_listeners: options.once_listeners,
            shutdown_timeout: options.shutdown_timeout,
            connect_in_background: options.connect_in_background,
            observers: options.observers,
            startup: watch::Sender::new(Ok(1)),
            discovery: Inbox::default(),
            abandoned: AtomicUsize::new(0),
            clock_reading: Mutex::default(),
            waiting_to_leave: watch::Sender::new(0),
            halt: CancellationToken::new(),
            jobs: Mutex::default(),
            links: Mutex::default(),
            job_loops: TaskTracker::new(),
            deadline: watch::Sender::new(None),
            connected: AtomicBool::new(false),
        }
    }

    /// Runs the instance until it has left.
    pub(super) async fn serve(self: Arc<Self>, jobs: Jobs) {
        let (first_link, _) = self.link_with_room(0);
        let mut deadline = self.deadline.subscribe();
        tokio::select! {
            biased;
            _ = deadline.wait_for(Option::is_some) => {}
            _ = async { tokio::join!(self.start(&first_link, jobs), time::watch_for_steps(&self)) } => {}
        }
        let mut waiting_to_leave = self.waiting_to_leave.subscribe();
        loop {
            let Some(current) = *deadline.borrow_and_update() else { break };
            self.jobs.lock().values().for_each(|job| job.stop(current));
            tokio::select! {
                biased;
                // The end of the session removes the nodes of jobs that could not leave.
                _ = waiting_to_leave.wait_for(|jobs| *jobs >= self.jobs.lock().len()) => break,
                () = tokio::time::sleep_until(current.leave) => break,
                _ = deadline.changed() => {}
            }
        }
        self.halt.cancel();
        self.job_loops.close();
        self.job_loops.wait().await;
        let links = std::mem::take(&mut *self.links.lock());
        join_all(links.iter().map(|link| link.close())).await;
        if self.startup.borrow().is_ok() {
            info!(instance = %self.id, "the instance has left");
        }
    }

    async fn start(self: &Arc<Self>, link: &Link, jobs: Jobs) {
        let mut stored = loop {
            if let Some(connection) = link.connection()
                && let Ok(names) = read_children(&connection.session, self.namespace.clone()).await
            {
                break names;
            }
            self.discovery.wait(None).await;
        };
        warn_of_near_names(&stored, &jobs);
        self.startup.send_modify(|startup| _ = startup.as_mut().map(|left| *left += jobs.len()));
        stored.sort_unstable();
        for mut job in jobs {
            if stored.binary_search_by(|name| name.as_str().cmp(job.tree().name())).is_err() {
                job.begin_founding();
            }
            self.start_job(job);
        }
        drop(stored);
        self.report_start(Ok(()));
        added::discover(self, link).await;
    }

    pub(super) fn start_job(self: &Arc<Self>, mut job: Box<JobLoop>) {
        let (link, room) = self.link_with_room(job.tree().ephemeral_bytes(&self.id));
        let name = job.tree().name().to_owned();
        self.jobs.lock().insert(name.clone(), Arc::clone(&job.inbox));
        let instance = Arc::clone(self);
        let task = async move {
            instance.until_halted(pin!(job.run(&link))).await;
            job.finish();
            drop((job, room));
            instance.jobs.lock().remove(&name);
            instance.waiting_to_leave.send_modify(|_| {});
            // The name may have been taken by a new job meanwhile.
            instance.discovery.post(Mail::Changed(instance.namespace.clone()));
        };
        self.coordinator.spawn(self.job_loops.track_future(task));
    }

    /// Checks for the halt first, or a task would take the closing of its session for an expiry.
    async fn until_halted(&self, task: Pin<&mut impl Future<Output = ()>>) {
        tokio::select! {
            biased;
            () = self.halt.cancelled() => {}
            () = task => {}
        }
    }

    pub(super) fn runs_job(&self, name: &str) -> bool {
        self.jobs.lock().contains_key(name)
    }

    pub(super) fn post(&self, job: &str, mail: Mail) {
        if let Some(inbox) = self.jobs.lock().get(job) {
            inbox.post(mail);
        }
    }

    pub(super) fn wake_all(&self) {
        self.jobs.lock().values().for_each(|job| job.wake());
        self.discovery.wake();
    }

    /// A session with room for a job's ephemeral nodes. Most processes need only one.
    fn link_with_room(self: &Arc<Self>, bytes: usize) -> (Arc<Link>, Option<OwnedSemaphorePermit>) {
        let mut links = self.links.lock();
        let found = links
            .iter()
            .find_map(|link| Some((Arc::clone(link), Some(link.reserve_for_job(bytes)?))));
        found.unwrap_or_else(|| {
            let link = Arc::new(Link::default());
            let (instance, task_link) = (Arc::clone(self), Arc::clone(&link));
            self.coordinator.spawn(async move {
                instance.until_halted(pin!(task_link.maintain(&instance))).await;
            });
            links.push(Arc::clone(&link));
            let room = link.reserve_for_job(bytes);
            (link, room)
        })
    }

    pub(super) fn is_connected(&self) -> bool {
        self.connected.load(Ordering::Relaxed) && !self.halt.is_cancelled()
    }

    pub(super) fn connection_changed(&self) {
        let connected = self.links.lock().iter().all(|link| link.connection().is_some());
        if self.connected.swap(connected, Ordering::Relaxed) != connected {
            self.emit(&Event::Connection { connected });
        }
        self.wake_all();
    }

    pub(super) fn is_starting(&self) -> bool {
        self.startup.borrow().as_ref().is_ok_and(|left| *left > 0)
    }

    /// Accounts for one step of the start-up.
    pub(super) fn report_start(&self, result: Result<(), StartError>) {
        match &result {
            // No one may be waiting to hear of it.
            Err(error) if self.connect_in_background => error!("{error}"),
            Err(_) => self.stop(Deadline::after(self.shutdown_timeout)),
            Ok(()) => {}
        }
        self.startup.send_if_modified(|startup| {
            let Ok(left) = *startup else { return false };
            *startup = result.map(|()| left.saturating_sub(1));
            !matches!(startup, Ok(1..))
        });
    }

    pub(super) fn stop(&self, deadline: Deadline) {
        self.deadline.send_modify(|current| *current = Some(deadline.or_earlier(*current)));
    }

    pub(super) fn is_stopping(&self) -> bool {
        self.deadline.borrow().is_some()
    }

    pub(super) fn drained(&self) -> Drained {
        Drained { abandoned: self.abandoned.load(Ordering::Relaxed) }
    }

    pub(super) fn emit(&self, event: &Event) {
        for observer in &self.observers {
            // An observer's bug must not end the job's loop. The panic hook has reported it.
            _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| observer.observe(event)));
        }
    }
}

/// A job's name is its identity, so a new one that is nearly a stored one is likely a slip.
fn warn_of_near_names(stored: &[String], jobs: &Jobs) {
    let mut by_loose_name = BTreeMap::<_, Vec<_>>::new();
    for name in stored {
        by_loose_name.entry(loose(name)).or_default().push(name.as_str());
    }
    for name in jobs.iter().map(|job| job.tree().name()) {
        if let Some(near) = by_loose_name.get(&loose(name)).filter(|near| !near.contains(&name)) {
            warn!(
                "registering {name} as a new job, though the registry has {}: if they are one \
                 job, give it that name, or both will run",
                near[0]
            );
        }
    }
}
