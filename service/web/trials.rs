//! Trials.

use askama::Template;
use axum::{
    Extension,
    extract::{Path, State},
};

use super::{
    forms::Query,
    layout::{Result, Viewer},
    show,
};
use crate::{
    app::{
        App, Fault, Submitted,
        wire::{TestView, TrialView, Wait},
    },
    domain::verdict::Outcome,
};

/// A page lists no more tests than this; a task can have tens of thousands.
pub const MAX_TESTS: usize = 200;

#[derive(Template)]
#[template(path = "trials.html")]
struct TrialsPage<'a> {
    viewer: &'a Viewer,
    query: &'a Query,
    trials: Vec<TrialView>,
    next: Option<String>,
}

pub(crate) async fn list(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let page = app.trial_summaries(&viewer.caller, query.parse()?, &query.paging()).await?;
    let next = query.next_page("/ui/trials", page.next_cursor.as_deref());
    viewer.page("trials", "Trials", &TrialsPage { viewer: &viewer, query: &query, trials: page.items, next })
}

#[derive(Template)]
#[template(path = "trial.html")]
struct TrialPage<'a> {
    viewer: &'a Viewer,
    trial: &'a TrialView,
    submitted: Option<Submitted>,
    tests: Vec<TestView>,
    log: String,
}

pub(crate) async fn page(
    State(app): State<App>,
    Extension(viewer): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result {
    let id = id.parse().map_err(|_| Fault::NotFound.because(format!("no trial has the id {id}")))?;
    let mut trial = app.trial(&viewer.caller, id, Wait::default()).await?;
    let mut tests = trial.verdict.as_mut().and_then(|verdict| verdict.tests.take()).unwrap_or_default();
    // A failure explains more than the tests that never ran after it.
    tests.sort_by_key(|test| (test.satisfied, test.message.is_none()));
    let log = if trial.verdict.is_some() { app.log(&viewer.caller, id).await } else { Ok(String::new()) };
    let log = log.or_else(|error| if error.fault == Fault::Gone { Ok(format!("[{error}]")) } else { Err(error) })?;
    let submitted = app.submitted(&viewer.caller, id, |_| true).await?;
    let page = TrialPage { viewer: &viewer, trial: &trial, submitted, tests, log };
    viewer.page("trials", &format!("Trial of {}", trial.task), &page)
}
