//! Gives each request an id, a line in the log and a place in the metrics.
//!
//! Only the route's template is recorded. A path, a query or a header could hold a token or name a held-out outcome.

use std::time::Instant;

use axum::{
    extract::{MatchedPath, Request, State},
    http::{HeaderName, HeaderValue},
    middleware::Next,
    response::Response,
};
use tracing::{Instrument, Span, field};
use uuid::Uuid;

use crate::{app::App, domain::TrialId};

const HEADER: HeaderName = HeaderName::from_static("x-request-id");
/// Shorter than a token, so that one pasted into the wrong header is not logged.
const LONGEST_ID: usize = 64;
/// The status that proxies log for a caller who left before the reply.
const HUNG_UP: u16 = 499;
const METHODS: [&str; 7] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];

tokio::task_local! {
    static REQUEST_ID: String;
}

pub fn request_id() -> Option<String> {
    REQUEST_ID.try_with(String::clone).ok()
}

pub fn route_of(request: &Request) -> &str {
    request.extensions().get::<MatchedPath>().map_or("other", MatchedPath::as_str)
}

fn is_sane(id: &str) -> bool {
    (1..=LONGEST_ID).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.:/+=".contains(&byte))
}

pub(crate) async fn observe(State(app): State<App>, request: Request, next: Next) -> Response {
    let given = request.headers().get(HEADER).and_then(|id| id.to_str().ok()).filter(|id| is_sane(id));
    let id = given.map_or_else(|| Uuid::now_v7().to_string(), str::to_owned);
    let trial = request.uri().path().split("/trials/").nth(1).and_then(|rest| rest.split('/').next());
    let trial = trial.and_then(|id| id.parse::<TrialId>().ok()).map(field::display);
    // At the highest level, so that an error names its request however little else is logged.
    let span = tracing::error_span!("request", request_id = %id, trial, principal = field::Empty);
    let mut exchange = Exchange {
        app,
        span: span.clone(),
        method: METHODS.into_iter().find(|method| request.method() == *method).unwrap_or("other"),
        route: route_of(&request).to_owned(),
        began: Instant::now(),
        status: HUNG_UP,
    };
    let echo = HeaderValue::from_str(&id).expect("an id is printable ASCII");
    let mut response = REQUEST_ID.scope(id, next.run(request).instrument(span)).await;
    exchange.answered(&response);
    response.headers_mut().insert(HEADER, echo);
    response
}

/// Records itself when dropped, which also happens when the caller hangs up.
struct Exchange {
    app: App,
    span: Span,
    method: &'static str,
    route: String,
    began: Instant,
    status: u16,
}

impl Exchange {
    fn answered(&mut self, response: &Response) {
        self.status = response.status().as_u16();
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let (method, route, status, took) = (self.method, self.route.as_str(), self.status, self.began.elapsed());
        self.app.metrics.count_request(method, route, status, took);
        let (_entered, ms) = (self.span.enter(), took.as_millis() as u64);
        // Polls and probes would drown the rest.
        if matches!(method, "GET" | "HEAD") && status < 400 || route == "/readyz" {
            tracing::debug!(method, route, status, ms, "answered");
        } else {
            tracing::info!(method, route, status, ms, "answered");
        }
    }
}
