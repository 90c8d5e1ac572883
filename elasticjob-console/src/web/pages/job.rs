//! One job: what is wrong, its recent fires, its shards and where it runs.

use axum::extract::Path;
use elasticjob_core::{
    ops::{Health, JobStatus, Pause, ShardStatus},
    settings::ItemParameters,
};
use maud::{Markup, html};

use super::{
    Page, Refresh, Section, Visit, Window, grid, instances,
    parts::{self, button},
};
use crate::{action::Action, explain, overview::JobSummary, runs::Run, words};

pub(super) const SHARDS_PER_PAGE: usize = 50;
const SHOWN_FAILURES: usize = 3;

pub(super) async fn show(visit: Visit, Path(name): Path<String>) -> Page {
    let job = visit.console.cluster().await?.get(&name).await?;
    let summary = JobSummary::of(&job);
    let window = Window::new(&visit, SHARDS_PER_PAGE, job.shards.len());
    let shards = &job.shards[window.range.clone()];
    let recent = visit.console.recent_runs(&job, shards, grid::FIRES).await;
    let parameters = job.settings.get("shardingItemParameters").unwrap_or_default();
    let parameters = parameters.parse().unwrap_or_default();
    let content = html! {
        (heading(&visit, &job, &summary))
        (facts(&job, &summary))
        div.callouts { (problems(&visit, &job)) }
        section.card {
            header {
                h2 { "Recent fires" }
                span.muted { "newest first, in " (job.zone) }
                @if visit.console.history.is_some() {
                    a.aside href=(visit.links.for_job("history", &name)) { "Full history" }
                }
            }
            (grid::grid(&visit, &job, shards, &parameters, &recent.runs))
            @if let Some(gap) = &recent.gap { footer.muted { (gap) } }
        }
        div { (window.pager(&visit, "shard")) }
        section.card {
            header { h2 { "Shards" } }
            table #shards {
                thead { tr {
                    th { "Shard" } th.wide { "Parameter" } th { "Owner" } th { "Latest" }
                    th.wide { "Last success" } th {}
                } }
                tbody { @for shard in shards { (shard_row(&visit, &job, shard, &parameters)) } }
            }
        }
        section.card {
            header { h2 { "Instances" } }
            (instances::table(&visit, std::slice::from_ref(&job), Some(&job)))
        }
        div.actions {
            a.button href=(visit.links.for_job("tree", &name)) { "Registry tree" }
            (button(&visit, "danger", "Remove job", &Action::Remove { job: name.clone() }))
        }
    };
    Ok(visit.page(Section::Jobs, &name, Refresh::Live, content))
}

fn heading(visit: &Visit, status: &JobStatus, summary: &JobSummary<'_>) -> Markup {
    let job = || status.name.clone();
    html! {
        div.heading {
            div {
                h1 { (status.name) " " (parts::health(status.health)) }
                @if let Some(description) = summary.description { p.muted { (description) } }
            }
            div.actions {
                @if summary.running > 0 {
                    (button(visit, "danger", "Cancel runs",
                        &Action::Cancel { job: job(), shard: None }))
                }
                @if status.pause == Some(Pause::Operator) {
                    (button(visit, "primary", "Resume", &Action::Resume { job: job() }))
                } @else {
                    (button(visit, "primary", "Trigger",
                        &Action::Trigger { job: job(), parameter: None }))
                    (button(visit, "", "Pause", &Action::Pause { job: job() }))
                }
                a.button href=(visit.links.settings(&status.name)) { "Settings" }
            }
        }
    }
}

fn facts(job: &JobStatus, summary: &JobSummary<'_>) -> Markup {
    let eligible = job.instances.iter().filter(|instance| instance.eligible).count();
    html! {
        dl.card.facts {
            div { dt { "Schedule" } dd {
                @if let Some(cron) = summary.cron {
                    code #cron { (cron) } small { (explain::meaning(cron).unwrap_or_default()) }
                } @else { "When triggered" }
            } }
            div { dt { "Next fire" } dd { (parts::when(job.next_fire, job.zone)) } }
            div {
                dt { "Last fire" }
                dd { (parts::when(summary.last_fire.map(|fire| fire.time()), job.zone)) }
            }
            div { dt { "Shards" } dd {
                (summary.shards) " on " (words::count(eligible, "instance"))
                small { (summary.running) " running" }
            } }
        }
    }
}

