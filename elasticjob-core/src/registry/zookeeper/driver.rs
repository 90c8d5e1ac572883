//! The thread that keeps one session connected until it expires or is closed.

use std::{io, sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep, timeout},
};
use tokio_util::sync::CancellationToken;
use zookeeper_client as zk;

use super::{
    dial::{Dialer, Ticket},
    link::{Connection, Link},
    session::ZooKeeperSession,
};
use crate::registry::{ConnectError, Events};

const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// How long closing may take before the session is left to expire.
const CLOSE_PATIENCE: Duration = Duration::from_secs(5);
const CLOSE_PATIENCE_CUT_OFF: Duration = Duration::from_secs(1);

type Opened = Result<(ZooKeeperSession, Events), ConnectError>;

/// Opens a session on a new thread.
pub(super) async fn start(dialer: Dialer) -> Opened {
    let cannot_run =
        |cause: String| ConnectError::Unusable(format!("cannot run the ZooKeeper client: {cause}"));
    let (opened, outcome) = oneshot::channel();
    std::thread::Builder::new()
        .name("elasticjob-zookeeper".into())
        .spawn(move || run(dialer, opened))
        .map_err(|error| cannot_run(error.to_string()))?;
    outcome.await.map_err(|_| cannot_run("its thread ended".into()))?
}

fn run(mut dialer: Dialer, mut opened: oneshot::Sender<Opened>) {
    let first = on_own_runtime(async {
        let client = tokio::select! {
            client = dialer.open() => client,
            () = opened.closed() => return None,
        };
        let (mut driver, connection) = Driver::hand_over(dialer, client, opened)?;
        let next = driver.serve(&connection).await;
        Some((driver, next))
    });
    let Ok(Some((mut driver, mut next))) = first else { return };
    while next == Next::Reconnect {
        next = on_own_runtime(driver.reconnect()).unwrap_or_else(|error| {
            tracing::warn!(%error, "cannot reconnect to ZooKeeper yet");
            std::thread::sleep(LONGEST_PAUSE);
            if driver.closing.is_cancelled() { Next::End } else { Next::Reconnect }
        });
    }
    if let Next::Close { patience } = next {
        let closing = driver.dialer.close(&driver.ticket);
        let _ = on_own_runtime(async { timeout(patience, closing).await });
    }
}

/// Runs one connection's life. Ending its runtime is the only way to stop the client's own task,
/// which would otherwise reconnect and take the session from its successor.
fn on_own_runtime<T>(life: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = runtime.block_on(life);
    runtime.shutdown_background();
    Ok(outcome)
}

#[derive(PartialEq)]
enum Next {
    Reconnect,
    Close { patience: Duration },
    End,
}

struct Driver {
    dialer: Dialer,
    ticket: Ticket,
    link: Arc<Link>,
    closing: CancellationToken,
    ended: CancellationToken,
    /// Attempts to resume that have failed in a row.
    failures: usize,
    /// When to log why the outage lasts. Unset once that is done.
    explain_at: Option<Instant>,
}

impl Driver {
    /// Gives the caller its session, or the reason why there is none.
    fn hand_over(
        dialer: Dialer,
        client: Result<zk::Client, ConnectError>,
        opened: oneshot::Sender<Opened>,
    ) -> Option<(Self, Arc<Connection>)> {
        let client = match client {
            Ok(client) => client,
            Err(error) => {
                let _ = opened.send(Err(error));
                return None;
            }
        };
        let ticket =
            Ticket { session: client.session().clone(), timeout: client.session_timeout() };
        let connection = Connection::new(client);
        let (sender, events) = mpsc::unbounded_channel();
        let link = Arc::new(Link::new(connection.clone(), sender));
        let (closing, ended) = (CancellationToken::new(), CancellationToken::new());
        let session = ZooKeeperSession {
            id: ticket.session.id().0,
            timeout: ticket.timeout,
            acls: dialer.acls(),
            chroot_bytes: dialer.chroot.len(),
            link: link.clone(),
            closing: closing.clone(),
            ended: ended.clone(),
        };
        // If the caller has given up, the session is dropped here, which closes it.
        let _ = opened.send(Ok((session, events)));
        Some((
            Self { dialer, ticket, link, closing, ended, failures: 0, explain_at: None },
            connection,
        ))
    }

    async fn serve(&mut self, connection: &Connection) -> Next {
        tokio::select! {
            () = self.closing.cancelled() => Next::Close { patience: CLOSE_PATIENCE },
            never = self.link.forward_events(connection) => match never {},
            () = connection.broken() => {
                self.link.disconnected();
                self.explain_at = Some(Instant::now() + self.ticket.timeout);
                Next::Reconnect
            }
        }
    }

    /// Makes one attempt, and serves the connection if it succeeds.
    async fn reconnect(&mut self) -> Next {
        self.dialer.move_on();
        let closing = self.closing.clone();
        let resumed = tokio::select! {
            () = closing.cancelled() => return Next::Close { patience: CLOSE_PATIENCE_CUT_OFF },
            resumed = self.resume() => resumed,
        };
        match resumed {
            Ok(connection) => {
                self.failures = 0;
                self.link.reconnected(connection.clone());
                self.serve(&connection).await
            }
            // Only a server can tell: sessions outlive an outage of any length.
            Err(zk::Error::SessionExpired) => Next::End,
            Err(error) => {
                tracing::debug!(server = %self.dialer.server(), %error, "cannot resume the session");
                self.failures += 1;
                if self.explain_at.take_if(|at| *at <= Instant::now()).is_some() {
                    let cause = self.dialer.diagnose().await;
                    tracing::warn!("still reconnecting: {cause}");
                }
                Next::Reconnect
            }
        }
    }

    async fn resume(&mut self) -> Result<Arc<Connection>, zk::Error> {
        if self.failures > 0 {
            sleep(self.pause()).await;
        }
        let connection = Connection::new(self.dialer.resume(&self.ticket).await?);
        let ready = async {
            self.link.restore_watches(&connection).await.ok()?;
            connection.client.sync("/").await.ok()
        };
        // Racing the two keeps the client's own reconnect from standing in for this connection.
        let ready = tokio::select! {
            biased;
            () = connection.broken() => None,
            ready = ready => ready,
        };
        ready.map(|()| connection).ok_or(zk::Error::ConnectionLoss)
    }

    /// Doubles with each round over the servers, up to a small share of the session timeout.
    fn pause(&self) -> Duration {
        let rounds = (self.failures / self.dialer.server_count()).min(10) as u32;
        let pause =
            (FIRST_PAUSE * 2u32.pow(rounds)).min(LONGEST_PAUSE).min(self.ticket.timeout / 16);
        pause.mul_f64(0.5 + fastrand::f64() / 2.0)
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        self.link.ended();
        self.ended.cancel();
    }
}
