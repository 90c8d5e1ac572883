//! What a [`Runtime`](super::Runtime) is made from.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr},
    sync::Arc,
    time::Duration,
};

use futures_util::{FutureExt, future::BoxFuture};
use tokio::{runtime::Handle, task::JoinHandle};

use crate::{
    clock::{Clock, SystemClock},
    event::Observer,
    job::{Job, OnceListener},
    ops::JobCheck,
    registry::Registry,
};

/// Kubernetes allows 30 seconds by default.
const DEFAULT_SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(25);

/// The settings of one instance.
#[non_exhaustive]
pub struct RuntimeOptions {
    /// Where instances meet.
    pub registry: Arc<dyn Registry>,
    /// The path under which jobs live. It may have several parts.
    pub namespace: String,
    /// The address that names this host in the registry. By default its first IPv4 address.
    pub address: Option<Ipv4Addr>,
    /// The process id and the random part of the instance id, to make a simulation repeatable.
    pub identity: Option<(u32, u32)>,
    /// The functions that jobs added at run time can name, with the settings they start from.
    pub functions: Vec<Job>,
    /// Refuses the settings of a job that is added through this instance's operations.
    pub check_added_job: Option<JobCheck>,
    /// The once-per-cluster listeners that jobs can name.
    pub once_listeners: Vec<OnceListener>,
    /// They receive every event.
    pub observers: Vec<Arc<dyn Observer>>,
    /// How long running shards get on shutdown. By default 25 seconds.
    pub shutdown_timeout: Duration,
    /// Whether an unreachable registry is waited for at start-up, instead of being an error.
    pub connect_in_background: bool,
    /// The wall clock.
    pub clock: Arc<dyn Clock>,
    /// Runs the handlers. By default, the tokio runtime that starts the instance.
    pub handlers: Option<Spawner>,
    /// Runs the coordination. By default a thread of its own, which handlers cannot block.
    pub coordinator: Option<Spawner>,
}

impl RuntimeOptions {
    /// The defaults.
    pub fn new(registry: Arc<dyn Registry>, namespace: impl Into<String>) -> Self {
        Self {
            registry,
            namespace: namespace.into(),
            address: None,
            identity: None,
            functions: Vec::new(),
            check_added_job: None,
            once_listeners: Vec::new(),
            observers: Vec::new(),
            shutdown_timeout: DEFAULT_SHUTDOWN_TIMEOUT,
            connect_in_background: false,
            clock: Arc::new(SystemClock),
            handlers: None,
            coordinator: None,
        }
    }
}

type SpawnFn = dyn Fn(BoxFuture<'static, ()>) -> JoinHandle<()> + Send + Sync;

/// Starts tasks. A test can wrap them, to freeze or crash an instance.
#[derive(Clone)]
pub struct Spawner(Arc<SpawnFn>);

impl Spawner {
    /// Starts tasks with this function.
    pub fn new(
        spawn: impl Fn(BoxFuture<'static, ()>) -> JoinHandle<()> + Send + Sync + 'static,
    ) -> Self {
        Self(Arc::new(spawn))
    }

    pub(crate) fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> JoinHandle<()> {
        (self.0)(task.boxed())
    }
}

impl From<Handle> for Spawner {
    fn from(runtime: Handle) -> Self {
        Self::new(move |task| runtime.spawn(task))
    }
}

impl fmt::Debug for Spawner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Spawner")
    }
}

pub(super) fn host_address() -> Ipv4Addr {
    let interfaces = if_addrs::get_if_addrs().unwrap_or_default();
    let usable = interfaces
        .iter()
        .filter(|interface| !interface.is_loopback() && !interface.is_link_local());
    name_of_host(&usable.map(if_addrs::Interface::ip).collect::<Vec<_>>())
}

/// Java's tree names hosts by IPv4 address. One with IPv6 alone gets a loopback address made from
/// that, so that disabling it does not disable every such host.
fn name_of_host(addresses: &[IpAddr]) -> Ipv4Addr {
    match addresses.iter().min_by_key(|address| address.is_ipv6()) {
        Some(IpAddr::V4(address)) => *address,
        Some(IpAddr::V6(address)) => {
            let folded = (0..128).step_by(24).fold(0, |bits, at| bits ^ (address.to_bits() >> at));
            Ipv4Addr::from_bits(0x7f00_0000 | folded as u32 & 0x00ff_ffff)
        }
        None => Ipv4Addr::LOCALHOST,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn hosts_get_names_of_their_own_with_any_kind_of_address() {
        let name = |addresses: &[&str]| {
            let addresses: Vec<_> = addresses.iter().map(|text| text.parse().unwrap()).collect();
            super::name_of_host(&addresses).to_string()
        };
        assert_eq!(name(&["2001:db8::1", "192.0.2.7", "192.0.2.8"]), "192.0.2.7");
        assert_eq!(name(&[]), "127.0.0.1");
        assert_ne!(name(&["2001:db8::1"]), name(&["2001:db8::2"]));
        assert!(name(&["2001:db8::1"]).starts_with("127."));
    }
}
