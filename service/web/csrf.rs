//! Two independent checks that a form was sent from one of our own pages.

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    http::HeaderMap,
    middleware::Next,
    response::Response,
};

use super::layout::Result;
use crate::{app::Fault, domain::Digest};

/// Room for the longest comment with every byte percent-encoded, and for one that is too long to be handed back.
const MAX_FORM_BYTES: usize = 1 << 20;

pub(crate) async fn refuse_other_sites(request: Request, next: Next) -> Result<Response> {
    if !request.method().is_safe() && !is_same_origin(request.headers()) {
        return Err(Fault::Forbidden.because("this form was sent from another site, so nothing was done").into());
    }
    Ok(next.run(request).await)
}

fn is_same_origin(headers: &HeaderMap) -> bool {
    let text = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        // Browsers send `Sec-Fetch-Site` only to https and loopback addresses.
        (None, Some(origin)) => origin
            .split_once("://")
            .is_some_and(|(_, host)| [text("host"), text("x-forwarded-host")].contains(&Some(host))),
        (None, None) => true,
    }
}

/// What a form must repeat. Only the holder of the cookie can work it out, and it does not give the cookie away.
pub fn token(cookie: &str) -> String {
    hex::encode(Digest::of_parts([b"csrf".as_slice(), cookie.as_bytes()]).0)
}

pub fn check(cookie: Option<&str>, sent: &str) -> crate::app::Result<()> {
    // Hashes are compared, so that the time taken says nothing of the token.
    if cookie.is_some_and(|cookie| Digest::of(token(cookie)) == Digest::of(sent)) {
        return Ok(());
    }
    Err(Fault::Forbidden
        .because("this form is out of date, so nothing was done; load its page afresh and send it again"))
}

/// Gives the request back once its form has shown the token.
pub(crate) async fn checked(request: Request, cookie: &str) -> crate::app::Result<Request> {
    if request.method().is_safe() {
        return Ok(request);
    }
    let (parts, body) = request.into_parts();
    let body = to_bytes(body, MAX_FORM_BYTES).await.map_err(|_| Fault::TooLarge.because("the form is over 1 MiB"))?;
    let fields: Vec<(String, String)> = serde_urlencoded::from_bytes(&body).unwrap_or_default();
    check(Some(cookie), fields.iter().find(|(name, _)| name == "csrf").map_or("", |(_, value)| value))?;
    Ok(Request::from_parts(parts, Body::from(body)))
}
