//! Tasks.

use axum::{Json, body::Body, extract::State, response::Response};

use super::{
    extract::{Author, JsonBody, Path, Query, TaskCaller},
    openapi::Binary,
    reply::{self, Created, done_or_accepted},
    server::body,
};
use crate::{
    app::{
        App, Result,
        wire::{
            NewRevocation, Page, Paging, RevocationView, SealFilter, SealSummary, SealView, TaskView, Wait,
            WhichVersion,
        },
    },
    domain::{SealId, verdict::SealState},
};

fn sealing(seal: SealView) -> Response {
    done_or_accepted(seal.state != SealState::Sealing, seal)
}

/// Seal a task, sent as a tar.gz of its folder
#[utoipa::path(post, path = "/v1/tasks", params(Wait), request_body(content = Binary, content_type = "application/gzip"),
    responses((status = 200, description = "Sealed or refused", body = SealView), (status = 202, description = "Still sealing", body = SealView)))]
pub(crate) async fn seal_task(
    State(app): State<App>,
    Author(caller): Author,
    Query(wait): Query<Wait>,
    upload: Body,
) -> Result<Response> {
    let upload = body::spool(upload, app.settings.task_limit().bytes).await?;
    app.seal(&caller, upload, wait).await.map(sealing)
}

/// Follow a request to seal
#[utoipa::path(get, path = "/v1/seals/{seal}", params(("seal" = Uuid, Path), Wait),
    responses((status = 200, description = "Sealed or refused", body = SealView), (status = 202, description = "Still sealing", body = SealView)))]
pub(crate) async fn show_seal(
    State(app): State<App>,
    Author(caller): Author,
    Path(seal): Path<SealId>,
    Query(wait): Query<Wait>,
) -> Result<Response> {
    app.seal_status(&caller, seal, wait).await.map(sealing)
}

/// List requests to seal, newest first
#[utoipa::path(get, path = "/v1/seals", params(SealFilter, Paging), responses((status = 200, body = Page<SealSummary>)))]
pub(crate) async fn list_seals(
    State(app): State<App>,
    Author(caller): Author,
    Query(filter): Query<SealFilter>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<SealSummary>>> {
    app.seals(&caller, filter, &paging).await.map(Json)
}

/// Cancel a request to seal
#[utoipa::path(post, path = "/v1/seals/{seal}/cancel", params(("seal" = Uuid, Path)), responses((status = 200, body = SealView)))]
pub(crate) async fn cancel_seal(
    State(app): State<App>,
    Author(caller): Author,
    Path(seal): Path<SealId>,
) -> Result<Json<SealView>> {
    app.cancel_seal(&caller, seal).await.map(Json)
}

/// List each task's current version
#[utoipa::path(get, path = "/v1/tasks", params(Paging), responses((status = 200, body = Page<TaskView>)))]
pub(crate) async fn list_tasks(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TaskView>>> {
    app.tasks(&caller, &paging).await.map(Json)
}

/// Show a task
#[utoipa::path(get, path = "/v1/tasks/{id}", params(("id" = String, Path), WhichVersion), responses((status = 200, body = TaskView)))]
pub(crate) async fn show_task(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Path(id): Path<String>,
    Query(which): Query<WhichVersion>,
) -> Result<Json<TaskView>> {
    app.task(&caller, &id, which.version).await.map(Json)
}

/// Get a task's start state as a tar.gz
#[utoipa::path(get, path = "/v1/tasks/{id}/workspace", params(("id" = String, Path), WhichVersion),
    responses((status = 200, body = Binary, content_type = "application/gzip")))]
pub(crate) async fn get_workspace(
    State(app): State<App>,
    TaskCaller(caller): TaskCaller,
    Path(id): Path<String>,
    Query(which): Query<WhichVersion>,
) -> Result<Response> {
    let packed = app.workspace(&caller, &id, which.version).await?;
    Ok(reply::from_file("application/gzip", packed.file.clone(), packed.bytes))
}

/// Revoke a version
#[utoipa::path(post, path = "/v1/tasks/{id}/revocations", params(("id" = String, Path)), request_body = NewRevocation,
    responses((status = 201, body = RevocationView)))]
pub(crate) async fn revoke_task(
    State(app): State<App>,
    Author(caller): Author,
    Path(id): Path<String>,
    JsonBody(new): JsonBody<NewRevocation>,
) -> Result<Created<RevocationView>> {
    app.revoke(&caller, &id, new).await.map(Created)
}
