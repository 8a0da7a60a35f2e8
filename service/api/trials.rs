//! Trials.

use axum::{Json, extract::State, http::HeaderMap, response::Response};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    extract::{AnyCaller, JsonBody, Path, Query, SubmissionBody, TaskCaller, idempotency_key},
    reply::{Created, done_or_accepted},
};
use crate::{
    app::{
        App, Result, json_limits,
        wire::{AnnotationView, NewAnnotation, NewTrial, Page, Paging, TrialFilter, TrialView, Wait},
    },
    domain::TrialId,
};

/// Submit work for grading
#[utoipa::path(post, path = "/v1/trials", request_body = NewTrial,
    params(Wait, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry safe")),
    responses((status = 200, description = "Graded", body = TrialView), (status = 202, description = "Accepted", body = TrialView)))]
pub(crate) async fn submit_trial(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    SubmissionBody(request): SubmissionBody<NewTrial>,
) -> Result<Response> {
    let trial = app.submit(&caller, request, idempotency_key(&headers).as_deref(), wait).await?;
    Ok(done_or_accepted(trial.verdict.is_some(), trial))
}

/// List trials, newest first
#[utoipa::path(get, path = "/v1/trials", params(TrialFilter, Paging), responses((status = 200, body = Page<TrialView>)))]
pub(crate) async fn list_trials(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(filter): Query<TrialFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TrialView>>> {
    app.trials(&caller, filter, &paging).await.map(Json)
}

/// Show a trial
#[utoipa::path(get, path = "/v1/trials/{id}", params(("id" = Uuid, Path), Wait), responses((status = 200, body = TrialView)))]
pub(crate) async fn show_trial(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    Path(id): Path<TrialId>,
    Query(wait): Query<Wait>,
) -> Result<Json<TrialView>> {
    app.trial(&caller, id, wait).await.map(Json)
}

/// Get a trial's console output
#[utoipa::path(get, path = "/v1/trials/{id}/log", params(("id" = Uuid, Path)), responses((status = 200, body = String)))]
pub(crate) async fn get_log(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    Path(id): Path<TrialId>,
) -> Result<String> {
    app.log(&caller, id).await
}

/// An annotation's fields, under the limits of a record.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Fields(#[serde(deserialize_with = "json_limits::record")] Option<Map<String, Value>>);

/// Add a later word on a trial
#[utoipa::path(post, path = "/v1/trials/{id}/annotations", params(("id" = Uuid, Path)), request_body = NewAnnotation,
    responses((status = 201, body = AnnotationView)))]
pub(crate) async fn annotate(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Path(id): Path<TrialId>,
    JsonBody(Fields(fields)): JsonBody<Fields>,
) -> Result<Created<AnnotationView>> {
    app.annotate(&caller, id, NewAnnotation(fields.unwrap_or_default())).await.map(Created)
}

/// List a trial's annotations, oldest first
#[utoipa::path(get, path = "/v1/trials/{id}/annotations", params(("id" = Uuid, Path), Paging), responses((status = 200, body = Page<AnnotationView>)))]
pub(crate) async fn list_annotations(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Path(id): Path<TrialId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<AnnotationView>>> {
    app.annotations(&caller, id, &paging).await.map(Json)
}

/// Cancel a trial that has no verdict yet
#[utoipa::path(post, path = "/v1/trials/{id}/cancel", params(("id" = Uuid, Path)), responses((status = 200, body = TrialView)))]
pub(crate) async fn cancel_trial(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Path(id): Path<TrialId>,
) -> Result<Json<TrialView>> {
    app.cancel(&caller, id).await.map(Json)
}
