//! The list of jobs.

use elasticjob_core::{fire::FireId, ops::JobStatus};
use maud::{Markup, html};

use super::{Page, Refresh, Section, Visit, Window, parts};
use crate::{
    explain,
    overview::{BY_URGENCY, JobFilter, JobSummary},
    runs::Run,
    web::forms::Fields,
    words,
};

const PAGE_SIZE: usize = 100;
/// More shards than this are only counted.
const DRAWN_SHARDS: usize = 12;

pub(super) async fn show(visit: Visit) -> Page {
    let field = |name| visit.query.get_filled(name).map(str::to_owned);
    let filter = JobFilter { search: field("search"), health: field("health") };
    let chosen = filter.health()?;
    let jobs = visit.console.cluster().await?.list().await?;
    let found: Vec<_> = jobs.iter().filter(|job| filter.matches_search(job)).collect();
    let groups = BY_URGENCY.map(|health| {
        (health, found.iter().copied().filter(|job| job.health == health).collect::<Vec<_>>())
    });
    let shown = groups.iter().filter(|(health, _)| chosen.is_none_or(|chosen| chosen == *health));
    let shown: Vec<_> = shown.flat_map(|(_, jobs)| jobs).collect();
    let window = Window::new(&visit, PAGE_SIZE, shown.len());
    let narrowed = |health: &str| {
        let search = Fields::default().with("search", filter.search.as_deref().unwrap_or_default());
        format!("?{}", search.with("health", health).encode())
    };

    let content = html! {
        div.heading {
            h1 { "Jobs" }
            form.search role="search" data-instant {
                input type="search" name="search" value=[&filter.search] aria-label="Search jobs"
                    placeholder="Search by name or description" autocomplete="off";
                input type="hidden" name="health" value=[&filter.health];
            }
        }
        nav.tallies aria-label="Health" {
            a.tally href=(narrowed("")) aria-current=[chosen.is_none().then_some("true")] {
                strong { (found.len()) } "All"
            }
            @for (health, jobs) in &groups {
                a.tally.(health.as_str()).none[jobs.is_empty()] href=(narrowed(health.as_str()))
                    aria-current=[(chosen == Some(*health)).then_some("true")] {
                    strong { (jobs.len()) } (parts::health_name(*health))
                }
            }
        }
        @if jobs.is_empty() {
            section.card.blank {
                h2 { "No jobs in /" (visit.console.operations.namespace()) }
                p.muted { "Jobs appear once an application with this namespace has started." }
            }
        } @else if shown.is_empty() {
            section.card.blank { h2 { "No job matches" } a.button href="?" { "Show all" } }
        } @else {
            section.card { table #jobs {
                thead { tr {
                    th { "Job" } th { "Health" } th.wide { "Shards" } th.wide { "Schedule" }
                    th.wider { "Last fire" } th { "Next fire" }
                } }
                tbody { @for job in &shown[window.range.clone()] { (row(&visit, job)) } }
            } }
        }
        (window.pager(&visit, "job"))
    };
    Ok(visit.page(Section::Jobs, "Jobs", Refresh::Live, content))
}

fn row(visit: &Visit, job: &JobStatus) -> Markup {
    let summary = JobSummary::of(job);
    html! {
        tr {
            td.name {
                a href=(visit.links.job(&job.name)) { (job.name) }
                @if let Some(text) = summary.description { small { (words::excerpt(text)) } }
            }
            td {
                (parts::health(job.health))
                @if let Some(reason) = summary.reason { small { (reason) } }
            }
            td.wide {
                @if summary.shards > DRAWN_SHARDS {
                    (summary.shards)
                } @else {
                    span.strip { @for shard in &job.shards {
                        @let state =
                            Run::current(job, shard).map_or("idle", |run| run.state.as_str());
                        i.(state) title={ "Shard " (shard.item) ": " (state) } {}
                    } }
                }
                @if summary.running > 0 { small { (summary.running) " running" } }
            }
            td.wide {
                @if let Some(cron) = summary.cron {
                    code.terse { (cron) }
                    small {
                        @if let Some(meaning) = explain::meaning(cron) { (meaning) " · " }
                        (summary.zone)
                    }
                } @else {
                    span.muted { "when triggered" }
                }
            }
            td.wider { (parts::when(summary.last_fire.map(FireId::time), job.zone)) }
            td.brief { (parts::when(job.next_fire, job.zone)) }
        }
    }
}
