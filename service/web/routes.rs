//! Every page. Keys and task ids travel in the query, since a browser would rewrite `..` in a path.

use axum::{
    Router,
    extract::DefaultBodyLimit,
    http::{HeaderValue, header},
    middleware::{from_fn, from_fn_with_state, map_response},
    response::{IntoResponse, Redirect, Response},
    routing::{any, get, post},
};
use tower_http::catch_panic::CatchPanicLayer;

use super::{coverage, csrf, deliverables, experiments, gates, layout::Failure, runs, session, tasks, trials, weekly};
use crate::app::{App, Error, Fault};

const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// Anyone may send this form, on every connection at once.
const MAX_SIGN_IN_BYTES: usize = 16 << 10;

pub fn router(app: App) -> Router {
    let missing = async || Failure::from(Fault::NotFound.because("there is no page at this address"));
    let asset = |kind, text: &'static str| get(async move || ([(header::CONTENT_TYPE, kind)], text));
    let sign_in = get(session::form)
        .post(session::sign_in)
        .route_layer(DefaultBodyLimit::max(MAX_SIGN_IN_BYTES))
        .route_layer(from_fn_with_state(app.clone(), session::limit_anonymous));
    Router::new()
        .route("/ui", get(session::home))
        .route("/ui/sign-out", post(session::sign_out))
        .route("/ui/coverage", get(coverage::page))
        .route("/ui/weekly", get(weekly::page))
        .route("/ui/weekly/download", get(weekly::download))
        .route("/ui/queue", get(deliverables::queue))
        .route("/ui/deliverables", get(deliverables::list))
        .route("/ui/deliverable", get(deliverables::page))
        .route("/ui/deliverable/review", post(deliverables::review))
        .route("/ui/deliverable/exclude", post(deliverables::exclude))
        .route("/ui/gates", get(gates::list))
        .route("/ui/gates/{id}", get(gates::page))
        .route("/ui/experiments", get(experiments::list))
        .route("/ui/experiments/{id}", get(experiments::page))
        .route("/ui/experiments/{id}/download", get(experiments::download))
        .route("/ui/runs", get(runs::page))
        .route("/ui/tasks", get(tasks::list))
        .route("/ui/task", get(tasks::page))
        .route("/ui/trials", get(trials::list))
        .route("/ui/trials/{id}", get(trials::page))
        .route("/ui/{*rest}", any(missing))
        .route_layer(from_fn_with_state(app.clone(), session::require))
        .route("/ui/sign-in", sign_in)
        .route("/ui/style.css", asset("text/css; charset=utf-8", include_str!("style.css")))
        .route("/ui/icon.svg", asset("image/svg+xml", include_str!("icon.svg")))
        .route("/ui/", get(Redirect::to("/ui")))
        .route("/", get(Redirect::to("/ui")))
        .route_layer(from_fn(csrf::refuse_other_sites))
        .route_layer(CatchPanicLayer::custom(|_| Failure::from(Error::internal("a page panicked")).into_response()))
        .route_layer(map_response(guarded))
        .with_state(app)
}

async fn guarded(mut response: Response) -> Response {
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        // Under `no-referrer`, a browser would send `Origin: null` with our own forms.
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
