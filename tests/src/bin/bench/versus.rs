//! Our workers and Java's in turn, on one ZooKeeper, with the same jobs.

use elasticjob_tests::Server;

use crate::{
    fleet::{Fleet, Kind, Workload, server_options, sleep_until},
    median,
    steady::{self, Steady},
};

const WORKERS: usize = 3;
/// Each with its warm-up and measured fires. A period must leave Java time to finish the fire, or
/// its misfire handling adds runs, which the last figure shows.
type Trial = (Workload, i64, i64);
const LARGE: [Trial; 2] = [(Workload::new(1, 1000, 10), 3, 3), (Workload::new(200, 3, 5), 6, 4)];
const SMALL: [Trial; 2] = [(Workload::new(1, 100, 2), 18, 8), (Workload::new(1, 3, 1), 35, 20)];
/// A fire each second adds little waiting to a cold start, but is more than Java keeps up with.
const COLD: [Workload; 2] = [Workload::new(200, 3, 5), Workload::new(200, 3, 1)];

type Figure = (&'static str, fn(&Steady) -> f64);

const FIGURES: [Figure; 7] = [
    ("median lag, ms", |steady| steady.median_lag),
    ("p99 lag, ms", |steady| steady.p99_lag),
    ("packets per fire", |steady| steady.packets),
    ("worker CPU per fire, ms", |steady| steady.cpu_millis),
    ("memory per worker, MiB", |steady| steady.resident_mib),
    ("threads per worker", |steady| steady.threads),
    ("due runs that ran, %", |steady| steady.share_run * 100.0),
];

pub fn all(rounds: usize) {
    let server = begin_table();
    compare_steady(&server, &[LARGE, SMALL].concat(), rounds);
    compare_cold(&server, rounds);
}

pub fn large(rounds: usize) {
    compare_steady(&begin_table(), &LARGE, rounds);
}

pub fn small(rounds: usize) {
    compare_steady(&begin_table(), &SMALL, rounds);
}

pub fn cold(rounds: usize) {
    compare_cold(&begin_table(), rounds);
}

fn begin_table() -> Server {
    println!("| Workload | Figure | Java | Rust | Ratio |\n|---|---|---|---|---|");
    Server::start_with(server_options())
}

fn compare_steady(server: &Server, trials: &[Trial], rounds: usize) {
    for &(workload, warm_up, fires) in trials {
        let runs = in_turn(rounds, |kind| {
            let fleet = Fleet::start(kind, workload, &server.address(), WORKERS);
            steady::measure(&fleet, server, warm_up, fires)
        });
        for (name, figure) in FIGURES {
            print_row(
                &workload,
                name,
                runs.each_ref().map(|runs| runs.iter().map(figure).collect()),
            );
        }
    }
}

fn compare_cold(server: &Server, rounds: usize) {
    for workload in COLD {
        let seconds = in_turn(rounds, |kind| {
            // Halfway between two fires, so that both kinds wait as long as they would on average.
            sleep_until(workload.next_fire() + workload.period * 1000 / 2);
            let fleet = Fleet::start(kind, workload, &server.address(), WORKERS);
            (fleet.wait_for_all(|_| true) - fleet.began) / 1e3
        });
        let figure = format!("from exec until all have run, due every {} s, s", workload.period);
        print_row(&workload, &figure, seconds);
    }
}

/// Java's results and ours. They alternate, so that a slow spell of the machine hits both.
fn in_turn<T>(rounds: usize, measure: impl Fn(Kind) -> T) -> [Vec<T>; 2] {
    let (java, rust) = (0..rounds).map(|_| (measure(Kind::Java), measure(Kind::Rust))).unzip();
    [java, rust]
}

/// The median of each kind's rounds with their range, and the ratio of the medians.
fn print_row(workload: &Workload, figure: &str, kinds: [Vec<f64>; 2]) {
    let [(java, java_cell), (rust, rust_cell)] = kinds.map(|values| {
        let least = values.iter().copied().fold(f64::MAX, f64::min);
        let most = values.iter().copied().fold(0.0, f64::max);
        let middle = median(values);
        (middle, format!("{middle:.1} ({least:.1} to {most:.1})"))
    });
    let ratio = if rust > 0.0 { format!("{:.1}x", java / rust) } else { String::new() };
    println!("| {workload} | {figure} | {java_cell} | {rust_cell} | {ratio} |");
}
