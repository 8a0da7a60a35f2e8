//! Extractors that refuse with a problem document.

use std::borrow::Cow;

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, header, request::Parts},
};
use serde::de::DeserializeOwned;

use super::{
    Connection,
    server::{body, json_size::JsonSize},
};
use crate::{
    app::{App, Caller, Error, Fault, Result},
    domain::Role,
};

/// A caller who may hold a task token. Only routes that keep such a caller to its task take this.
pub struct TaskCaller(pub Caller);

/// A caller who may also be `ci`.
pub struct AnyCaller(pub Caller);

/// Refuses task tokens, so that a new route is closed to them until it says otherwise.
impl FromRequestParts<App> for Caller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let TaskCaller(caller) = TaskCaller::from_request_parts(parts, app).await?;
        caller.require_full_token().map(|()| caller)
    }
}

/// Refuses `ci`, likewise.
impl FromRequestParts<App> for TaskCaller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        match AnyCaller::from_request_parts(parts, app).await? {
            AnyCaller(caller) if caller.acts_as(Role::Ci) => {
                Err(Fault::Forbidden
                    .because("`ci` may only check changes, read those checks, and register deliverables"))
            }
            AnyCaller(caller) => Ok(Self(caller)),
        }
    }
}

impl FromRequestParts<App> for AnyCaller {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let value = parts.headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        let caller = match value.and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => app.authenticate(token).await,
            _ => Err(Fault::Unauthenticated.because("send a token as `Authorization: Bearer TOKEN`")),
        }?;
        tracing::Span::current().record("principal", caller.name());
        app.traffic.spend_request(&caller)?;
        let connection =
            parts.extensions.get::<Connection>().ok_or_else(|| Error::internal("a request has no connection"))?;
        connection.admit(&caller).await.map(|()| Self(caller))
    }
}

/// Callers whose role is checked before their request's body is read.
macro_rules! callers {
    ($($name:ident: $roles:expr;)+) => {$(
        pub struct $name(pub Caller);

        impl FromRequestParts<App> for $name {
            type Rejection = Error;

            async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
                let caller = Caller::from_request_parts(parts, app).await?;
                caller.require(&$roles).map(|()| Self(caller))
            }
        }
    )+};
}

callers! {
    Admin: [Role::Admin];
    Agent: [Role::Agent];
    Author: [Role::Author];
    Reviewer: [Role::Reviewer];
    Staff: [Role::Author, Role::Reviewer];
}

/// A JSON body, whatever its stated content type.
pub struct JsonBody<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for JsonBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        body::json(request.into_body(), app.settings.body_limit(), JsonSize::ORDINARY).await.map(Self)
    }
}

/// A JSON body that carries files, and so may be larger.
pub struct SubmissionBody<T>(pub T);

impl<T: DeserializeOwned + Send + 'static> FromRequest<App> for SubmissionBody<T> {
    type Rejection = Error;

    async fn from_request(request: Request, app: &App) -> Result<Self> {
        let size = JsonSize::of_submission(&app.settings);
        body::json(request.into_body(), app.settings.trial_body_limit(), size).await.map(Self)
    }
}

pub fn idempotency_key(headers: &HeaderMap) -> Option<Cow<'_, str>> {
    headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()))
}

pub struct Query<T>(pub T);

impl<T: DeserializeOwned> FromRequestParts<App> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &App) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri).map(|query| Self(query.0)).map_err(|refusal| {
            let text = refusal.body_text();
            let cause = text.split_once(": ").map_or(text.as_str(), |(_, cause)| cause);
            Error::invalid(
                cause.split_once(": ").map_or("query", |(field, _)| field),
                format!("the query is wrong: {cause}"),
            )
        })
    }
}

pub struct Path<T>(pub T);

impl<T: DeserializeOwned + Send> FromRequestParts<App> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, app).await;
        path.map(|path| Self(path.0)).map_err(|refusal| Fault::NotFound.because(refusal.body_text()))
    }
}
