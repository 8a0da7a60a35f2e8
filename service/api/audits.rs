//! Audits of tasks.

use axum::{Json, extract::State, response::Response};

use super::{
    extract::{JsonBody, Path, Query, Staff},
    reply::done_or_accepted,
};
use crate::{
    app::{
        App, Result,
        wire::{AuditView, NewAudit, Wait},
    },
    domain::AuditId,
};

/// Audit a task's version
#[utoipa::path(post, path = "/v1/tasks/{id}/audits", params(("id" = String, Path), Wait), request_body = NewAudit,
    responses((status = 200, description = "Done", body = AuditView), (status = 202, description = "Queued", body = AuditView)))]
pub(crate) async fn audit_task(
    State(app): State<App>,
    Staff(caller): Staff,
    Path(id): Path<String>,
    Query(wait): Query<Wait>,
    JsonBody(new): JsonBody<NewAudit>,
) -> Result<Response> {
    let audit = app.request_audit(&caller, &id, new, wait).await?;
    Ok(done_or_accepted(audit.result.is_some(), audit))
}

/// Show an audit
#[utoipa::path(get, path = "/v1/tasks/{id}/audits/{audit}", params(("id" = String, Path), ("audit" = Uuid, Path), Wait),
    responses((status = 200, body = AuditView)))]
pub(crate) async fn show_audit(
    State(app): State<App>,
    Staff(caller): Staff,
    Path((id, audit)): Path<(String, AuditId)>,
    Query(wait): Query<Wait>,
) -> Result<Json<AuditView>> {
    app.audit(&caller, &id, audit, wait).await.map(Json)
}
