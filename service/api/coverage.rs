//! Deliverables, reviews and coverage.

use std::io::Read;

use axum::{Json, body::Body, extract::State, http::StatusCode};

use super::{
    extract::{AnyCaller, JsonBody, Path, Query, Reviewer},
    openapi::Binary,
    reply::Created,
    server::{body, json_size::JsonSize},
};
use crate::{
    app::{
        App, Error, Result,
        wire::{
            CoverageQuery, DeliverableDetail, DeliverableView, ExclusionView, GroupBy, ImportOptions, NewDeliverables,
            NewExclusion, NewReview, Page, Paging, Registered, ReviewItem, ReviewView, WhichCount,
        },
    },
    domain::ledger::Count,
    report::coverage::Coverage,
};

fn added(registered: Registered) -> (StatusCode, Json<Registered>) {
    let any_new = registered.deliverables + registered.verdicts + registered.exclusions > 0;
    (if any_new { StatusCode::CREATED } else { StatusCode::OK }, Json(registered))
}

/// Register one deliverable, or a list of them
#[utoipa::path(post, path = "/v1/deliverables", request_body = NewDeliverables,
    responses((status = 201, body = Registered), (status = 200, description = "All were on record", body = Registered)))]
pub(crate) async fn register(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    request: Body,
) -> Result<(StatusCode, Json<Registered>)> {
    caller.require_full_token()?;
    let size = if caller.is_agent() { JsonSize::AGENTS_LIST } else { JsonSize::ORDINARY };
    let list = body::one_or_many(request, app.settings.body_limit(), size).await?;
    app.register(&caller, list).await.map(added)
}

/// Import work that was closed and judged elsewhere, as CSV or JSON Lines
#[utoipa::path(post, path = "/v1/imports", params(ImportOptions), request_body(content = Binary, content_type = "application/octet-stream"),
    responses((status = 201, body = Registered), (status = 200, description = "All was on record, or it is a dry run", body = Registered)))]
pub(crate) async fn import_ledger(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Query(options): Query<ImportOptions>,
    upload: Body,
) -> Result<(StatusCode, Json<Registered>)> {
    let mut file = Vec::new();
    body::spool(upload, app.settings.body_limit()).await?.read_to_end(&mut file).map_err(Error::internal)?;
    let is_dry_run = options.dry_run == Some(true);
    let registered = app.import_ledger(&caller, file, options).await?;
    Ok(if is_dry_run { (StatusCode::OK, Json(registered)) } else { added(registered) })
}

/// List the deliverables behind a count, the last closed first
#[utoipa::path(get, path = "/v1/deliverables", params(CoverageQuery, WhichCount, Paging), responses((status = 200, body = Page<DeliverableView>)))]
pub(crate) async fn list_deliverables(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Query(query): Query<CoverageQuery>,
    Query(which): Query<WhichCount>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<DeliverableView>>> {
    app.deliverables(&caller, &query, which.count.unwrap_or(Count::Closed), &paging).await.map(Json)
}

/// Show a deliverable with its trials and reviews
#[utoipa::path(get, path = "/v1/deliverables/{key}", params(("key" = String, Path)), responses((status = 200, body = DeliverableDetail)))]
pub(crate) async fn show_deliverable(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Path(key): Path<String>,
) -> Result<Json<DeliverableDetail>> {
    app.deliverable(&caller, &key).await.map(Json)
}

/// Get a deliverable's change and what its check found, in order to review it
#[utoipa::path(get, path = "/v1/deliverables/{key}/change", params(("key" = String, Path)), responses((status = 200, body = ReviewItem)))]
pub(crate) async fn show_change(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Path(key): Path<String>,
) -> Result<Json<ReviewItem>> {
    app.review_item(&caller, &app.deliverable(&caller, &key).await?).await.map(Json)
}

/// Take a deliverable out of coverage, with a reason
#[utoipa::path(post, path = "/v1/deliverables/{key}/exclusions", params(("key" = String, Path)), request_body = NewExclusion,
    responses((status = 201, body = ExclusionView)))]
pub(crate) async fn exclude(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Path(key): Path<String>,
    JsonBody(new): JsonBody<NewExclusion>,
) -> Result<Created<ExclusionView>> {
    app.exclude(&caller, &key, new).await.map(Created)
}

/// Give a deliverable a loose verdict
#[utoipa::path(post, path = "/v1/reviews", request_body = NewReview, responses((status = 201, body = ReviewView)))]
pub(crate) async fn review(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    JsonBody(new): JsonBody<NewReview>,
) -> Result<Created<ReviewView>> {
    app.review(&caller, new).await.map(Created)
}

/// How much closed work somebody else checked
#[utoipa::path(get, path = "/v1/coverage", params(CoverageQuery, GroupBy), responses((status = 200, body = Coverage)))]
pub(crate) async fn coverage(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Query(query): Query<CoverageQuery>,
    Query(by): Query<GroupBy>,
) -> Result<Json<Coverage>> {
    app.coverage(&caller, &query, by.group_by.as_deref()).await.map(Json)
}
