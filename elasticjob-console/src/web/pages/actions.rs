//! Asking before an action, and performing it.

use axum::response::Response;
use maud::{Markup, html};

use super::{Page, Refresh, Section, Visit, parts, with_status};
use crate::{
    action::{Action, Question},
    failure::{Failure, Kind},
    web::forms::Fields,
};

pub(super) async fn ask(visit: Visit) -> Page {
    let action = visit.query.to_action()?;
    visit.console.access.check_may_change()?;
    let question = action.question().ok_or(Kind::Invalid.because("this action needs no page"))?;
    Ok(confirmation(&visit, &action, &question, None))
}

pub(super) async fn perform(visit: Visit, form: String) -> Page {
    let action = Fields::parse(&form).to_action()?;
    match (visit.console.perform(&action).await, action.question()) {
        (Ok(done), _) if matches!(action, Action::Remove { .. }) => {
            Ok(visit.go_on(visit.links.home(), done.message))
        }
        (Ok(done), _) => Ok(visit.go_on(origin(&visit, &action), done.message)),
        (Err(failure), Some(question)) => {
            let page = confirmation(&visit, &action, &question, Some(&failure));
            Ok(with_status(failure.kind.status(), page))
        }
        (Err(failure), None) => Err(failure),
    }
}

fn origin(visit: &Visit, action: &Action) -> String {
    action.job().map_or_else(|| visit.links.page("instances"), |job| visit.links.job(job))
}

fn confirmation(
    visit: &Visit,
    action: &Action,
    question: &Question,
    failure: Option<&Failure>,
) -> Response {
    let mut fields = Fields::of_action(action);
    let mut input = |name: &str, label: &str, hint: &str| -> Markup {
        html! { label.field {
            span { (label) }
            input name=(name) value=[fields.take(name)] autocomplete="off" spellcheck="false";
            small { (hint) }
        } }
    };
    let inputs = html! {
        @match action {
            Action::Trigger { .. } => {
                (input("parameter", "Parameter",
                    "Optional. It replaces jobParameter for this fire."))
            }
            Action::Rerun { .. } => {
                (input("fire", "Fire", "Its time with an offset, or the id of a manual fire."))
                (input("shards", "Shards", "Such as 0, 2. Leave it empty for all."))
                (input("shard_count", "Shard count",
                    "Needed only if the job has no record of the fire."))
            }
            _ => {}
        }
    };
    let verb = parts::capitalized(&fields.get("action").unwrap_or_default().replace('-', " "));
    let verb = match action {
        Action::Cancel { .. } => "Cancel run",
        Action::Shutdown { .. } => "Shut down",
        _ => &verb,
    };
    let content = html! {
        form.card.dialog method="post" action=(visit.links.page("action")) {
            h1 { (question.title) }
            p { (question.consequence) }
            (parts::refusal(failure))
            (inputs)
            (parts::hidden(&fields))
            div.actions {
                button #confirm.button.primary.danger[question.is_destructive] { (verb) }
                a.button href=(origin(visit, action)) { "Go back" }
            }
        }
    };
    let section = if action.job().is_some() { Section::Jobs } else { Section::Instances };
    visit.page(section, &question.title, Refresh::Never, content)
}
