//! Held-out gates.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, StatusCode},
};

use super::{
    extract::{Author, JsonBody, Path, Query},
    server::{body, json_size::JsonSize},
};
use crate::{
    app::{
        App, Caller, Result,
        wire::{GateView, GenerationView, NewGate, NewGeneration, Page, Paging, Wait},
    },
    domain::role::Role,
};

/// Set up a gate
#[utoipa::path(post, path = "/v1/gates", request_body = NewGate, responses((status = 201, body = GateView)))]
pub async fn create_gate(
    State(app): State<App>,
    Author(caller): Author,
    JsonBody(new): JsonBody<NewGate>,
) -> Result<(StatusCode, Json<GateView>)> {
    Ok((StatusCode::CREATED, Json(app.create_gate(&caller, new).await?)))
}

/// List gates, newest first
#[utoipa::path(get, path = "/v1/gates", params(Paging), responses((status = 200, body = Page<GateView>)))]
pub async fn list_gates(
    State(app): State<App>,
    caller: Caller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<GateView>>> {
    app.gates(&caller, &paging).await.map(Json)
}

/// Show a gate with its generations
#[utoipa::path(get, path = "/v1/gates/{id}", params(("id" = String, Path)), responses((status = 200, body = GateView)))]
pub async fn show_gate(State(app): State<App>, caller: Caller, Path(id): Path<String>) -> Result<Json<GateView>> {
    app.gate(&caller, &id).await.map(Json)
}

/// Submit a generation
#[utoipa::path(post, path = "/v1/gates/{id}/generations", request_body = NewGeneration,
    params(("id" = String, Path), Wait, ("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Makes a retry free")),
    responses((status = 200, description = "Decided", body = GenerationView), (status = 202, description = "Accepted", body = GenerationView)))]
pub async fn submit_generation(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    request: Body,
) -> Result<(StatusCode, Json<GenerationView>)> {
    caller.require(&[Role::Agent])?;
    let request = body::json(request, app.settings.trial_body_limit(), JsonSize::of_submission(&app.settings)).await?;
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let generation = app.submit_generation(&caller, &id, request, key.as_deref(), wait).await?;
    Ok((if generation.is_settled() { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(generation)))
}

/// Show a generation with its seen trials
#[utoipa::path(get, path = "/v1/gates/{id}/generations/{number}", params(("id" = String, Path), ("number" = i32, Path), Wait),
    responses((status = 200, body = GenerationView)))]
pub async fn show_generation(
    State(app): State<App>,
    caller: Caller,
    Path((id, number)): Path<(String, i32)>,
    Query(wait): Query<Wait>,
) -> Result<Json<GenerationView>> {
    app.generation(&caller, &id, number, wait).await.map(Json)
}
