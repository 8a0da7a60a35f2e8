//! Signing in and out, and the gate in front of every other page.

use askama::Template;
use axum::{
    Extension,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    csrf,
    forms::{self, Query, own_page},
    layout::{self, Failure, Result, Viewer},
    show,
};
use crate::{
    api::{Connection, status},
    app::{App, Error},
};

const SESSION: &str = "proctor_session";
/// Ties the sign-in form to one browser, which has no session yet.
const VISITOR: &str = "proctor_visitor";

fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Another program on this host may have set cookies that are not ASCII.
    let pairs = headers.get_all(header::COOKIE).iter().flat_map(|line| line.as_bytes().split(|&byte| byte == b';'));
    let mut values = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().strip_prefix(name)?.strip_prefix('='));
    values.find(|value| value.len() == 64 && value.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// An empty value removes the cookie.
fn set_cookie(request: &HeaderMap, name: &str, value: &str) -> [(header::HeaderName, String); 1] {
    let scheme = request.get("x-forwarded-proto").and_then(|value| value.to_str().ok()?.split(',').next());
    let secure = if scheme.is_some_and(|scheme| scheme.trim().eq_ignore_ascii_case("https")) { "; Secure" } else { "" };
    let end = if value.is_empty() { "; Max-Age=0" } else { "" };
    [(header::SET_COOKIE, format!("{name}={value}; Path=/ui; HttpOnly; SameSite=Lax{secure}{end}"))]
}

/// Lets through only a signed-in browser, and only forms that carry its token.
pub(crate) async fn require(
    State(app): State<App>,
    Extension(connection): Extension<Connection>,
    mut request: Request,
    next: Next,
) -> Result {
    let secret = cookie(request.headers(), SESSION).unwrap_or_default().to_owned();
    let caller = if secret.is_empty() { None } else { app.session(&secret).await? };
    let Some(caller) = caller else {
        app.traffic.spend_anonymous_page(connection.peer())?;
        let wanted = request.uri().path_and_query().filter(|_| request.method().is_safe());
        let back = Query::default().with("next", wanted.and_then(|path| own_page(path.as_str())).unwrap_or_default());
        return Ok(Redirect::to(&back.link("/ui/sign-in")).into_response());
    };
    app.traffic.spend_page(&caller)?;
    connection.admit(&caller).await?;
    let viewer = Viewer { caller, csrf: csrf::token(&secret), zone: app.settings.time_zone };
    request.extensions_mut().insert(viewer.clone());
    let response = match csrf::checked(request, &secret).await {
        Ok(request) => next.run(request).await,
        Err(error) => Failure::from(error).into_response(),
    };
    Ok(match response.extensions().get::<Failure>() {
        Some(failure) => failure.page(Some(&viewer)),
        None => response,
    })
}

/// The rate limit of the pages that need no session.
pub(crate) async fn limit_anonymous(
    State(app): State<App>,
    Extension(connection): Extension<Connection>,
    request: Request,
    next: Next,
) -> Result {
    app.traffic.spend_anonymous_page(connection.peer())?;
    Ok(next.run(request).await)
}

pub(crate) async fn home(Extension(viewer): Extension<Viewer>) -> Redirect {
    Redirect::to(if viewer.reviews() { "/ui/coverage" } else { "/ui/tasks" })
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignInPage<'a> {
    csrf: String,
    next: &'a str,
    error: Option<&'a Error>,
}

fn sign_in_page(headers: &HeaderMap, next: &str, error: Option<&Error>) -> Result {
    let visitor = cookie(headers, VISITOR).map_or_else(|| hex::encode(rand::random::<[u8; 32]>()), str::to_owned);
    let page = SignInPage { csrf: csrf::token(&visitor), next: own_page(next).unwrap_or("/ui"), error };
    let code = error.map_or(StatusCode::OK, |error| status(error.fault));
    Ok((code, set_cookie(headers, VISITOR, &visitor), layout::render(None, "", "Sign in", &page)?).into_response())
}

pub(crate) async fn form(headers: HeaderMap, query: Query) -> Result {
    sign_in_page(&headers, query.get("next"), None)
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SignIn {
    token: String,
    csrf: String,
    next: String,
}

pub(crate) async fn sign_in(State(app): State<App>, headers: HeaderMap, body: String) -> Result {
    let form: SignIn = forms::parse(&body)?;
    let attempt = async {
        csrf::check(cookie(&headers, VISITOR), &form.csrf)?;
        let secret = app.sign_in(&form.token).await?;
        if let Some(earlier) = cookie(&headers, SESSION) {
            app.sign_out(earlier).await?;
        }
        Ok::<_, Error>(secret)
    };
    match attempt.await {
        Ok(secret) => {
            let onward = Redirect::to(own_page(&form.next).unwrap_or("/ui"));
            Ok((set_cookie(&headers, SESSION, &secret), onward).into_response())
        }
        Err(error) => sign_in_page(&headers, &form.next, Some(&error)),
    }
}

pub(crate) async fn sign_out(State(app): State<App>, headers: HeaderMap) -> Result {
    app.sign_out(cookie(&headers, SESSION).unwrap_or_default()).await?;
    Ok((set_cookie(&headers, SESSION, ""), Redirect::to("/ui/sign-in")).into_response())
}
