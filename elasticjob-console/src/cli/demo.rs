//! A small shop's jobs on three instances, with the console, all in this process.

use std::time::Duration;

use elasticjob_core::{ops::Operations, registry::Embedded};
use elasticjob_starter::{JobFunction, ShardingContext, configuration::Loader};

use super::serve;
use crate::{
    Console, Settings,
    failure::{Failure, Kind},
};

/// They only name the instances. Nothing connects to them.
const SERVERS: [&str; 3] = ["192.0.2.11", "192.0.2.12", "192.0.2.13"];

/// Only the console's own keys count, so that a demo never touches a real cluster's history.
pub(super) async fn run(Settings { listen, access }: Settings) -> Result<(), Failure> {
    let listener = serve::bind(listen).await?;
    let registry = Embedded::new();
    let directory = tempfile::tempdir()?;
    let database = format!("sqlite:{}", directory.path().join("history.db").display());
    let mut instances = Vec::new();
    for server in SERVERS {
        let mut loader = Loader::sealed().yaml(include_str!("demo.yml"));
        loader = loader.variable("ELASTICJOB_ADVERTISEDADDRESS", server);
        if cfg!(feature = "sqlite") {
            loader = loader.variable("ELASTICJOB_TRACING_DATASOURCE_URL", &database);
        }
        let builder = elasticjob_starter::builder().loader(loader).registry(registry.client());
        let builder = builder
            .job(JobFunction::new("steady", steady).template())
            .job(JobFunction::new("flaky", flaky).template())
            .job(JobFunction::new("slow", slow).template());
        instances.push(builder.start().await.map_err(|error| Kind::Refused.because(error))?);
    }
    let (operations, history) =
        (instances[0].operations().clone(), instances[0].history().cloned());
    give_it_a_past(&operations).await?;
    let served =
        serve::serve(Console::new(operations).history(history).access(access), listener).await;
    for instance in instances {
        instance.shutdown_within(Duration::ZERO).await;
    }
    served
}

async fn give_it_a_past(operations: &Operations) -> Result<(), Failure> {
    operations.trigger("settlePayments", None).await?;
    operations.trigger("rebuildSearchIndex", None).await?;
    Ok(operations.pause("sendNewsletter").await?)
}

/// A number that varies from run to run.
fn dice(context: &ShardingContext) -> u64 {
    let seed =
        context.fire_time().timestamp().unsigned_abs() * 31 + u64::from(context.sharding_item());
    seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40
}

async fn steady(context: ShardingContext) {
    tokio::time::sleep(Duration::from_millis(80 + dice(&context) % 900)).await;
}

/// Now and then it needs a retry, and the shard that `props.down` names fails unless it is rerun.
async fn flaky(context: ShardingContext) -> Result<(), String> {
    steady(context.clone()).await;
    let region = context.sharding_parameter().unwrap_or("the service");
    let is_first_try = context.attempt() == 1;
    if context.prop("down") == Some(region) && context.attempt() <= 2 {
        Err(format!("the gateway of {region} answered 503 Service Unavailable"))
    } else if is_first_try && dice(&context).is_multiple_of(14) {
        Err(format!("the database of {region} found a deadlock"))
    } else {
        Ok(())
    }
}

async fn slow(context: ShardingContext) {
    let work = Duration::from_secs(40 + 20 * u64::from(context.sharding_item()));
    _ = tokio::time::timeout(work, context.cancelled()).await;
}
