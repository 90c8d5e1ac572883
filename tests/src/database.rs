//! Empty databases for the history: SQLite files, and real PostgreSQL and MariaDB servers.

use std::{
    fs,
    os::unix::{fs::chown, process::CommandExt},
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex},
};

use sqlx::{AssertSqlSafe, Connection, MySqlConnection, PgConnection, Row, SqliteConnection};
use tempfile::TempDir;

use crate::{Port, Process, Signal, sharing::Shared, wait_until};

/// The user of both servers.
pub const USER: &str = "tester";
/// It holds the characters that end the parts of a URL.
pub const PASSWORD: &str = "hunter2@/#?&";
const PASSWORD_IN_URL: &str = "hunter2%40%2F%23%3F%26";
/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

/// A database product.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Kind {
    Sqlite,
    Postgres,
    MariaDb,
}

/// A server on loopback with its data, or the folder of SQLite's files.
pub struct DatabaseServer {
    kind: Kind,
    process: Mutex<Option<Process>>,
    port: Port,
    home: TempDir,
}

impl DatabaseServer {
    /// One that the tests which run at this moment share.
    fn shared(kind: Kind) -> Arc<Self> {
        static SERVERS: [Shared<DatabaseServer>; 3] = [const { Shared::new() }; 3];
        SERVERS[kind as usize].get_or_start(|| Self::start(kind))
    }

    /// One of the caller's own, which it may stop.
    pub fn start(kind: Kind) -> Arc<Self> {
        let (port, home) = (Port::reserve(), TempDir::new().unwrap());
        let server = Self { kind, process: Mutex::default(), port, home };
        let setup = server.home.path().join("setup");
        let mut install = match kind {
            Kind::Sqlite => return Arc::new(server),
            Kind::Postgres => {
                fs::write(&setup, PASSWORD).unwrap();
                let mut initdb = server.postgres("initdb");
                initdb.args([
                    "--no-sync",
                    "--locale=C",
                    "-E",
                    "UTF8",
                    "-A",
                    "scram-sha-256",
                    "-U",
                    USER,
                ]);
                initdb.arg("--pwfile").arg(setup);
                initdb
            }
            Kind::MariaDb => {
                let user =
                    format!("CREATE OR REPLACE USER {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'");
                fs::write(setup, format!("{user};\nGRANT ALL ON *.* TO {USER}@'127.0.0.1';\n"))
                    .unwrap();
                let mut install = server.mariadb("mariadb-install-db");
                install.arg("--skip-test-db");
                install
            }
        };
        assert!(Process::spawn("the database's installer", &mut install).wait().success());
        server.restart();
        Arc::new(server)
    }

