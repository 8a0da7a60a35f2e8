//! Experiments.

use axum::{Json, extract::State, http::HeaderMap, response::IntoResponse};

use super::{
    extract::{JsonBody, Path, Query, Staff},
    reply::Created,
    weekly::{chosen_format, formatted},
};
use crate::{
    app::{
        App, Caller, Result,
        wire::{CellView, ExperimentView, NewAmendment, NewDecision, NewExperiment, Page, Paging, WhichFormat},
    },
    domain::experiment::{Amendment, Decision},
    report::experiment::ExperimentReport,
};

/// Register an experiment
#[utoipa::path(post, path = "/v1/experiments", request_body = NewExperiment, responses((status = 201, body = ExperimentView)))]
pub(crate) async fn register_experiment(
    State(app): State<App>,
    Staff(caller): Staff,
    JsonBody(new): JsonBody<NewExperiment>,
) -> Result<Created<ExperimentView>> {
    app.register_experiment(&caller, new).await.map(Created)
}

/// List every experiment, newest first
#[utoipa::path(get, path = "/v1/experiments", params(Paging), responses((status = 200, body = Page<ExperimentView>)))]
pub(crate) async fn list_experiments(
    State(app): State<App>,
    Staff(caller): Staff,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ExperimentView>>> {
    app.experiments(&caller, &paging).await.map(Json)
}

/// Show an experiment, with its amendments and decisions
#[utoipa::path(get, path = "/v1/experiments/{id}", params(("id" = String, Path)), responses((status = 200, body = ExperimentView)))]
pub(crate) async fn show_experiment(
    State(app): State<App>,
    Staff(caller): Staff,
    Path(id): Path<String>,
) -> Result<Json<ExperimentView>> {
    app.experiment(&caller, &id).await.map(Json)
}

/// List an experiment's cells, in the order in which to run them
#[utoipa::path(get, path = "/v1/experiments/{id}/cells", params(("id" = String, Path), Paging),
    responses((status = 200, body = Page<CellView>)))]
pub(crate) async fn list_cells(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<CellView>>> {
    app.experiment_cells(&caller, &id, &paging).await.map(Json)
}

/// Amend an experiment
#[utoipa::path(post, path = "/v1/experiments/{id}/amendments", params(("id" = String, Path)), request_body = NewAmendment,
    responses((status = 201, body = Amendment)))]
pub(crate) async fn amend_experiment(
    State(app): State<App>,
    Staff(caller): Staff,
    Path(id): Path<String>,
    JsonBody(new): JsonBody<NewAmendment>,
) -> Result<Created<Amendment>> {
    app.amend_experiment(&caller, &id, new).await.map(Created)
}

/// Record a decision
#[utoipa::path(post, path = "/v1/experiments/{id}/decisions", params(("id" = String, Path)), request_body = NewDecision,
    responses((status = 201, body = Decision)))]
pub(crate) async fn decide_experiment(
    State(app): State<App>,
    Staff(caller): Staff,
    Path(id): Path<String>,
    JsonBody(new): JsonBody<NewDecision>,
) -> Result<Created<Decision>> {
    app.decide_experiment(&caller, &id, new).await.map(Created)
}

/// Get an experiment's report
#[utoipa::path(get, path = "/v1/experiments/{id}/report", params(("id" = String, Path), WhichFormat),
    responses((status = 200,
        content((ExperimentReport = "application/json"), (String = "text/markdown"), (String = "text/html"), (String = "text/csv")))))]
pub(crate) async fn show_experiment_report(
    State(app): State<App>,
    Staff(caller): Staff,
    Path(id): Path<String>,
    Query(which): Query<WhichFormat>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let format = chosen_format(which, &headers);
    Ok(formatted(format, app.experiment_report_as(&caller, &id, format).await?))
}
