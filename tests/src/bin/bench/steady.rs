//! What a warmed-up fleet costs for each fire.

use elasticjob_tests::Server;

use crate::{
    fleet::{Fleet, packets, sleep_until},
    quantile,
};

#[derive(Clone, Copy, Debug)]
pub struct Steady {
    pub median_lag: f64,
    pub p99_lag: f64,
    pub packets: f64,
    pub cpu_millis: f64,
    pub resident_mib: f64,
    pub threads: f64,
    /// The runs that started, as a share of those that were due.
    pub share_run: f64,
}

/// Lets `warm_up` fires pass once every shard has run, and then measures `fires` more.
pub fn measure(fleet: &Fleet, server: &Server, warm_up: i64, fires: i64) -> Steady {
    fleet.wait_for_all(|_| true);
    let period = fleet.workload.period * 1000;
    let first = fleet.workload.next_fire() + warm_up * period;
    let end = first + fires * period;
    // Just before a fire, the previous one has had the most time to end.
    let counters_before = |fire: i64| {
        sleep_until(fire - 150);
        (packets(server), fleet.cpu_millis())
    };
    let (before, after) = (counters_before(first), counters_before(end));
    let (resident_mib, threads) = (fleet.resident_mib(), fleet.status("Threads"));
    sleep_until(end + 300);
    let starts = fleet.starts().into_iter().filter(|start| (first..end).contains(&start.fire));
    let lags: Vec<_> = starts.map(|start| start.lag_millis()).collect();
    let fires = fires as f64;
    Steady {
        median_lag: quantile(lags.clone(), 0.5),
        share_run: lags.len() as f64 / (fires * fleet.workload.runs_per_fire() as f64),
        p99_lag: quantile(lags, 0.99),
        packets: (after.0 - before.0) / fires,
        cpu_millis: (after.1 - before.1) / fires,
        resident_mib,
        threads,
    }
}
