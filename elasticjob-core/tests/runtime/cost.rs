//! What a job asks of the registry.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use crate::cluster::{Cluster, succeed};

#[tokio::test(start_paused = true)]
async fn a_fire_takes_two_transactions_for_each_instance_and_an_idle_job_none() {
    let cluster = Cluster::new(&[("cron", "0 0 * * * ?"), ("shardingTotalCount", "90")], succeed);
    let _nodes = (cluster.start().await, cluster.start().await, cluster.start().await);
    cluster.until(3610).await;
    let commits = Arc::new(AtomicUsize::new(0));
    let counter = commits.clone();
    cluster.registry.on_commit(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
    cluster.until(7199).await;
    assert_eq!(commits.load(Ordering::Relaxed), 0);
    cluster.until(7210).await;
    assert_eq!((commits.load(Ordering::Relaxed), cluster.runs().len()), (6, 180));
}
