//! Held-out gates.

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
use crate::app::{App, wire::GateView};

#[derive(Template)]
#[template(path = "gates.html")]
struct GatesPage<'a> {
    viewer: &'a Viewer,
    gates: Vec<GateView>,
    next: Option<String>,
}

pub(crate) async fn list(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let page = app.gates(&viewer.caller, &query.paging()).await?;
    let next = query.next_page("/ui/gates", page.next_cursor.as_deref());
    viewer.page("gates", "Gates", &GatesPage { viewer: &viewer, gates: page.items, next })
}

#[derive(Template)]
#[template(path = "gate.html")]
struct GatePage<'a> {
    viewer: &'a Viewer,
    gate: &'a GateView,
    rows: Vec<(i32, [String; 5])>,
}

pub(crate) async fn page(
    State(app): State<App>,
    Extension(viewer): Extension<Viewer>,
    Path(id): Path<String>,
) -> Result {
    let gate = app.gate(&viewer.caller, &id).await?;
    let rows = gate.generations.iter().flatten().map(|one| (one.number, one.cells())).collect();
    viewer.page("gates", &format!("Gate {id}"), &GatePage { viewer: &viewer, gate: &gate, rows })
}
