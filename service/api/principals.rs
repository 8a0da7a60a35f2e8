//! Principals and tokens.

use axum::{Json, extract::State};

use super::{
    extract::{Admin, AnyCaller, JsonBody, Path, Query, Reviewer},
    reply::Created,
};
use crate::{
    app::{
        App, Caller, Result,
        wire::{NewPrincipal, NewTaskToken, NewToken, Page, Paging, PrincipalView, ReadView, TaskTokenView, TokenView},
    },
    domain::TokenId,
};

/// Who the token belongs to
#[utoipa::path(get, path = "/v1/me", responses((status = 200, body = PrincipalView)))]
pub(crate) async fn me(AnyCaller(caller): AnyCaller) -> Json<PrincipalView> {
    Json(caller.into())
}

/// Make a principal
#[utoipa::path(post, path = "/v1/principals", request_body = NewPrincipal, responses((status = 201, body = PrincipalView)))]
pub(crate) async fn add_principal(
    State(app): State<App>,
    Admin(caller): Admin,
    JsonBody(new): JsonBody<NewPrincipal>,
) -> Result<Created<PrincipalView>> {
    app.add_principal(&caller, new).await.map(Created)
}

/// List principals
#[utoipa::path(get, path = "/v1/principals", params(Paging), responses((status = 200, body = Page<PrincipalView>)))]
pub(crate) async fn list_principals(
    State(app): State<App>,
    Admin(caller): Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<PrincipalView>>> {
    app.principals(&caller, &paging).await.map(Json)
}

/// Make a token
#[utoipa::path(post, path = "/v1/tokens", request_body = NewToken, responses((status = 201, body = TokenView)))]
pub(crate) async fn add_token(
    State(app): State<App>,
    Admin(caller): Admin,
    JsonBody(new): JsonBody<NewToken>,
) -> Result<Created<TokenView>> {
    app.add_token(&caller, new).await.map(Created)
}

/// Exchange an agent's token for a short-lived one that opens only this task
#[utoipa::path(post, path = "/v1/tasks/{id}/tokens", params(("id" = String, Path)), request_body = NewTaskToken,
    responses((status = 201, body = TaskTokenView)))]
pub(crate) async fn exchange_token(
    State(app): State<App>,
    caller: Caller,
    Path(id): Path<String>,
    JsonBody(new): JsonBody<NewTaskToken>,
) -> Result<Created<TaskTokenView>> {
    app.exchange_token(&caller, &id, new).await.map(Created)
}

/// List tokens, without their secrets
#[utoipa::path(get, path = "/v1/tokens", params(Paging), responses((status = 200, body = Page<TokenView>)))]
pub(crate) async fn list_tokens(
    State(app): State<App>,
    Admin(caller): Admin,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<TokenView>>> {
    app.tokens(&caller, &paging).await.map(Json)
}

/// Revoke a token
#[utoipa::path(delete, path = "/v1/tokens/{id}", params(("id" = Uuid, Path)), responses((status = 200, body = TokenView)))]
pub(crate) async fn revoke_token(
    State(app): State<App>,
    Admin(caller): Admin,
    Path(id): Path<TokenId>,
) -> Result<Json<TokenView>> {
    app.revoke_token(&caller, id).await.map(Json)
}

/// List the reads of hidden and held-out material, newest first
#[utoipa::path(get, path = "/v1/reads", params(Paging), responses((status = 200, body = Page<ReadView>)))]
pub(crate) async fn list_reads(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<ReadView>>> {
    app.hidden_reads(&caller, &paging).await.map(Json)
}
