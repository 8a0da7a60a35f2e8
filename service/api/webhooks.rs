//! Webhooks.

use axum::{Json, extract::State};

use super::{
    extract::{Admin, JsonBody, Path, Query},
    reply::Created,
};
use crate::{
    app::{
        App, Result,
        wire::{DeliveryView, NewWebhook, Page, Paging, WebhookView},
    },
    domain::WebhookId,
};

/// Make a webhook
#[utoipa::path(post, path = "/v1/webhooks", request_body = NewWebhook, responses((status = 201, body = WebhookView)))]
pub(crate) async fn add_webhook(
    State(app): State<App>,
    Admin(caller): Admin,
    JsonBody(new): JsonBody<NewWebhook>,
) -> Result<Created<WebhookView>> {
    app.add_webhook(&caller, new).await.map(Created)
}

/// List webhooks, without their secrets
#[utoipa::path(get, path = "/v1/webhooks", params(Paging), responses((status = 200, body = Page<WebhookView>)))]
pub(crate) async fn list_webhooks(
    State(app): State<App>,
    Admin(caller): Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<WebhookView>>> {
    app.webhooks(&caller, &paging).await.map(Json)
}

/// Delete a webhook and its deliveries
#[utoipa::path(delete, path = "/v1/webhooks/{id}", params(("id" = Uuid, Path)), responses((status = 200, body = WebhookView)))]
pub(crate) async fn delete_webhook(
    State(app): State<App>,
    Admin(caller): Admin,
    Path(id): Path<WebhookId>,
) -> Result<Json<WebhookView>> {
    app.delete_webhook(&caller, id).await.map(Json)
}

/// List a webhook's deliveries, newest first
#[utoipa::path(get, path = "/v1/webhooks/{id}/deliveries", params(("id" = Uuid, Path), Paging),
    responses((status = 200, body = Page<DeliveryView>)))]
pub(crate) async fn list_deliveries(
    State(app): State<App>,
    Admin(caller): Admin,
    Path(id): Path<WebhookId>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DeliveryView>>> {
    app.deliveries(&caller, id, &paging).await.map(Json)
}
