//! Weekly reports.

use axum::{
    Json,
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};

use super::extract::{Path, Query, Reviewer};
use crate::{
    app::{
        App, Result,
        wire::{Corrections, IssuedWeek, Page, Paging, WhichFormat, WhichRepo},
    },
    report::weekly::{ReportFormat, WeeklyReport},
};

/// List the issued weeks, newest first
#[utoipa::path(get, path = "/v1/reports/weekly", params(Paging), responses((status = 200, body = Page<IssuedWeek>)))]
pub(crate) async fn list_weekly_reports(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<IssuedWeek>>> {
    app.weekly_reports(&caller, &paging).await.map(Json)
}

/// Get a week's report
#[utoipa::path(get, path = "/v1/reports/weekly/{week}",
    params(("week" = String, Path, description = "An ISO week such as `2026-W40`, or `last`"), WhichFormat, WhichRepo),
    responses((status = 200,
        content((WeeklyReport = "application/json"), (String = "text/markdown"), (String = "text/html"), (String = "text/csv")))))]
pub(crate) async fn show_weekly_report(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Path(week): Path<String>,
    Query(which): Query<WhichFormat>,
    Query(WhichRepo { repo }): Query<WhichRepo>,
    headers: HeaderMap,
) -> Result<impl IntoResponse> {
    let format = chosen_format(which, &headers);
    Ok(formatted(format, app.weekly_report_as(&caller, app.week_named(&week).await?, repo.as_deref(), format).await?))
}

/// Compare an issued report with the ledger as it is now
#[utoipa::path(get, path = "/v1/reports/weekly/{week}/corrections", params(("week" = String, Path)),
    responses((status = 200, body = Corrections)))]
pub(crate) async fn show_corrections(
    State(app): State<App>,
    Reviewer(caller): Reviewer,
    Path(week): Path<String>,
) -> Result<Json<Corrections>> {
    app.weekly_corrections(&caller, app.week_named(&week).await?).await.map(Json)
}

pub(super) fn chosen_format(which: WhichFormat, headers: &HeaderMap) -> ReportFormat {
    let accept = headers.get(header::ACCEPT).and_then(|value| value.to_str().ok());
    which.format.or_else(|| preferred(accept?)).unwrap_or(ReportFormat::Json)
}

pub(super) fn formatted(format: ReportFormat, text: String) -> impl IntoResponse {
    let charset = if format == ReportFormat::Json { "" } else { "; charset=utf-8" };
    ([(header::CONTENT_TYPE, format!("{}{charset}", media_type(format))), (header::VARY, "accept".into())], text)
}

fn media_type(format: ReportFormat) -> &'static str {
    match format {
        ReportFormat::Json => "application/json",
        ReportFormat::Markdown => "text/markdown",
        ReportFormat::Html => "text/html",
        ReportFormat::Csv => "text/csv",
    }
}

/// The format of the greatest weight that an `Accept` header names, and the first of equals.
fn preferred(accept: &str) -> Option<ReportFormat> {
    let offers = accept.rsplit(',').filter_map(|offer| {
        let mut parts = offer.split(';').map(str::trim);
        let name = parts.next()?;
        let format = ReportFormat::ALL.iter().find(|format| name.eq_ignore_ascii_case(media_type(**format)))?;
        let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok()).unwrap_or(1.0_f32);
        (weight > 0.0).then_some((*format, weight))
    });
    offers.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(format, _)| format)
}
