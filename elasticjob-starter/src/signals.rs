//! The signals that ask a process to stop.

use std::{io, process, time::Duration};

use tokio::sync::mpsc;

use crate::background;

/// The most that a second signal leaves for handing shards over, which spares peers a session
/// timeout. It exceeds the runtime's own second for that, since the session must then be closed.
const HANDOVER_TIME: Duration = Duration::from_secs(3);
/// What shells report for an interrupted command.
pub(crate) const INTERRUPTED: i32 = 130;

/// Reports Ctrl-C and SIGTERM from now on, and ends the process soon after a second one.
///
/// It listens on a thread of its own, since handlers may block the application's runtime.
pub(crate) fn listen() -> io::Result<mpsc::UnboundedReceiver<()>> {
    let (sender, receiver) = mpsc::unbounded_channel();
    let (started, start) = std::sync::mpsc::channel();
    background::spawn("elasticjob-signals", async move {
        let (mut interrupt, mut terminate) = match streams() {
            Ok(streams) => streams,
            Err(error) => return drop(started.send(Err(error))),
        };
        _ = started.send(Ok(()));
        for _ in 0..2 {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
                () = sender.closed() => return,
            }
            _ = sender.send(());
        }
        tokio::time::sleep(HANDOVER_TIME).await;
        process::exit(INTERRUPTED)
    })?;
    start.recv().map_err(io::Error::other)?.map(|()| receiver)
}

#[cfg(unix)]
fn streams() -> io::Result<(tokio::signal::unix::Signal, tokio::signal::unix::Signal)> {
    use tokio::signal::unix::{SignalKind, signal};
    Ok((signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?))
}

#[cfg(windows)]
fn streams() -> io::Result<(tokio::signal::windows::CtrlC, tokio::signal::windows::CtrlShutdown)> {
    use tokio::signal::windows::{ctrl_c, ctrl_shutdown};
    Ok((ctrl_c()?, ctrl_shutdown()?))
}
