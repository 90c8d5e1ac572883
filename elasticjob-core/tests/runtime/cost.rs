//! What a fire asks of the registry, and how long its runs wait.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use elasticjob_core::{
    clock::Clock,
    job::{Handler, ShardingContext},
};

use crate::cluster::{Cluster, succeed};

fn count_commits(cluster: &Cluster) -> Arc<AtomicUsize> {
    let commits = Arc::new(AtomicUsize::new(0));
    let counter = commits.clone();
    cluster.registry.on_commit(move |_| _ = counter.fetch_add(1, Ordering::Relaxed));
    commits
}

#[tokio::test(start_paused = true)]
async fn a_fire_takes_two_transactions_for_each_instance_and_an_idle_job_none() {
    let cluster = Cluster::new(&[("cron", "0 0 * * * ?"), ("shardingTotalCount", "90")], succeed);
    let _nodes = (cluster.start().await, cluster.start().await, cluster.start().await);
    cluster.until(3610).await;
    let commits = count_commits(&cluster);
    cluster.until(7199).await;
    assert_eq!(commits.load(Ordering::Relaxed), 0);
    cluster.until(7210).await;
    assert_eq!((commits.load(Ordering::Relaxed), cluster.runs().len()), (6, 180));
}

/// Each run's job, and how long after its fire it began.
type Lags = Arc<Mutex<Vec<(String, Duration)>>>;

/// Handlers note their lag. `job` comes first, and has `others` beside it.
fn timed_cluster(others: usize) -> (Cluster, Lags) {
    let (mut cluster, lags) = (Cluster::new(&[], succeed), Lags::default());
    let (clock, noted) = (cluster.clock.clone(), lags.clone());
    cluster.jobs[0].handler = Handler::new(move |context: ShardingContext| {
        let lag = (clock.now() - context.fire_time()).to_std().unwrap();
        noted.lock().unwrap().push((context.job_name().to_owned(), lag));
        succeed(context)
    });
    cluster.add_copies(others);
    (cluster, lags)
}

#[tokio::test(start_paused = true)]
async fn jobs_share_transactions_and_a_conflict_costs_the_others_one_round_trip() {
    let (mut cluster, lags) = timed_cluster(20);
    cluster.latency = Duration::from_millis(50);
    let _node = cluster.start().await;
    cluster.until(15).await;
    let commits = count_commits(&cluster);
    cluster.until(25).await;
    assert_eq!(commits.load(Ordering::Relaxed), 2);
    let round_trip = 2 * cluster.latency;
    assert_eq!(lags.lock().unwrap().drain(..).map(|(_, lag)| lag).max(), Some(round_trip));

    // The record is not watched, so its job claims with a version that is out of date.
    let record = cluster.read("sharding/0/ledger");
    cluster.tamper("sharding/0/ledger", record.as_deref()).await;
    cluster.until(35).await;
    let mut lags = lags.lock().unwrap();
    lags.sort();
    let mut expected: Vec<_> = (0..20).map(|n| (format!("other{n}"), 2 * round_trip)).collect();
    // Two refused claims, two rounds of reads, and the claim that holds.
    expected.push(("job".to_owned(), 5 * round_trip));
    expected.sort();
    assert_eq!(*lags, expected);
}

#[tokio::test(start_paused = true)]
async fn a_timer_set_late_in_a_millisecond_is_not_late_for_it() {
    let (cluster, lags) = timed_cluster(0);
    tokio::time::advance(Duration::from_micros(900)).await;
    let _node = cluster.start().await;
    cluster.until(10).await;
    let lag = lags.lock().unwrap()[0].1;
    assert!(lag < Duration::from_millis(1), "{lag:?}");
}
