//! How long it takes to load and check one file, by the number of its jobs.

use std::time::Instant;

use elasticjob_starter::{JobFunction, builder};

fn main() {
    for jobs in [10, 100, 1_000, 10_000] {
        let entry = |n| {
            let keys = "shardingTotalCount: 2, elasticJobClass: com.example.Report";
            format!(
                "  job-{n}: {{cron: '0 {} * * * ?', jobParameter: '${{REGION:eu}}', {keys}}}\n",
                n % 60
            )
        };
        let entries: String = (0..jobs).map(entry).collect();
        let yaml =
            format!("elasticjob.regcenter.serverlists: embedded\nelasticjob.jobs:\n{entries}");
        let app = builder().config_yaml(yaml).job(JobFunction::new("report", async || {}));
        let timed = |_| {
            let start = Instant::now();
            app.check().expect("the generated file is valid");
            start.elapsed()
        };
        let best = (0..3).map(timed).min().unwrap_or_default();
        println!("{jobs:>6} jobs: {best:.1?}, the best of three");
    }
}
