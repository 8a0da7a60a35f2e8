//! Tasks.

use askama::Template;
use axum::{Extension, extract::State};

use super::{
    forms::Query,
    layout::{Result, Viewer},
    show,
    trials::MAX_TESTS,
};
use crate::app::{
    App,
    wire::{TaskView, WhichVersion},
};

#[derive(Template)]
#[template(path = "tasks.html")]
struct TasksPage<'a> {
    viewer: &'a Viewer,
    tasks: Vec<TaskView>,
    next: Option<String>,
}

pub(crate) async fn list(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let page = app.tasks(&viewer.caller, &query.paging()).await?;
    let next = query.next_page("/ui/tasks", page.next_cursor.as_deref());
    viewer.page("tasks", "Tasks", &TasksPage { viewer: &viewer, tasks: page.items, next })
}

#[derive(Template)]
#[template(path = "task.html")]
struct TaskPage<'a> {
    viewer: &'a Viewer,
    task: &'a TaskView,
}

pub(crate) async fn page(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let task = app.task(&viewer.caller, query.get("id"), query.parse::<WhichVersion>()?.version).await?;
    viewer.page("tasks", &task.id, &TaskPage { viewer: &viewer, task: &task })
}