    fn postgres(&self, program: &str) -> Command {
        let releases = fs::read_dir("/usr/lib/postgresql").expect("no PostgreSQL: run tests/run");
        let programs = releases.map(|release| release.unwrap().path().join("bin").join(program));
        let mut command = Command::new(programs.filter(|path| path.is_file()).max().unwrap());
        if rustix::process::geteuid().is_root() {
            chown(self.home.path(), Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command.current_dir(self.home.path()).args(["-D", "data"]);
        command
    }

    fn mariadb(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let home = self.home.path().display();
        command.args(["--no-defaults", "--skip-name-resolve", "--innodb-log-file-size=32M"]);
        command.args([format!("--datadir={home}/data"), format!("--tmpdir={home}")]);
        if rustix::process::geteuid().is_root() {
            command.arg("--user=root");
        }
        command
    }

    /// Starts the server again after [`stop`](Self::stop), and waits until it serves.
    pub fn restart(&self) {
        let (port, home) = (self.port.number(), self.home.path().display());
        let (mut command, ready) = if self.kind == Kind::Postgres {
            let mut postgres = self.postgres("postgres");
            postgres.args(["-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
            (postgres, "ready to accept connections")
        } else {
            let mut mariadb = self.mariadb("/usr/sbin/mariadbd");
            mariadb.args(["--bind-address=127.0.0.1", "--character-set-server=utf8mb4"]);
            mariadb.args([format!("--port={port}"), format!("--socket={home}/socket")]);
            mariadb.arg(format!("--init-file={home}/setup"));
            (mariadb, "ready for connections")
        };
        let mut process = Process::spawn(&format!("{:?}", self.kind), &mut command);
        wait_until("the database to serve", || {
            assert_eq!(process.exit_status(), None, "the database exited");
            process.log().contains(ready)
        });
        *self.process.lock().unwrap() = Some(process);
    }

    /// Ends the server as a crash would. Its data stays.
    pub fn stop(&self) {
        let process = self.process.lock().unwrap().take();
        if let Some(mut process) = process.filter(|_| self.kind == Kind::Postgres) {
            // Unlike SIGKILL, this takes its children along.
            process.signal(Signal::QUIT);
            process.wait();
        }
    }

    /// A new, empty database.
    pub async fn database(self: &Arc<Self>) -> Database {
        let name = format!("history_{:08x}", fastrand::u32(..));
        if self.kind != Kind::Sqlite {
            let first = if self.kind == Kind::Postgres { "postgres" } else { "mysql" };
            let first = Database { server: Arc::clone(self), name: first.to_owned() };
            first.sql(&format!("CREATE DATABASE {name}")).await;
        }
        Database { server: Arc::clone(self), name }
    }
}

impl Drop for DatabaseServer {
    fn drop(&mut self) {
        self.stop();
    }
}

/// One database, which keeps its server alive.
pub struct Database {
    server: Arc<DatabaseServer>,
    name: String,
}

impl Database {
    /// A new one on the shared server.
    pub async fn new(kind: Kind) -> Self {
        DatabaseServer::shared(kind).database().await
    }

    /// Where SQLite keeps it.
    pub fn file(&self) -> PathBuf {
        self.server.home.path().join(&self.name)
    }

    fn url_with(&self, credentials: &str) -> String {
        let place = format!("//{credentials}{}/{}", self.server.port.address(), self.name);
        match self.server.kind {
            Kind::Sqlite => format!("sqlite:{}", self.file().display()),
            Kind::Postgres => format!("postgresql:{place}"),
            Kind::MariaDb => format!("mysql:{place}"),
        }
    }

    /// With the credentials in it.
    pub fn url(&self) -> String {
        self.url_with(&format!("{USER}:{PASSWORD_IN_URL}@"))
    }

    /// Without credentials.
    pub fn jdbc_url(&self) -> String {
        format!("jdbc:{}", self.url_with(""))
    }

    /// A connection that owes nothing to the product's code.
    pub async fn session(&self) -> Session {
        let url = self.url();
        Session(match self.server.kind {
            Kind::Sqlite => {
                Link::Sqlite(SqliteConnection::connect(&format!("{url}?mode=rwc")).await.unwrap())
            }
            Kind::Postgres => Link::Postgres(PgConnection::connect(&url).await.unwrap()),
            Kind::MariaDb => Link::MariaDb(MySqlConnection::connect(&url).await.unwrap()),
        })
    }

    /// [`Session::sql`] on a new connection.
    pub async fn sql(&self, sql: &str) -> Vec<String> {
        self.session().await.sql(sql).await
    }

    /// Keeps everyone from writing to the history until the session is dropped.
    pub async fn stall(&self) -> Session {
        let mut session = self.session().await;
        let lock = match self.server.kind {
            Kind::Sqlite => "BEGIN IMMEDIATE",
            Kind::Postgres => "BEGIN; LOCK TABLE JOB_EXECUTION_LOG IN EXCLUSIVE MODE",
            Kind::MariaDb => "LOCK TABLES JOB_EXECUTION_LOG READ",
        };
        session.sql(lock).await;
        session
    }
}

/// A connection to a [`Database`].
pub struct Session(Link);

enum Link {
    Sqlite(SqliteConnection),
    Postgres(PgConnection),
    MariaDb(MySqlConnection),
}

impl Session {
    /// Runs statements, and returns each row as its values with `|` between them.
    pub async fn sql(&mut self, sql: &str) -> Vec<String> {
        macro_rules! run {
            ($link:expr) => {{
                let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all($link).await;
                let rows = rows.unwrap_or_else(|error| panic!("{sql}: {error}"));
                let lines = rows.iter().map(|row| {
                    let cell = |at| row.get_unchecked::<Option<String>, _>(at).unwrap_or_default();
                    (0..row.len()).map(cell).collect::<Vec<_>>().join("|")
                });
                lines.collect()
            }};
        }
        match &mut self.0 {
            Link::Sqlite(link) => run!(link),
            Link::Postgres(link) => run!(link),
            Link::MariaDb(link) => run!(link),
        }
    }
}
