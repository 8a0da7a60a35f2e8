//! Keys, signed verdicts, the ledger's export, and replays.

use axum::{
    Json,
    body::Body,
    extract::State,
    http::header,
    response::{IntoResponse, Response},
};

use super::{
    extract::{Path, Query, TaskCaller},
    reply::done_or_accepted,
};
use crate::{
    app::{
        App, Caller, Result,
        wire::{KeyView, Page, Paging, ReplayView, Wait},
    },
    domain::{ReplayId, TrialId},
    formats::dsse::Envelope,
};

/// List the public keys that have signed
#[utoipa::path(get, path = "/v1/keys", params(Paging), responses((status = 200, body = Page<KeyView>)))]
pub(crate) async fn list_keys(
    State(app): State<App>,
    _: TaskCaller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<KeyView>>> {
    app.keys(&paging).await.map(Json)
}

/// Get a trial's verdict, signed
#[utoipa::path(get, path = "/v1/trials/{id}/attestation", params(("id" = Uuid, Path)), responses((status = 200, body = Envelope)))]
pub(crate) async fn get_attestation(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Path(id): Path<TrialId>,
) -> Result<Json<Envelope>> {
    app.attestation(&caller, id).await.map(Json)
}

/// Export the ledger as signed JSON Lines
#[utoipa::path(get, path = "/v1/ledger", responses((status = 200, body = String, content_type = "application/x-ndjson")))]
pub(crate) async fn export_ledger(State(app): State<App>, caller: Caller) -> Result<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, "application/x-ndjson")], Body::from_stream(app.export(&caller).await?)))
}

/// Grade a trial's submission again
#[utoipa::path(post, path = "/v1/trials/{id}/replays", params(("id" = Uuid, Path), Wait),
    responses((status = 200, description = "Replayed", body = ReplayView), (status = 202, description = "Queued", body = ReplayView)))]
pub(crate) async fn replay_trial(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<TrialId>,
    Query(wait): Query<Wait>,
) -> Result<Response> {
    let replay = app.request_replay(&caller, id, wait).await?;
    Ok(done_or_accepted(replay.result.is_some(), replay))
}

/// Show a replay
#[utoipa::path(get, path = "/v1/trials/{id}/replays/{replay}", params(("id" = Uuid, Path), ("replay" = Uuid, Path), Wait),
    responses((status = 200, body = ReplayView)))]
pub(crate) async fn show_replay(
    State(app): State<App>,
    caller: Caller,
    Path((id, replay)): Path<(TrialId, ReplayId)>,
    Query(wait): Query<Wait>,
) -> Result<Json<ReplayView>> {
    app.replay(&caller, id, replay, wait).await.map(Json)
}
