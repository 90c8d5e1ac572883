//! A new job's first instance watches nothing until it has registered it and assigned its shards.

use std::time::Duration;

use crate::cluster::{Cluster, succeed};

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

/// With more jobs than turns, a handler has always ended by its job's next turn.
#[tokio::test(start_paused = true)]
async fn a_new_job_that_never_comes_to_rest_sees_an_instance_join() {
    let mut cluster =
        Cluster::new(&[("cron", "* * * * * ?"), ("shardingTotalCount", "2")], succeed);
    cluster.add_copies(600);
    cluster.latency = Duration::from_millis(300);
    let _first = cluster.start().await;
    cluster.until(20).await;
    cluster.jobs.truncate(1);
    let _second = cluster.start().await;
    cluster.until(40).await;
    let owners = cluster.owners().await;
    assert_ne!(owners[0], owners[1]);
}
