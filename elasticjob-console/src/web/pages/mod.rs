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

use std::{convert::Infallible, sync::Arc};

use axum::{
    Router,
    extract::{FromRequestParts, NestedPath},
    http::{Method, StatusCode, request::Parts},
    middleware,
    response::{Html, IntoResponse, Redirect, Response},
    routing::get,
};
use maud::{DOCTYPE, Markup, html};

use super::{
    Console,
    forms::Fields,
    links::{Links, with_query},
};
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

/// The part of the navigation that a page belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Section {
    Jobs,
    Instances,
    History,
    Cron,
    Tree,
}

/// Whether a page refreshes itself.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Refresh {
    Live,
    Never,
}

/// What every page needs to know about its request.
struct Visit {
    console: Arc<Console>,
    links: Links,
    query: Fields,
    notice: Option<u64>,
}

impl FromRequestParts<Arc<Console>> for Visit {
    type Rejection = Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        console: &Arc<Console>,
    ) -> Result<Self, Infallible> {
        let mut query = Fields::of_query(parts);
        Ok(Self {
            console: Arc::clone(console),
            links: Links::new(parts.extensions.get().map_or("", NestedPath::as_str)),
            notice: query.take("notice").and_then(|number| number.parse().ok()),
            query,
        })
    }
}

impl Visit {
    fn can_change(&self) -> bool {
        !self.console.access.is_read_only
    }

    /// A position in a long list; the start unless the query holds a number.
    fn offset(&self, name: &str) -> usize {
        self.query.get(name).and_then(|offset| offset.parse().ok()).unwrap_or(0)
    }

    /// This page with one field of its query changed.
    fn varied(&self, name: &str, value: impl ToString) -> String {
        format!("?{}", self.query.clone().with(name, value).encode())
    }

    fn go_on(&self, page: String, notice: String) -> Response {
        let notice = Fields::default().with("notice", self.console.notices.post(notice));
        Redirect::to(&with_query(page, &notice)).into_response()
    }

    fn page(&self, section: Section, title: &str, refresh: Refresh, content: Markup) -> Response {
        let (links, namespace) = (&self.links, self.console.operations.namespace());
        let notice = self.notice.and_then(|number| self.console.notices.take(number));
        let sections = [
            (Section::Jobs, "Jobs", links.home()),
            (Section::Instances, "Instances", links.page("instances")),
            (Section::History, "History", links.page("history")),
            (Section::Cron, "Cron", links.page("cron")),
            (Section::Tree, "Tree", links.page("tree")),
        ];
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    title { (title) " · " (namespace) " · ElasticJob" }
                    link rel="icon" href=(links.page("assets/icon.svg"));
                    link rel="stylesheet" href=(links.page("assets/console.css"));
                    script type="module" src=(links.page("assets/console.js")) {}
                }
                body {
                    header.top {
                        a.brand href=(links.home()) {
                            img src=(links.page("assets/icon.svg")) alt="" width="22" height="22";
                            "ElasticJob"
                        }
                        nav aria-label="Sections" {
                            @for (this, name, href) in sections {
                                @let current = (this == section).then_some("page");
                                a.tab href=(href) aria-current=[current] { (name) }
                            }
                        }
                        div.context {
                            @if !self.can_change() { span.tag { "read-only" } }
                            span title="Namespace" { "/" (namespace) }
                            span #pulse title="This page refreshes itself" hidden { "live" }
                        }
                    }
                    div #outage role="alert" hidden {}
                    @if let Some(notice) = notice { div #notice role="status" { (notice) } }
                    main data-live[refresh == Refresh::Live] { (content) }
                }
            }
        };
        Html(document.into_string()).into_response()
    }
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