fn problems(visit: &Visit, job: &JobStatus) -> Markup {
    let failed: Vec<_> = job.shards.iter().filter(|shard| shard.has_failed()).collect();
    let overdue = job.shards.iter().filter(|shard| shard.overdue.is_some());
    let overdue: Vec<_> = overdue.map(|shard| shard.item).collect();
    let standstill = match (job.pause, job.health) {
        (Some(Pause::Operator), _) => {
            Some("An operator paused this job. No fire is due until it is resumed.")
        }
        (Some(Pause::AllServersDisabled), _) => {
            Some("All servers are disabled. No fire is due until one is enabled.")
        }
        (None, Health::NoInstances) => {
            Some("No instance can run this job. Start one, or enable its server.")
        }
        (None, _) => None,
    };
    html! {
        @if let Some(text) = standstill { p.callout.(job.health.as_str()) { (text) } }
        @if let Some(error) = &job.config_error {
            p.callout.failed { (parts::capitalized(error)) }
        }
        @for last in failed.iter().take(SHOWN_FAILURES).filter_map(|shard| shard.last.as_ref()) {
            div.callout.failed {
                div {
                    a.callout-link href=(visit.links.run(&job.name, last.fire, last.item)) {
                        "Shard " (last.item) " " (last.status.as_str())
                        " at " (words::clock(last.ended, job.zone))
                    }
                    code { (words::excerpt(last.message.as_deref().unwrap_or_default())) }
                }
                (button(visit, "small", "Rerun",
                    &Action::rerun(&job.name, last.fire, Some(vec![last.item]))))
            }
        }
        @if let Some(others) = failed.get(SHOWN_FAILURES..).filter(|others| !others.is_empty()) {
            p.callout.failed {
                a.callout-link href=(visit.varied("from", others[0].item)) {
                    (words::count(others.len(), "more shard")) " failed"
                }
            }
        }
        @if !overdue.is_empty() && standstill.is_none() {
            p.callout.overdue {
                "A fire is due and has not started on " (words::some("shard", &overdue)) "."
            }
        }
        @if job.change_pending {
            p.callout.waiting { "A new shard count or new parameters wait for the running shards." }
        }
    }
}

fn shard_row(
    visit: &Visit,
    status: &JobStatus,
    shard: &ShardStatus,
    parameters: &ItemParameters,
) -> Markup {
    let (job, item) = (|| status.name.clone(), shard.item);
    let current = Run::current(status, shard);
    html! {
        tr {
            td { (item) @if shard.disabled { " " span.tag { "disabled" } } }
            td.wide {
                @match parameters.get(item) {
                    Some(text) => (words::excerpt(text)),
                    None => (parts::dash())
                }
            }
            td { (parts::instance(shard.owner.as_deref())) }
            td {
                @if shard.java_runner.is_some() {
                    span.badge.running { "Running in Java" }
                } @else if let Some(Run { fire: Some(fire), state, .. }) = current {
                    a href=(visit.links.run(&status.name, fire, item)) { (parts::state(state)) }
                } @else { (parts::dash()) }
            }
            td.wide { @match shard.last_success {
                Some(time) => time title=(words::clock(time, status.zone)) {
                    (words::relative(time))
                },
                None => (parts::dash()),
            } }
            td.controls {
                @if shard.run.is_some() {
                    (button(visit, "small", "Cancel",
                        &Action::Cancel { job: job(), shard: Some(item) }))
                }
                @if shard.disabled {
                    (button(visit, "small", "Enable",
                        &Action::EnableShard { job: job(), shard: item }))
                } @else {
                    (button(visit, "small", "Disable",
                        &Action::DisableShard { job: job(), shard: item }))
                }
            }
        }
    }
}
