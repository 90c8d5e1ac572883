//! Times parsing and `next_after` on common and rare lines.

use std::hint::black_box;
use std::time::{Duration, Instant};

use chrono::{DateTime, TimeDelta, Utc};
use elasticjob_core::schedule::{Schedule, ScheduleError};

const LINES: [&str; 6] = [
    "0/5 * * * * ?",
    "0 0 10 * * ?",
    "0 0/30 9-17 ? * MON-FRI",
    "0 0 18 LW * ?",
    "0 0 0 ? 2 SUN#5",
    "* * * * * ? 2099",
];

/// The median, which other processes on the machine disturb least.
fn median(mut work: impl FnMut(i32)) -> Duration {
    let time = |round| {
        let start = Instant::now();
        work(round);
        start.elapsed()
    };
    let mut times: Vec<Duration> = (0..1001).map(time).collect();
    *times.select_nth_unstable(500).1
}

fn main() -> Result<(), ScheduleError> {
    let start = DateTime::<Utc>::UNIX_EPOCH + TimeDelta::days(60 * 365);
    println!("{:<26}{:>10}{:>12}", "line", "parse", "next_after");
    for line in LINES {
        let parse = || Schedule::new(black_box(line), Some("Europe/Berlin"));
        // Before one is kept, since a line that is in use is not parsed again.
        let parsing = median(|_| drop(black_box(parse())));
        let schedule = parse()?;
        let searching = median(|round| {
            black_box(schedule.next_after(start + TimeDelta::seconds(31_337) * round));
        });
        println!("{line:<26}{parsing:>10.1?}{searching:>12.1?}");
    }
    Ok(())
}
