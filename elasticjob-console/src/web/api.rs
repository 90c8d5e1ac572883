//! The JSON API.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        Path, State,
        rejection::{BytesRejection, PathRejection},
    },
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::{any, get, post},
};
use chrono::{DateTime, Utc};
use elasticjob_core::settings::parse_duration;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    Console,
    forms::{self, Fields},
};
use crate::{
    action::Action,
    explain::{DEFAULT_FIRES, Explanation},
    failure::{Failure, Kind},
    history::HistoryFilter,
    overview::{self, JobFilter},
};

const MAX_WAIT: Duration = Duration::from_hours(1);

type Shared = State<Arc<Console>>;
type Reply = Result<Response, Failure>;
/// Axum would answer a rejection itself, in plain text.
type InPath<T> = Result<Path<T>, PathRejection>;

pub(super) fn routes() -> Router<Arc<Console>> {
    let unknown = async || Kind::NotFound.because("the API has no such address");
    let wrong_method = async || {
        let failure = Failure::invalid("the API reads with GET, and takes actions with POST");
        (StatusCode::METHOD_NOT_ALLOWED, failure)
    };
    Router::new()
        .route("/api/v1/jobs", get(jobs))
        .route("/api/v1/jobs/{job}", get(job))
        .route("/api/v1/jobs/{job}/{action}", post(act))
        .route("/api/v1/all-jobs/{action}", post(act))
        .route("/api/v1/instances", get(instances))
        .route("/api/v1/history", get(history))
        .route("/api/v1/dump", get(dump))
        .route("/api/v1/cron", get(cron))
        .method_not_allowed_fallback(wrong_method)
        .route("/api/{*rest}", any(unknown))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Scope {
    job: Option<String>,
}

async fn jobs(State(console): Shared, query: Fields) -> Reply {
    let filter: JobFilter = query.typed()?;
    Ok(Json(filter.summaries(&console.cluster().await?.list().await?)?).into_response())
}

async fn job(State(console): Shared, path: InPath<String>) -> Reply {
    let Path(job) = path.map_err(Failure::invalid)?;
    Ok(Json(console.cluster().await?.get(&job).await?).into_response())
}

async fn instances(State(console): Shared, query: Fields) -> Reply {
    let Scope { job } = query.typed()?;
    let jobs = overview::one_or_all(console.cluster().await?, job.as_deref()).await?;
    Ok(Json(overview::servers(&jobs)).into_response())
}

async fn history(State(console): Shared, query: Fields) -> Reply {
    let filter: HistoryFilter = query.typed()?;
    Ok(Json(filter.page(console.history.as_ref()).await?).into_response())
}

async fn dump(State(console): Shared, query: Fields) -> Reply {
    let Scope { job } = query.typed()?;
    Ok(Json(console.cluster().await?.dump(job.as_deref()).await?).into_response())
}

async fn cron(query: Fields) -> Reply {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Question {
        cron: String,
        zone: Option<String>,
        after: Option<DateTime<Utc>>,
        count: Option<usize>,
    }
    let Question { cron, zone, after, count } = query.typed()?;
    let (after, count) = (after.unwrap_or_else(Utc::now), count.unwrap_or(DEFAULT_FIRES));
    Ok(Json(Explanation::new(&cron, zone.as_deref(), after, count)?).into_response())
}

async fn act(
    State(console): Shared,
    path: InPath<Vec<(String, String)>>,
    query: Fields,
    body: Result<Bytes, BytesRejection>,
) -> Reply {
    let Path(path) = path.map_err(Failure::invalid)?;
    let action = read_action(path, &body.map_err(Failure::invalid)?)?;
    let wait = read_wait(&query, &action)?;
    let mut done = console.perform(&action).await?;
    if let Some(limit) = wait {
        done.wait(&console.operations, limit).await;
    }
    let status = if done.unfinished.is_some() { StatusCode::ACCEPTED } else { StatusCode::OK };
    Ok((status, Json(done)).into_response())
}

fn read_action(path: Vec<(String, String)>, body: &[u8]) -> Result<Action, Failure> {
    let mut fields: Map<String, Value> = match body.trim_ascii() {
        [] => Map::new(),
        json => serde_json::from_slice(json).map_err(|error| {
            Kind::Invalid.because(format_args!("the body is not a JSON object: {error}"))
        })?,
    };
    if fields.contains_key("job") || fields.contains_key("action") {
        return Err(Kind::Invalid.because("the job and the action go in the path, not the body"));
    }
    fields.extend(path.into_iter().map(|(name, value)| (name, value.into())));
    // Settings are text, but `3` and `true` mean the same without their quotes.
    let settings = fields.get_mut("settings").and_then(Value::as_object_mut);
    for value in settings.into_iter().flat_map(Map::values_mut) {
        if value.is_boolean() || value.is_i64() {
            *value = value.to_string().into();
        }
    }
    forms::action(fields)
}

fn read_wait(query: &Fields, action: &Action) -> Result<Option<Duration>, Failure> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Options {
        wait: Option<String>,
    }
    let Some(wait) = query.typed::<Options>()?.wait else { return Ok(None) };
    let problem = match parse_duration(&wait) {
        _ if !matches!(action, Action::Trigger { .. } | Action::Rerun { .. }) => {
            "only trigger and rerun can be waited for".to_owned()
        }
        Ok(wait) if wait <= MAX_WAIT => return Ok(Some(wait)),
        Ok(_) => "at most one hour".to_owned(),
        Err(problem) => problem.to_string(),
    };
    Err(Kind::Invalid.because(format_args!("wait: {problem}")))
}
