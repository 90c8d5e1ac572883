//! What a job asks of the registry.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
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

/// Its first instance watches nothing until it has registered it, led it and assigned its shards.
#[tokio::test(start_paused = true)]
async fn what_happens_while_a_new_job_is_set_up_is_not_missed() {
    for delay in (0..400).step_by(5).map(Duration::from_millis) {
        let mut cluster = Cluster::new(&[("shardingTotalCount", "2")], succeed);
        cluster.latency = Duration::from_millis(5);
        let meddle = async {
            tokio::time::sleep(delay).await;
            let node = cluster.start().await;
            cluster.ops.edit("job", &[("jobParameter", Some("edited"))], None).await.unwrap();
            node
        };
        let _nodes = tokio::join!(cluster.start(), meddle);
        cluster.until(10).await;
        let runs = cluster.runs();
        assert_eq!(runs.len(), 2, "{delay:?}");
        assert_ne!(runs[0].1.instance, runs[1].1.instance, "{delay:?}");
        assert!(runs.iter().all(|(_, run)| &*run.job_parameter == "edited"), "{delay:?}");
    }
}
