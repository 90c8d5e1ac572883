//! The thread that empties the buffer into the database.

use std::{convert::Infallible, io, sync::Arc, time::Duration};

use elasticjob_core::{event::Event, runtime::RuntimeOptions};
use tokio::{
    sync::{mpsc, oneshot},
    time::{Instant, sleep, timeout_at},
};
use tracing::{info, warn};

use super::{
    Buffer, Settings,
    buffer::LOG_INTERVAL,
    record::Record,
    schema::Schema,
    sql::{Access, Connection, DbError, within},
    writes::Tables,
};
use crate::background;

const BATCH_SIZE: usize = 200;
/// How long a batch waits to fill.
const LINGER: Duration = Duration::from_millis(100);
const UPKEEP_INTERVAL: Duration = Duration::from_secs(30);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);
/// Indexing a large table that Java filled takes a while.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(3600);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Well within a flush, so that a database which is back by then gets its chance.
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
const FLUSH_POLL: Duration = Duration::from_millis(10);
const SHORTEST_FLUSH: Duration = Duration::from_millis(250);
const LONGEST_FLUSH: Duration = Duration::from_secs(5);

/// Writes an instance's events. If it is dropped, it goes on until the instance has ended.
pub(crate) struct Writer {
    pub buffer: Arc<Buffer>,
    stop: mpsc::Sender<Duration>,
    ended: oneshot::Receiver<()>,
}

impl Writer {
    pub fn start(settings: Arc<Settings>, options: &mut RuntimeOptions) -> io::Result<Self> {
        let buffer = Arc::new(Buffer::new(settings, Arc::clone(&options.clock)));
        let (stop, stopped) = mpsc::channel(1);
        let task = Task {
            buffer: Arc::clone(&buffer),
            namespace: options.namespace.clone(),
            link: None,
            pause: FIRST_PAUSE,
            complained_at: None,
        };
        let ended = background::spawn("elasticjob-history", task.run(stopped))?;
        let (fed, keeps_open) = (Arc::clone(&buffer), stop.clone());
        options.observers.push(Arc::new(move |event: &Event| {
            let _ = &keeps_open;
            fed.observe(event);
        }));
        Ok(Self { buffer, stop, ended })
    }

    /// Writes what is left. `hurry` shortens the time that a slow database gets for it.
    pub async fn flush(self, hurry: Option<Duration>) {
        let limit = hurry.unwrap_or(LONGEST_FLUSH).clamp(SHORTEST_FLUSH, LONGEST_FLUSH);
        _ = self.stop.send(limit).await;
        _ = self.ended.await;
    }
}

struct Task {
    buffer: Arc<Buffer>,
    namespace: String,
    /// Taken out while it is in use, so that an error or a cancellation drops it.
    link: Option<Link>,
    pause: Duration,
    complained_at: Option<Instant>,
}

struct Link {
    db: Box<dyn Connection>,
    tables: Tables,
}

impl Task {
    async fn run(mut self, mut stopped: mpsc::Receiver<Duration>) {
        let buffer = Arc::clone(&self.buffer);
        let flushed = async {
            let limit = stopped.recv().await.unwrap_or(LONGEST_FLUSH);
            let deadline = Instant::now() + limit;
            buffer.end_running();
            while buffer.progress().pending > 0 && Instant::now() < deadline {
                sleep(FLUSH_POLL).await;
            }
        };
        tokio::select! {
            () = flushed => {}
            never = self.keep_writing() => match never {},
        }
        self.buffer.drop_pending();
        self.buffer.log_drops("the database did not take them before the shutdown");
    }

    async fn keep_writing(&mut self) -> Infallible {
        let mut upkeep_at = Instant::now();
        let mut is_untidy = false;
        loop {
            if Instant::now() >= upkeep_at {
                upkeep_at = Instant::now() + UPKEEP_INTERVAL;
                is_untidy = true;
                self.buffer.vouch_for_running();
                self.buffer.log_drops("its buffer was full");
            }
            is_untidy = self.round(is_untidy).await;
            let pending = self.buffer.progress().pending;
            if pending == 0 && !is_untidy {
                _ = timeout_at(upkeep_at, self.buffer.arrivals.notified()).await;
            }
            if pending < BATCH_SIZE {
                sleep(LINGER).await;
            }
        }
    }

    /// Writes one batch and tidies a little. Returns whether there is more to tidy.
    async fn round(&mut self, tidies: bool) -> bool {
        let result = self.try_round(tidies).await;
        self.buffer.note_whether_up(result.is_ok());
        let database = &self.buffer.settings.database.location;
        match result {
            Ok(is_untidy) => {
                if self.complained_at.take().is_some() {
                    info!(%database, "the history is being written again");
                }
                self.pause = FIRST_PAUSE;
                is_untidy
            }
            Err(error) => {
                if self.complained_at.is_none_or(|at| at.elapsed() >= LOG_INTERVAL) {
                    self.complained_at = Some(Instant::now());
                    warn!(%database, "cannot write the history, and will keep trying: {error}");
                }
                sleep(self.pause).await;
                self.pause = LONGEST_PAUSE.min(self.pause * 2);
                tidies
            }
        }
    }

    async fn try_round(&mut self, tidies: bool) -> Result<bool, DbError> {
        let mut link = match self.link.take() {
            Some(link) => link,
            None => self.connect().await?,
        };
        let batch = self.buffer.peek(BATCH_SIZE);
        match self.write(&mut link, &batch).await {
            Err(error) if error.is_about_data => self.write_singly(&mut link, &batch).await?,
            result => result?,
        }
        let mut is_untidy = false;
        if tidies {
            let (now, retention) = (self.buffer.clock.now(), self.buffer.settings.retention);
            // A user who may not delete can still write.
            match within(WRITE_TIMEOUT, link.tables.tidy(&mut *link.db, now, retention)).await {
                Ok(more) => is_untidy = more,
                Err(error) => {
                    warn!("cannot tidy the history: {error}");
                    return Ok(false);
                }
            }
        }
        self.link = Some(link);
        Ok(is_untidy)
    }

    async fn write(&mut self, link: &mut Link, records: &[Record]) -> Result<(), DbError> {
        let now = self.buffer.clock.now();
        within(WRITE_TIMEOUT, link.tables.write(&mut *link.db, records, now)).await?;
        self.buffer.settle(records, true);
        Ok(())
    }

    /// A row that the database will never take must not hold up the others.
    async fn write_singly(&mut self, link: &mut Link, records: &[Record]) -> Result<(), DbError> {
        let mut refusal = None;
        for record in records.chunks(1) {
            match self.write(link, record).await {
                Err(error) if error.is_about_data => {
                    self.buffer.settle(record, false);
                    refusal = Some(error);
                }
                result => result?,
            }
        }
        if let Some(error) = refusal {
            self.buffer.log_drops(&format!("the database refused them: {error}"));
        }
        Ok(())
    }

    async fn connect(&mut self) -> Result<Link, DbError> {
        let Settings { database, zone, .. } = &*self.buffer.settings;
        let mut db = within(CONNECT_TIMEOUT, database.driver.connect(Access::Write)).await?;
        let mut schema =
            within(WRITE_TIMEOUT, Schema::read(&mut *db, database.dialect, *zone)).await?;
        if !schema.is_current() {
            let migration = Schema::migrate(&mut *db, database.dialect, *zone);
            schema = within(MIGRATION_TIMEOUT, migration).await?;
        }
        let host = gethostname::gethostname().to_string_lossy().into_owned();
        Ok(Link { db, tables: Tables { schema, namespace: self.namespace.clone(), host } })
    }
}
