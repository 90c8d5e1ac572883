//! The `elasticjob` command.

mod arguments;
mod demo;
mod output;
mod reports;
mod serve;
mod steer;

use std::{io, process::ExitCode};

use chrono::Utc;
use clap::{CommandFactory, Parser};
use elasticjob_core::ops::Operations;
use elasticjob_starter::{
    configuration::{Configuration, Loader, Servers},
    history::History,
};
use tracing_subscriber::EnvFilter;

use self::{
    arguments::{Arguments, Command, Look, Source},
    output::Output,
};
use crate::{
    Console, Settings,
    explain::Explanation,
    failure::{Failure, Kind},
    overview,
};

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    let Arguments { command, source, json } = Arguments::parse();
    let filter = match command {
        Command::Console(_) => "warn,elasticjob_console=info,zookeeper_client=off",
        // Its jobs fail on purpose, and would scroll the address away.
        Command::Demo(_) => "elasticjob_console=info",
        _ => "warn,zookeeper_client=off",
    };
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(filter));
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr);
    log.with_ansi(false).with_target(false).init();

    let output = Output { is_json: json };
    let result = match tokio::runtime::Runtime::new() {
        Ok(runtime) => runtime.block_on(run(command, &source, output)),
        Err(error) => Err(error.into()),
    };
    let Err(failure) = result else { return ExitCode::SUCCESS };
    output.fail(&failure);
    ExitCode::from(match failure.kind {
        Kind::NotFound | Kind::Refused | Kind::Forbidden | Kind::Unauthorized => 1,
        Kind::Invalid => 2,
        Kind::Unreachable => 3,
        Kind::RunFailed => 4,
        Kind::OutcomeUnknown => 5,
    })
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Kind::Refused.because(error)
    }
}

async fn run(command: Command, source: &Source, output: Output) -> Result<(), Failure> {
    match command {
        Command::Look(look) => {
            in_cluster(source, async |operations| report(look, operations, output).await).await
        }
        Command::Steer(steer) => {
            in_cluster(source, async |operations| steer::steer(steer, operations, output).await)
                .await
        }
        Command::History(filter) => {
            let history = History::from_configuration(&source.loader().load()?)?;
            output.show(&filter.page(history.as_ref()).await?, reports::history)
        }
        Command::Cron { line, zone, after, count } => {
            let after = after.unwrap_or_else(Utc::now);
            output.show(&Explanation::new(&line, zone.as_deref(), after, count)?, reports::cron)
        }
        Command::Console(options) => {
            let configuration = options.overriding(source.loader()).load()?;
            let Settings { listen, access } = Settings::read(&configuration)?;
            let console = Console::new(operations(&configuration)?).access(access);
            let console = console.history(History::from_configuration(&configuration)?);
            serve::serve(console, serve::bind(listen).await?).await
        }
        Command::Demo(options) => {
            demo::run(Settings::read(&options.overriding(source.loader()).load()?)?).await
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "elasticjob", &mut script);
            output::print(&script)
        }
    }
}

async fn report(look: Look, operations: &Operations, output: Output) -> Result<(), Failure> {
    match look {
        Look::List(filter) => {
            let jobs = operations.list().await?;
            let summaries = filter.summaries(&jobs)?;
            output.show(&summaries[..], |jobs| reports::jobs(jobs, operations.namespace()))
        }
        Look::Show { job } => output.show(&operations.get(&job).await?, reports::job),
        Look::Instances { job } => {
            let jobs = overview::one_or_all(operations, job.as_deref()).await?;
            output.show(&overview::servers(&jobs)[..], reports::servers)
        }
        Look::Dump { job } => {
            output.show(&operations.dump(job.as_deref()).await?[..], reports::dump)
        }
    }
}

/// Closes the session afterwards, which ZooKeeper would otherwise keep until it expires.
async fn in_cluster(
    source: &Source,
    work: impl AsyncFnOnce(&Operations) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let operations = operations(&source.loader().load()?)?;
    let result = work(&operations).await;
    operations.close().await;
    result
}

fn operations(configuration: &Configuration) -> Result<Operations, Failure> {
    let center = configuration.reg_center()?;
    match center.servers {
        Servers::ZooKeeper(_) => Ok(Operations::new(center.registry(), &center.namespace)),
        Servers::Embedded => Err(Kind::Invalid.because(
            "the embedded registry lives inside its application, where no command can reach it: \
             mount the console in that application, or name a ZooKeeper with --servers",
        )),
    }
}

impl Source {
    fn loader(&self) -> Loader {
        let loader = self.config.iter().fold(Loader::new(), Loader::path);
        overridden(
            loader,
            "REGCENTER",
            [("SERVERLISTS", self.servers.clone()), ("NAMESPACE", self.namespace.clone())],
        )
    }
}

/// Options act as variables, the strongest source.
fn overridden(
    loader: Loader,
    section: &str,
    options: impl IntoIterator<Item = (&'static str, Option<String>)>,
) -> Loader {
    options.into_iter().fold(loader, |loader, (key, value)| match value {
        Some(value) => loader.variable(&format!("ELASTICJOB_{section}_{key}"), &value),
        None => loader,
    })
}
