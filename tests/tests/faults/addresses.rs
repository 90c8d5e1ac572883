//! Instance ids, what departed hosts leave behind, and how jobs spread over hosts.

use std::{collections::BTreeSet, net::Ipv4Addr, sync::Arc};

use elasticjob_core::{
    job::{Handler, Job},
    registry::{ZooKeeper, ZooKeeperOptions},
    runtime::{Runtime, RuntimeOptions},
    settings::JobSettings,
};
use elasticjob_tests::{Server, fleet::*, wait_until_async};
use tokio::task::JoinSet;

use crate::support::*;

/// An instance inside the test's process, where all have the same pid and start quickly.
fn instance(fleet: &Fleet, address: Ipv4Addr) -> Runtime {
    let registry = Arc::new(ZooKeeper::new(ZooKeeperOptions::new(fleet.servers())));
    let mut options = RuntimeOptions::new(registry, fleet.namespace());
    options.address = Some(address);
    let settings = JobSettings::new().with("shardingTotalCount", "6").unwrap();
    let job = Job::new(JOB, settings, Handler::new(async |_| Ok(())));
    Runtime::start(options, vec![job]).unwrap()
}

/// Waits until these own all shards, and returns the instance that ran each shard of a new fire.
async fn runners(instances: &[&Runtime]) -> Vec<String> {
    let (operations, ids) =
        (instances[0].operations(), instances.iter().map(|it| it.instance_id()));
    let ids: BTreeSet<_> = ids.map(|id| Some(id.to_owned())).collect();
    wait_until_async("the instances to share the shards", async || {
        let shards = operations.get(JOB).await.unwrap().shards;
        shards.into_iter().map(|shard| shard.owner).collect::<BTreeSet<_>>() == ids
    })
    .await;
    let triggered = operations.trigger(JOB, None).await.unwrap();
    operations.wait(&triggered).await.unwrap().into_iter().map(|run| run.instance).collect()
}

#[tokio::test]
#[ignore = "needs ZooKeeper; run tests/run"]
async fn instances_with_one_address_and_pid_stay_distinct() {
    let server = Server::shared();
    let fleet = Fleet::new(&server.address());
    let [first, second] = [(); 2].map(|()| instance(&fleet, Ipv4Addr::LOCALHOST));
    tokio::try_join!(first.ready(), second.ready()).unwrap();

    let java_id = format!("127.0.0.1@-@{}", std::process::id());
    assert!([&first, &second].iter().all(|it| it.instance_id().starts_with(&java_id)));
    let shared = runners(&[&first, &second]).await;
    assert_eq!(shared.iter().filter(|id| *id == first.instance_id()).count(), 3, "{shared:?}");

    first.shutdown().await;
    assert_eq!(runners(&[&second]).await, [second.instance_id(); 6]);
    second.shutdown().await;
}

#[tokio::test]
#[ignore = "needs ZooKeeper; run tests/run"]
async fn five_hundred_restarts_on_fresh_addresses_leave_no_litter() {
    let server = Server::start();
    let fleet = Fleet::new(&server.address());
    let nodes = || BTreeSet::from_iter(server.inspector().dump(&fleet.path(JOB)).into_keys());
    let disabled_host = Ipv4Addr::new(127, 0, 0, 2);
    let [steady, disabled] = [Ipv4Addr::LOCALHOST, disabled_host].map(|at| instance(&fleet, at));
    tokio::try_join!(steady.ready(), disabled.ready()).unwrap();
    steady.operations().set_server_enabled(None, "127.0.0.2", false).await.unwrap();
    disabled.shutdown().await;
    runners(&[&steady]).await;
    let before = nodes();

    for round in 0..50 {
        let mut lives = JoinSet::new();
        for host in 1..=10 {
            let passing = instance(&fleet, Ipv4Addr::new(127, 1, round, host));
            lives.spawn(async move {
                passing.ready().await.unwrap();
                passing.shutdown().await;
            });
        }
        lives.join_all().await;
    }

    let servers = || server.inspector().children(&fleet.path("orders/servers"));
    wait_until_async("the departed hosts to go", async || servers().len() <= 2).await;
    assert_eq!(servers(), ["127.0.0.1", "127.0.0.2"]);
    let litter: Vec<_> = nodes().into_iter().filter(|path| !before.contains(path)).collect();
    // Whoever first needs the registry's time creates this node.
    assert!(litter.iter().all(|path| path.ends_with("/systemTime/current")), "{litter:?}");
    let returned = instance(&fleet, disabled_host);
    returned.ready().await.unwrap();
    assert_eq!(
        server.inspector().get(&fleet.path("orders/servers/127.0.0.2")).unwrap(),
        "DISABLED"
    );
    assert_eq!(runners(&[&steady]).await, [steady.instance_id(); 6]);
    tokio::join!(steady.shutdown(), returned.shutdown());
}

#[test]
#[ignore = "needs ZooKeeper; run tests/run"]
fn ninety_jobs_of_one_shard_spread_over_three_workers() {
    let server = Server::shared();
    let names: Vec<_> = (0..90).map(|number| format!("report{number}")).collect();
    let fleet = names.iter().fold(Fleet::new(&server.address()), |it, name| it.job(name, &[]));
    let workers = [(); 3].map(|()| fleet.worker().env(SESSION, "60000").spawn());

    fleet.wait_until("each worker to own about thirty jobs", |history| {
        let owned =
            |worker: &Worker| names.iter().map(|job| history.shards(&worker.name, job).len()).sum();
        let shares: [usize; 3] = workers.each_ref().map(owned);
        let is_even = shares.iter().all(|share| (22..=38).contains(share));
        is_even && shares.iter().sum::<usize>() == 90
    });
}
