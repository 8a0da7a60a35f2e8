//! Named runs, and two of them side by side.

use askama::Template;
use axum::{Extension, extract::State};

use super::{
    forms::Query,
    layout::{Result, Viewer},
    show,
};
use crate::app::{
    App,
    wire::{RunComparison, RunView},
};

#[derive(Template)]
#[template(path = "runs.html")]
struct RunsPage<'a> {
    viewer: &'a Viewer,
    query: &'a Query,
    /// The two that are compared, or else a page of all.
    runs: Vec<RunView>,
    comparison: Option<RunComparison>,
    next: Option<String>,
}

pub(crate) async fn page(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let (runs, comparison, next) = match (query.get("first"), query.get("second")) {
        ("", _) | (_, "") => {
            let page = app.runs(&viewer.caller, &query.paging()).await?;
            (page.items, None, query.next_page("/ui/runs", page.next_cursor.as_deref()))
        }
        (first, second) => {
            let comparison = app.compare_runs(&viewer.caller, first, second).await?;
            (vec![comparison.first.clone(), comparison.second.clone()], Some(comparison), None)
        }
    };
    viewer.page("runs", "Runs", &RunsPage { viewer: &viewer, query: &query, runs, comparison, next })
}
