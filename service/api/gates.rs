//! Held-out gates.

use axum::{Json, extract::State, http::HeaderMap, response::Response};

use super::{
    extract::{Agent, Author, JsonBody, Path, Query, SubmissionBody, idempotency_key},
    reply::{Created, done_or_accepted},
};
use crate::app::{
    App, Caller, Result,
    wire::{GateView, GenerationView, NewGate, NewGeneration, Page, Paging, Wait},
};

/// Set up a gate
#[utoipa::path(post, path = "/v1/gates", request_body = NewGate, responses((status = 201, body = GateView)))]
pub(crate) async fn create_gate(
    State(app): State<App>,
    Author(caller): Author,
    JsonBody(new): JsonBody<NewGate>,
) -> Result<Created<GateView>> {
    app.create_gate(&caller, new).await.map(Created)
}

/// List gates, newest first
#[utoipa::path(get, path = "/v1/gates", params(Paging), responses((status = 200, body = Page<GateView>)))]
pub(crate) async fn list_gates(
    State(app): State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<GateView>>> {
    app.gates(&caller, &paging).await.map(Json)
}

/// Show a gate with its generations
#[utoipa::path(get, path = "/v1/gates/{id}", params(("id" = String, Path)), responses((status = 200, body = GateView)))]
pub(crate) async fn show_gate(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<GateView>> {
    app.gate(&caller, &id).await.map(Json)
}

/// Submit a generation
#[utoipa::path(post, path = "/v1/gates/{id}/generations", request_body = NewGeneration,
    params(("id" = String, Path), Wait, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry free")),
    responses((status = 200, description = "Decided", body = GenerationView), (status = 202, description = "Accepted", body = GenerationView)))]
pub(crate) async fn submit_generation(
    State(app): State<App>,
    Agent(caller): Agent,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    SubmissionBody(request): SubmissionBody<NewGeneration>,
) -> Result<Response> {
    let generation = app.submit_generation(&caller, &id, request, idempotency_key(&headers).as_deref(), wait).await?;
    Ok(done_or_accepted(generation.is_settled(), generation))
}

/// Show a generation with its seen trials
#[utoipa::path(get, path = "/v1/gates/{id}/generations/{number}", params(("id" = String, Path), ("number" = i32, Path), Wait),
    responses((status = 200, body = GenerationView)))]
pub(crate) async fn show_generation(
    State(app): State<App>,
    caller: Caller,
    Path((id, number)): Path<(String, i32)>,
    Query(wait): Query<Wait>,
) -> Result<Json<GenerationView>> {
    app.generation(&caller, &id, number, wait).await.map(Json)
}
