//! Pieces that several pages share.

use chrono::{DateTime, Utc};
use elasticjob_core::{ops::Health, schedule::Zone};
use maud::{Markup, html};

use super::Visit;
use crate::{
    action::Action,
    failure::Failure,
    runs::{Run, State},
    web::{forms::Fields, links::with_query},
    words,
};

pub(super) fn capitalized(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(super) fn health_name(health: Health) -> String {
    match health {
        Health::Ok => "OK".to_owned(),
        _ => capitalized(&health.as_str().replace('-', " ")),
    }
}

pub(super) fn health(health: Health) -> Markup {
    html! { span.badge.(health.as_str()) { (health_name(health)) } }
}

pub(super) fn state(state: State) -> Markup {
    html! { span.badge.(state.as_str()) { (capitalized(state.as_str())) } }
}

pub(super) fn dash() -> Markup {
    html! { span.muted { "–" } }
}

/// How far off a time is, with the time itself below.
pub(super) fn when(time: Option<DateTime<Utc>>, zone: Zone) -> Markup {
    let Some(time) = time else { return dash() };
    html! { time { (words::relative(time)) } small { time { (words::clock(time, zone)) } } }
}

pub(super) fn host_and_process(instance: &str) -> (&str, &str) {
    instance.split_once("@-@").unwrap_or((instance, ""))
}

/// An instance's id, with its host standing out.
pub(super) fn instance(id: Option<&str>) -> Markup {
    let Some(id) = id else { return dash() };
    let (host, process) = host_and_process(id);
    html! { span title=(id) { (host) " " code.process { (process) } } }
}

pub(super) fn duration(run: &Run) -> Markup {
    html! { @match run.duration() { Some(length) => (words::duration(length)), None => (dash()) } }
}

pub(super) fn refusal(failure: Option<&Failure>) -> Markup {
    html! {
        @if let Some(failure) = failure { p.callout.failed role="alert" { (failure.message) } }
    }
}

pub(super) fn hidden(fields: &Fields) -> Markup {
    html! { @for (name, value) in &fields.0 { input type="hidden" name=(name) value=(value); } }
}

/// The way back to a job, above the heading of one of its pages.
pub(super) fn crumbs(visit: &Visit, job: &str) -> Markup {
    html! {
        nav.crumbs aria-label="Breadcrumbs" {
            a href=(visit.links.home()) { "Jobs" } " / " a href=(visit.links.job(job)) { (job) }
        }
    }
}

/// Leads to the action's question or, if it has none, performs it.
pub(super) fn button(visit: &Visit, class: &str, label: &str, action: &Action) -> Markup {
    let (fields, target) = (Fields::of_action(action), visit.links.page("action"));
    html! {
        @if !visit.can_change() {
        } @else if action.question().is_some() {
            a.button.(class) href=(with_query(target, &fields)) { (label) }
        } @else {
            form.inline method="post" action=(target) {
                (hidden(&fields)) button.button.(class) { (label) }
            }
        }
    }
}

pub(super) fn clock(time: Option<DateTime<Utc>>, zone: Zone) -> Markup {
    time.map_or_else(dash, |time| html! { time { (words::clock(time, zone)) } })
}

/// A run's state, with its error below. A long one unfolds.
pub(super) fn outcome(run: &Run) -> Markup {
    html! {
        (state(run.state))
        @if let Some(message) = &run.message {
            @let start = words::excerpt(message);
            @if start == message.trim_end() { small { (start) } } @else {
                details { summary { (start) } pre { (message) } }
            }
        }
    }
}

pub(super) fn attempt(run: &Run) -> Markup {
    html! {
        @if let Some(number) = run.number() { (number) " " }
        @if let Some(source) = &run.source { span.muted { (source) } }
    }
}
