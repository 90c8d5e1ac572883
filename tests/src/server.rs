//! Real ZooKeeper servers, alone or three together.

use std::{
    collections::BTreeMap,
    fs,
    io::{Read, Write},
    net::TcpStream,
    path::PathBuf,
    process::Command,
    sync::Arc,
    time::Duration,
};

use tempfile::TempDir;

use crate::{Inspector, Port, Process, sharing::Shared, wait_for, wait_until};

/// The folder into which `tests/run` downloads.
pub fn test_tools() -> PathBuf {
    let default = || std::env::home_dir().unwrap_or_default().join(".cache/elasticjob-tests");
    std::env::var_os("TEST_TOOLS").map_or_else(default, PathBuf::from)
}

/// How to run a server. It grants session timeouts from 1 s to 60 s, and expires them within 100 ms.
#[derive(Clone, Debug)]
pub struct ServerOptions {
    /// `3.9`, `3.6` or `3.5`.
    pub release: &'static str,
    /// Keeps ZooKeeper's default fsync and the JVM's default compiler, for measurements. Otherwise
    /// both are traded for a quick start.
    pub production: bool,
    /// More lines for `zoo.cfg`.
    pub config: Vec<String>,
}

impl Default for ServerOptions {
    fn default() -> Self {
        Self { release: "3.9", production: false, config: Vec::new() }
    }
}

/// One ZooKeeper server on a loopback port, which it keeps across restarts.
pub struct Server {
    process: Option<Process>,
    options: ServerOptions,
    port: Port,
    /// Its number in an ensemble.
    id: Option<usize>,
    home: TempDir,
}

impl Server {
    /// Starts an empty server, and waits until it serves.
    pub fn start() -> Self {
        Self::start_with(ServerOptions::default())
    }

    /// Like [`start`](Self::start), with options.
    pub fn start_with(options: ServerOptions) -> Self {
        let mut server = Self::new(options, None);
        server.restart();
        server
    }

    /// The one that the tests which run at this moment share, each in a namespace of its own.
    pub fn shared() -> Arc<Self> {
        static SERVER: Shared<Server> = Shared::new();
        SERVER.get_or_start(|| Arc::new(Self::start()))
    }

    /// `127.0.0.1:{port}`.
    pub fn address(&self) -> String {
        self.port.address()
    }

    /// An independent client.
    pub fn inspector(&self) -> Inspector {
        Inspector::new(&self.address())
    }

    /// Kills the server. Its data stays.
    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Kills the server and deletes its data.
    pub fn wipe(&mut self) {
        self.stop();
        fs::remove_dir_all(self.home.path().join("data")).unwrap();
    }

    /// Kills the server if it runs, starts it, and waits until it serves.
    pub fn restart(&mut self) {
        self.launch();
        self.wait_until_serving();
    }

    /// Like [`restart`](Self::restart) without the wait, for a server that may lack a quorum.
    pub fn launch(&mut self) {
        self.stop();
        let jars = test_tools().join(format!("zookeeper-{}", self.options.release));
        assert!(jars.is_dir(), "{} is missing: run tests/run", jars.display());
        let mut java = Command::new("java");
        java.args(["-Xmx1g", "-XX:-UsePerfData", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]);
        java.arg("-Dzookeeper.jmx.log4j.disable=true");
        if !self.options.production {
            java.args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.forceSync=no"]);
            java.arg("-Dzookeeper.preAllocSize=1024");
        }
        java.arg("-cp").arg(jars.join("*"));
        java.arg("org.apache.zookeeper.server.quorum.QuorumPeerMain").arg(self.write_config());
        self.process = Some(Process::spawn(&format!("ZooKeeper {}", self.address()), &mut java));
    }

    fn wait_until_serving(&mut self) {
        wait_until("ZooKeeper to serve", || {
            let process = self.process.as_mut().expect("the server is stopped");
            assert_eq!(process.exit_status(), None, "ZooKeeper exited");
            self.role().is_some()
        });
    }

    /// `standalone`, `leader` or `follower`, or nothing while the server takes no clients.
    pub fn role(&self) -> Option<String> {
        self.mntr().remove("zk_server_state")
    }

    /// One of the `mntr` command's numbers, such as `zk_packets_received`. Asking counts as a packet.
    pub fn counter(&self, name: &str) -> u64 {
        let value = wait_for(&format!("the counter {name}"), || self.mntr().remove(name));
        value.parse().unwrap_or_else(|_| panic!("{name} is {value}"))
    }

    fn new(options: ServerOptions, id: Option<usize>) -> Self {
        Self { process: None, options, port: Port::reserve(), id, home: TempDir::new().unwrap() }
    }

    fn write_config(&self) -> PathBuf {
        let data = self.home.path().join("data");
        fs::create_dir_all(&data).unwrap();
        if let Some(id) = self.id {
            fs::write(data.join("myid"), id.to_string()).unwrap();
        }
        let config = format!(
            "dataDir={}\nclientPortAddress=127.0.0.1\nclientPort={}\nmaxClientCnxns=0\n\
             tickTime=100\ninitLimit=200\nsyncLimit=50\n\
             minSessionTimeout=1000\nmaxSessionTimeout=60000\n\
             admin.enableServer=false\n4lw.commands.whitelist=mntr\n{}\n",
            data.display(),
            self.port.number(),
            self.options.config.join("\n"),
        );
        let path = self.home.path().join("zoo.cfg");
        fs::write(&path, config).unwrap();
        path
    }

    /// Empty if the server does not answer.
    fn mntr(&self) -> BTreeMap<String, String> {
        let mut report = String::new();
        let _ = TcpStream::connect(self.address()).and_then(|mut stream| {
            stream.set_read_timeout(Some(Duration::from_secs(2)))?;
            stream.write_all(b"mntr")?;
            stream.read_to_string(&mut report)
        });
        let pairs = report.lines().filter_map(|line| line.split_once('\t'));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }
}

/// Three servers that form a quorum.
pub struct Ensemble {
    /// The members, to stop and restart.
    pub servers: [Server; 3],
    _peer_ports: [[Port; 2]; 3],
}

impl Ensemble {
    /// Starts three empty servers, and waits until all serve.
    pub fn start() -> Self {
        Self::start_with(ServerOptions::default())
    }

    /// Like [`start`](Self::start), with options.
    pub fn start_with(mut options: ServerOptions) -> Self {
        let peer_ports = [(); 3].map(|()| [Port::reserve(), Port::reserve()]);
        options.config.extend((1..).zip(&peer_ports).map(|(id, [quorum, election])| {
            format!("server.{id}={}:{}", quorum.address(), election.number())
        }));
        let mut servers = [1, 2, 3].map(|id| Server::new(options.clone(), Some(id)));
        servers.iter_mut().for_each(Server::launch);
        servers.iter_mut().for_each(Server::wait_until_serving);
        Self { servers, _peer_ports: peer_ports }
    }

    /// All three addresses, separated by commas.
    pub fn addresses(&self) -> String {
        self.servers.each_ref().map(Server::address).join(",")
    }

    /// Waits for a leader, and returns its index in [`servers`](Self::servers).
    pub fn leader(&self) -> usize {
        wait_for("the ensemble to have a leader", || {
            self.servers.iter().position(|server| server.role().as_deref() == Some("leader"))
        })
    }
}
