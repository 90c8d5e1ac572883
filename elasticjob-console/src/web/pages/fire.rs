//! One fire on all its shards, and one run with all its attempts.

use std::collections::BTreeMap;

use axum::extract::Path;
use elasticjob_core::{
    fire::{FireId, Status},
    schedule::Zone,
};
use maud::{Markup, html};

use super::{
    Page, Refresh, Section, Visit, Window,
    job::SHARDS_PER_PAGE,
    parts::{self, button},
};
use crate::{
    action::Action,
    failure::Failure,
    runs::{Run, State},
    words,
};

fn parse(fire: &str) -> Result<FireId, Failure> {
    fire.parse().map_err(Failure::invalid)
}

/// What has ended holds still, since the next fire could take its record from under the reader.
fn refresh<'a>(runs: impl IntoIterator<Item = &'a Run>) -> Refresh {
    if runs.into_iter().all(Run::has_ended) { Refresh::Never } else { Refresh::Live }
}

pub(super) async fn show_fire(visit: Visit, Path((name, fire)): Path<(String, String)>) -> Page {
    let fire = parse(&fire)?;
    let job = visit.console.cluster().await?.get(&name).await?;
    let known = visit.console.runs_of(&job, fire, None).await;
    let shards: BTreeMap<_, _> = known.runs.iter().map(|run| (run.shard, run)).collect();
    let mut runs: Vec<_> = shards.into_values().collect();
    let has_succeeded = |run: &Run| run.state == State::Ended(Status::Succeeded);
    runs.sort_by_key(|run| has_succeeded(run));
    let succeeded = runs.iter().filter(|run| has_succeeded(run)).count();
    let window = Window::new(&visit, SHARDS_PER_PAGE, runs.len());
    let unsuccessful =
        runs[window.range.clone()].iter().filter(|run| run.has_ended() && !has_succeeded(run));
    let unsuccessful: Vec<_> = unsuccessful.map(|run| run.shard).collect();
    let content = html! {
        (parts::crumbs(&visit, &name))
        div.heading {
            div {
                h1 { "Fire of " (words::fire(fire, job.zone)) }
                p.muted {
                    @if runs.len() == job.shards.len() {
                        (succeeded) " of " (words::count(runs.len(), "shard")) " succeeded."
                    } @else {
                        (words::count(runs.len(), "shard")) " recorded, of which " (succeeded)
                        " succeeded. The job now has " (job.shards.len()) "."
                    }
                    " Times are in " (job.zone) "."
                }
            }
            div.actions {
                @if !unsuccessful.is_empty() {
                    @let label = format!("Rerun {}", words::some("shard", &unsuccessful));
                    (button(&visit, "primary", &label,
                        &Action::rerun(&name, fire, Some(unsuccessful))))
                }
                (button(&visit, "", "Rerun all", &Action::rerun(&name, fire, None)))
            }
        }
        section.card {
            @if runs.is_empty() { h2.blank { "There is no record of this fire" } }
            table hidden[runs.is_empty()] {
                thead { tr {
                    th { "Shard" } th { "Outcome" } th.wide { "Instance" } th.wide { "Started" }
                    th { "Duration" } th.wide { "Attempt" }
                } }
                tbody { @for run in &runs[window.range.clone()] { tr {
                    td.name {
                        a href=(visit.links.run(&name, fire, run.shard)) { "Shard " (run.shard) }
                    }
                    td.outcome { (parts::outcome(run)) }
                    td.wide { (parts::instance(run.instance.as_deref())) }
                    td.wide { (parts::clock(run.started, job.zone)) }
                    td.number { (parts::duration(run)) }
                    td.wide { (parts::attempt(run)) }
                } } }
            }
            @if let Some(gap) = &known.gap { footer.muted { (gap) } }
        }
        (window.pager(&visit, "shard"))
    };
    Ok(visit.page(Section::Jobs, &name, refresh(runs), content))
}

pub(super) async fn show_run(
    visit: Visit,
    Path((name, fire, shard)): Path<(String, String, u32)>,
) -> Page {
    let fire = parse(&fire)?;
    let job = visit.console.cluster().await?.get(&name).await?;
    let known = visit.console.runs_of(&job, fire, Some(shard)).await;
    let latest = known.runs.last().map(|run| run.state);
    let content = html! {
        (parts::crumbs(&visit, &name))
        div.heading {
            div {
                h1 { "Shard " (shard) " " @if let Some(state) = latest { (parts::state(state)) } }
                p.muted {
                    a href=(visit.links.fire(&name, fire)) {
                        "Fire of " (words::fire(fire, job.zone))
                    }
                    " in " (job.zone)
                }
            }
            div.actions {
                @if matches!(latest, Some(State::Running | State::Waiting)) {
                    (button(&visit, "danger", "Cancel run",
                        &Action::Cancel { job: name.clone(), shard: Some(shard) }))
                } @else {
                    (button(&visit, "primary", "Rerun shard",
                        &Action::rerun(&name, fire, Some(vec![shard]))))
                }
            }
        }
        @for run in known.runs.iter().rev() { (attempt(run, fire, job.zone)) }
        @if latest.is_none() { section.card.blank { h2 { "There is no record of this run" } } }
        @if let Some(gap) = &known.gap { p.muted { (gap) } }
    };
    Ok(visit.page(Section::Jobs, &name, refresh(known.runs.last()), content))
}

fn attempt(run: &Run, fire: FireId, zone: Zone) -> Markup {
    html! {
        section.card.attempt {
            header {
                h2 {
                    @match run.number() {
                        Some(number) => { "Attempt " (number) },
                        None => "Not started"
                    }
                }
                (parts::state(run.state))
                @if let Some(source) = &run.source { span.tag { (source) } }
            }
            @if let Some(started) = run.number().and(run.started) {
                dl.facts {
                    div { dt { "Instance" } dd { (parts::instance(run.instance.as_deref())) } }
                    div { dt { "Started" } dd {
                        (parts::clock(run.started, zone))
                        small { (words::duration(started - fire.time())) " after the fire" }
                    } }
                    div { dt { "Ended" } dd { (parts::clock(run.ended, zone)) } }
                    div { dt { "Duration" } dd { (parts::duration(run)) } }
                }
            }
            @if let Some(message) = &run.message { pre.message.(run.state.as_str()) { (message) } }
        }
    }
}
