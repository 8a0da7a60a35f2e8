//! Named runs.

use axum::{Json, extract::State};

use super::{
    batches,
    extract::{JsonBody, Path, Query},
    reply::Created,
};
use crate::app::{
    App, Caller, Result,
    wire::{BatchView, NewRegrades, NewRun, Page, Paging, RunComparison, RunTrialView, RunView},
};

/// Name a run
#[utoipa::path(post, path = "/v1/runs", request_body = NewRun, responses((status = 201, body = RunView)))]
pub(crate) async fn create_run(
    State(app): State<App>,
    caller: Caller,
    JsonBody(new): JsonBody<NewRun>,
) -> Result<Created<RunView>> {
    app.create_run(&caller, new).await.map(Created)
}

/// List runs with their scores, newest first
#[utoipa::path(get, path = "/v1/runs", params(Paging), responses((status = 200, body = Page<RunView>)))]
pub(crate) async fn list_runs(
    State(app): State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RunView>>> {
    app.runs(&caller, &paging).await.map(Json)
}

/// List a run's trials, oldest first
#[utoipa::path(get, path = "/v1/runs/{id}/trials", params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<RunTrialView>)))]
pub(crate) async fn list_run_trials(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RunTrialView>>> {
    app.run_trials(&caller, &id, &paging).await.map(Json)
}

/// Compare another run with this one
#[utoipa::path(get, path = "/v1/runs/{id}/comparisons/{other}", params(("id" = String, Path), ("other" = String, Path)),
    responses((status = 200, body = RunComparison)))]
pub(crate) async fn compare_runs(
    State(app): State<App>,
    caller: Caller,
    Path((id, other)): Path<(String, String)>,
) -> Result<Json<RunComparison>> {
    app.compare_runs(&caller, &id, &other).await.map(Json)
}

/// Grade earlier trials' submissions on their tasks' newest versions, as trials of this run
#[utoipa::path(post, path = "/v1/runs/{id}/regrades", params(("id" = String, Path)), request_body = NewRegrades,
    responses((status = 200, body = BatchView)))]
pub(crate) async fn regrade(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(new): JsonBody<NewRegrades>,
) -> Result<Json<BatchView>> {
    Ok(Json(BatchView { items: app.regrade(&caller, &id, new).await?.into_iter().map(batches::item).collect() }))
}
