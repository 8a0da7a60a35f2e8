//! Every route. One registration gives both the handler and its OpenAPI entry.

use axum::{
    Json, Router,
    http::{HeaderValue, header},
    response::{IntoResponse, Response},
    routing::get,
};
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    audits, batches, coverage, experiments, gates, openapi, ops, principals, repos, runs, tasks, trials, verifying,
    webhooks, weekly,
};
use crate::app::{App, Error, Fault};

pub fn router(app: App) -> Router {
    let (router, document) = OpenApiRouter::new()
        .routes(routes!(ops::healthz))
        .routes(routes!(ops::readyz))
        .routes(routes!(ops::metrics))
        .routes(routes!(principals::me))
        .routes(routes!(principals::add_principal, principals::list_principals))
        .routes(routes!(principals::add_token, principals::list_tokens))
        .routes(routes!(principals::revoke_token))
        .routes(routes!(principals::exchange_token))
        .routes(routes!(webhooks::add_webhook, webhooks::list_webhooks))
        .routes(routes!(webhooks::delete_webhook))
        .routes(routes!(webhooks::list_deliveries))
        .routes(routes!(weekly::list_weekly_reports))
        .routes(routes!(weekly::show_weekly_report))
        .routes(routes!(weekly::show_corrections))
        .routes(routes!(experiments::register_experiment, experiments::list_experiments))
        .routes(routes!(experiments::show_experiment))
        .routes(routes!(experiments::list_cells))
        .routes(routes!(experiments::amend_experiment))
        .routes(routes!(experiments::decide_experiment))
        .routes(routes!(experiments::show_experiment_report))
        .routes(routes!(principals::list_reads))
        .routes(routes!(tasks::seal_task, tasks::list_tasks))
        .routes(routes!(tasks::list_seals))
        .routes(routes!(tasks::show_seal))
        .routes(routes!(tasks::cancel_seal))
        .routes(routes!(tasks::show_task))
        .routes(routes!(tasks::get_workspace))
        .routes(routes!(tasks::revoke_task))
        .routes(routes!(repos::list_repos))
        .routes(routes!(repos::show_base, repos::add_base))
        .routes(routes!(repos::check_change))
        .routes(routes!(audits::audit_task))
        .routes(routes!(audits::show_audit))
        .routes(routes!(trials::submit_trial, trials::list_trials))
        .routes(routes!(trials::show_trial))
        .routes(routes!(batches::submit_batch))
        .routes(routes!(batches::await_trials))
        .routes(routes!(trials::cancel_trial))
        .routes(routes!(trials::get_log))
        .routes(routes!(runs::create_run, runs::list_runs))
        .routes(routes!(runs::list_run_trials))
        .routes(routes!(runs::compare_runs))
        .routes(routes!(runs::regrade))
        .routes(routes!(gates::create_gate, gates::list_gates))
        .routes(routes!(gates::show_gate))
        .routes(routes!(gates::submit_generation))
        .routes(routes!(gates::show_generation))
        .routes(routes!(verifying::get_attestation))
        .routes(routes!(verifying::replay_trial))
        .routes(routes!(verifying::show_replay))
        .routes(routes!(verifying::list_keys))
        .routes(routes!(verifying::export_ledger))
        .routes(routes!(trials::annotate, trials::list_annotations))
        .routes(routes!(coverage::register, coverage::list_deliverables))
        .routes(routes!(coverage::show_deliverable))
        .routes(routes!(coverage::show_change))
        .routes(routes!(coverage::exclude))
        .routes(routes!(coverage::review))
        .routes(routes!(coverage::import_ledger))
        .routes(routes!(coverage::coverage))
        .split_for_parts();
    let document = openapi::completed(document);
    let on_panic = CatchPanicLayer::custom(|_| Error::internal("a handler panicked").into_response());
    router
        .route("/openapi.json", get(async move || Json(document)))
        .fallback(async || {
            Fault::NotFound.because("there is no such route; /openapi.json lists them, and a / in an id is written %2F")
        })
        .method_not_allowed_fallback(async || Fault::MethodNotAllowed.because("this route does not take that method"))
        .layer(ServiceBuilder::new().map_response(uncached).layer(on_panic))
        .with_state(app)
}

pub(super) fn uncached<B>(mut response: Response<B>) -> Response<B> {
    let headers = response.headers_mut();
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
