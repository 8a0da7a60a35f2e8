//! Experiments and their reports.

use askama::Template;
use axum::{
    Extension,
    extract::{Path, State},
};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::{
    forms::Query,
    layout::{Result, Viewer, attachment},
    plots::Figures,
    show,
};
use crate::{
    app::{
        App, Error,
        wire::{ExperimentView, WhichFormat},
    },
    report::{experiment::document, weekly::ReportFormat},
};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

fn address_of(id: &str) -> String {
    format!("/ui/experiments/{}", utf8_percent_encode(id, ESCAPED))
}

fn address(experiment: &ExperimentView) -> String {
    address_of(&experiment.id)
}

#[derive(Template)]
#[template(path = "experiments.html")]
struct ExperimentsPage<'a> {
    viewer: &'a Viewer,
    experiments: Vec<ExperimentView>,
    next: Option<String>,
}

pub(crate) async fn list(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let page = app.experiments(&viewer.caller, &query.paging()).await?;
    let next = query.next_page("/ui/experiments", page.next_cursor.as_deref());
    viewer.page("experiments", "Experiments", &ExperimentsPage { viewer: &viewer, experiments: page.items, next })
}

#[derive(Template)]
#[template(path = "experiment.html")]
struct ExperimentPage {
    address: String,
    report: String,
}

pub(crate) async fn page(
    State(app): State<App>,
    Extension(viewer): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result {
    let report = app.experiment_report(&viewer.caller, &id).await?;
    let figures = Figures::of(&report).render().map_err(Error::internal)?;
    let page = ExperimentPage { address: address_of(&id), report: document(&report).html_body_with(&figures) };
    viewer.page("experiments", &id, &page)
}

pub(crate) async fn download(
    State(app): State<App>,
    Extension(viewer): Extension<Viewer>,
    Path(id): Path<String>,
    query: Query,
) -> Result {
    let format = query.parse::<WhichFormat>()?.format.unwrap_or(ReportFormat::Json);
    let text = app.experiment_report_as(&viewer.caller, &id, format).await?;
    let name = id.replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    Ok(attachment(&name, format, text))
}
