//! One request for a page, and the frame that every page is shown in.

use std::{convert::Infallible, sync::Arc};

use axum::{
    extract::{FromRequestParts, NestedPath},
    http::request::Parts,
    response::{Html, IntoResponse, Redirect, Response},
};
use maud::{DOCTYPE, Markup, html};

use crate::web::{
    Console,
    forms::Fields,
    links::{Links, with_query},
};

/// The part of the navigation that a page belongs to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Jobs,
    Instances,
    History,
    Cron,
    Tree,
}

/// Whether a page refreshes itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Refresh {
    Live,
    Never,
}

/// What every page needs to know about its request.
pub(super) struct Visit {
    pub console: Arc<Console>,
    pub links: Links,
    pub query: Fields,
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
    pub fn can_change(&self) -> bool {
        !self.console.access.is_read_only
    }

    /// This page with one field of its query changed.
    pub fn varied(&self, name: &str, value: impl ToString) -> String {
        format!("?{}", self.query.clone().with(name, value).encode())
    }

    pub fn go_on(&self, page: String, notice: String) -> Response {
        let notice = Fields::default().with("notice", self.console.notices.post(notice));
        Redirect::to(&with_query(page, &notice)).into_response()
    }

    pub fn page(
        &self,
        section: Section,
        title: &str,
        refresh: Refresh,
        content: Markup,
    ) -> Response {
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
