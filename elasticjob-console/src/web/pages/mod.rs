//! The pages. Each is whole without script, which only keeps it current.

mod actions;
mod cron;
mod fire;
mod grid;
mod history;
mod instances;
mod job;
mod jobs;
mod parts;
mod settings;
mod tree;
mod visit;
mod window;

use std::sync::Arc;

use axum::{
    Router,
    http::{Method, StatusCode},
    middleware,
    response::{IntoResponse, Response},
    routing::get,
};
use maud::html;

use self::{
    visit::{Refresh, Section, Visit},
    window::Window,
};
use super::Console;
use crate::failure::{Failure, Kind};

type Page = Result<Response, Failure>;

pub(super) fn routes(console: &Arc<Console>) -> Router<Arc<Console>> {
    let unknown = async || Kind::NotFound.because("the console has no such page");
    Router::new()
        .route("/", get(jobs::show))
        .route("/jobs/{job}", get(job::show))
        .route("/jobs/{job}/settings", get(settings::show).post(settings::save))
        .route("/jobs/{job}/fires/{fire}", get(fire::show_fire))
        .route("/jobs/{job}/fires/{fire}/{shard}", get(fire::show_run))
        .route("/instances", get(instances::show))
        .route("/history", get(history::show))
        .route("/cron", get(cron::show))
        .route("/tree", get(tree::show))
        .route("/action", get(actions::ask).post(actions::perform))
        .route("/{*rest}", get(unknown))
        .route_layer(middleware::map_response_with_state(Arc::clone(console), show_failure))
}

async fn show_failure(visit: Visit, method: Method, response: Response) -> Response {
    let Some(failure) = response.extensions().get::<Failure>() else { return response };
    let (title, refresh) = match failure.kind {
        Kind::Unreachable if method == Method::GET => ("No connection", Refresh::Live),
        Kind::NotFound => ("Not found", Refresh::Never),
        _ => ("That did not work", Refresh::Never),
    };
    let content = html! {
        section.card.blank {
            h1 { (title) }
            p #failure { (parts::capitalized(&failure.message)) }
            @if refresh == Refresh::Live {
                p.muted { "This page keeps trying." }
            } @else {
                a.button href=(visit.links.home()) { "All jobs" }
            }
        }
    };
    with_status(failure.kind.status(), visit.page(Section::Jobs, title, refresh, content))
}

fn with_status(status: StatusCode, page: Response) -> Response {
    (status, page).into_response()
}
