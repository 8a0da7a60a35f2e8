//! Errors as RFC 9457 problem documents.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};

use super::server::observe::request_id;
use crate::app::{Error, Fault, wire::Problem};

pub const CONTENT_TYPE: &str = "application/problem+json";

pub fn status(fault: Fault) -> StatusCode {
    match fault {
        Fault::Malformed => StatusCode::BAD_REQUEST,
        Fault::Unauthenticated => StatusCode::UNAUTHORIZED,
        Fault::Forbidden => StatusCode::FORBIDDEN,
        Fault::NotFound => StatusCode::NOT_FOUND,
        Fault::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
        Fault::TooSlow => StatusCode::REQUEST_TIMEOUT,
        Fault::Conflict => StatusCode::CONFLICT,
        Fault::Gone => StatusCode::GONE,
        Fault::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Fault::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
        Fault::TooMany => StatusCode::TOO_MANY_REQUESTS,
        Fault::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        Fault::Internal => StatusCode::INTERNAL_SERVER_ERROR,
    }
}

impl From<Error> for Problem {
    fn from(Error { fault, detail, field }: Error) -> Self {
        let status = status(fault);
        let title = status.canonical_reason().unwrap_or_default().to_owned();
        Self { kind: "about:blank".to_owned(), title, status: status.as_u16(), detail, field, request_id: request_id() }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status = status(self.fault);
        let advice = match self.fault {
            Fault::Unauthenticated => Some([(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            Fault::TooMany | Fault::Unavailable => Some([(header::RETRY_AFTER, HeaderValue::from(2))]),
            Fault::TooSlow => Some([(header::CONNECTION, HeaderValue::from_static("close"))]),
            _ => None,
        };
        (status, [(header::CONTENT_TYPE, CONTENT_TYPE)], advice, Json(Problem::from(self))).into_response()
    }
}
