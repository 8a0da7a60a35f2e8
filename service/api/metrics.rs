//! Metrics for Prometheus.

use axum::{extract::State, http::header, response::IntoResponse};

use crate::app::{App, Caller, Result};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Requests, the queue, workers and verdicts, in the OpenMetrics text format
#[utoipa::path(get, path = "/metrics", responses((status = 200, body = String, content_type = "application/openmetrics-text")))]
pub(crate) async fn metrics(State(app): State<App>, caller: Caller) -> Result<impl IntoResponse> {
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], app.scrape(&caller).await?))
}
