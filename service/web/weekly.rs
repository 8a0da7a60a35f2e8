//! The weekly report.

use askama::Template;
use axum::{Extension, extract::State};
use chrono::Utc;

use super::{
    forms::Query,
    layout::{Result, Viewer, attachment},
    show,
};
use crate::{
    app::{
        self, App,
        wire::{Corrections, WhichFormat},
    },
    domain::ledger::Week,
    report::weekly::{ReportFormat, html_body},
};

#[derive(Template)]
#[template(path = "weekly.html")]
struct WeeklyPage {
    query: Query,
    week: Week,
    current: Week,
    report: String,
    corrections: Corrections,
}

async fn week(app: &App, query: &Query) -> app::Result<Week> {
    app.week_named(Some(query.get("week")).filter(|week| !week.is_empty()).unwrap_or("last")).await
}

pub(crate) async fn page(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let week = week(&app, &query).await?;
    // The report links to the API's lists, which a session cannot open. Its text is escaped, so only links match.
    let report = html_body(&app.weekly_report(&viewer.caller, week, Some(query.get("repo"))).await?)
        .replace(r#"href="/v1/"#, r#"href="/ui/"#);
    let mut corrections = app.weekly_corrections(&viewer.caller, week).await?;
    corrections.changes.retain(|_| query.get("repo").is_empty());
    let page = WeeklyPage {
        query: query.only(&["repo"]),
        week,
        current: Week::containing(Utc::now(), viewer.zone),
        report,
        corrections,
    };
    viewer.page("weekly", &format!("Week {week}"), &page)
}

pub(crate) async fn download(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let week = week(&app, &query).await?;
    let format = query.parse::<WhichFormat>()?.format.unwrap_or(ReportFormat::Json);
    let text = app.weekly_report_as(&viewer.caller, week, Some(query.get("repo")), format).await?;
    Ok(attachment(&week.to_string(), format, text))
}
