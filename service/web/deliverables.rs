//! Deliverables: the lists behind the counts, the queue, and reviewing or excluding one.

use askama::Template;
use axum::{
    Extension,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    forms::{self, Query, own_page},
    layout::{Result, Viewer},
    show,
};
use crate::{
    api::status,
    app::{
        App, Error,
        wire::{DeliverableDetail, DeliverableView, NewExclusion, NewReview, ReviewItem, WhichCount},
    },
    domain::{change::ChangeReport, ledger::Count, verdict::Claim},
};

const QUEUE: &str = "/ui/queue";
const FILTERS: &[&str] = &["from", "to", "week", "as_of", "agent", "kind", "repo", "label"];

#[derive(Template)]
#[template(path = "deliverables.html")]
struct ListPage<'a> {
    viewer: &'a Viewer,
    query: &'a Query,
    is_queue: bool,
    count: Count,
    deliverables: Vec<DeliverableView>,
    next: Option<String>,
}

impl ListPage<'_> {
    /// From the queue, a form leads back to the queue with its filters.
    fn link(&self, deliverable: &DeliverableView) -> String {
        let back = if self.is_queue { self.query.only(FILTERS).link(QUEUE) } else { String::new() };
        Query::default().with("key", &deliverable.key).with("back", back).link("/ui/deliverable")
    }
}

pub(crate) async fn queue(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    listing(&app, &viewer, &query, QUEUE, Count::NeedsReview).await
}

pub(crate) async fn list(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let count = query.parse::<WhichCount>()?.count.unwrap_or(Count::Closed);
    listing(&app, &viewer, &query, "/ui/deliverables", count).await
}

async fn listing(app: &App, viewer: &Viewer, query: &Query, path: &str, count: Count) -> Result {
    let page = app.deliverables(&viewer.caller, &query.parse()?, count, &query.paging()).await?;
    let next = query.with("done", "").next_page(path, page.next_cursor.as_deref());
    let list = ListPage { viewer, query, is_queue: path == QUEUE, count, deliverables: page.items, next };
    if list.is_queue { viewer.page("queue", "Queue", &list) } else { viewer.page("coverage", "Deliverables", &list) }
}

/// What was typed into either form.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Typed {
    outcome: String,
    comment: String,
    reason: String,
}

#[derive(Template)]
#[template(path = "deliverable.html")]
struct DeliverablePage<'a> {
    viewer: &'a Viewer,
    query: &'a Query,
    detail: &'a DeliverableDetail,
    standing: &'a DeliverableView,
    item: &'a ReviewItem,
    typed: &'a Typed,
    error: Option<&'a Error>,
}

impl DeliverablePage<'_> {
    fn action(&self, verb: &str) -> String {
        self.query.only(&["key", "back"]).link(&format!("/ui/deliverable/{verb}"))
    }

    fn report(&self) -> Option<&ChangeReport> {
        self.item.trial.as_ref()?.verdict.as_ref()?.report.as_ref()
    }

    fn caveats(&self) -> impl Iterator<Item = Count> {
        let flags = [
            (self.standing.contradicted, Count::Contradicted),
            (self.standing.regression && self.standing.outcome == Some(Claim::Pass), Count::NothingBroke),
            (self.standing.tree_differs, Count::TreeDiffers),
            (self.standing.after_full_feedback, Count::AfterFullFeedback),
            (self.standing.revoked, Count::Revoked),
        ];
        self.standing.warnings().chain(flags.into_iter().filter_map(|(holds, count)| holds.then_some(count)))
    }
}

pub(crate) async fn page(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    drawn(&app, &viewer, &query, &Typed::default(), None).await
}

async fn drawn(app: &App, viewer: &Viewer, query: &Query, typed: &Typed, error: Option<&Error>) -> Result {
    let detail = app.deliverable(&viewer.caller, query.get("key")).await?;
    let item = &app.review_item(&viewer.caller, &detail).await?;
    let page = DeliverablePage { viewer, query, detail: &detail, standing: &detail.standing, item, typed, error };
    let code = error.map_or(StatusCode::OK, |error| status(error.fault));
    Ok((code, viewer.page("queue", &detail.standing.key, &page)?).into_response())
}

pub(crate) async fn review(
    State(app): State<App>,
    Extension(viewer): Extension<Viewer>,
    query: Query,
    body: String,
) -> Result {
    let typed: Typed = forms::parse(&body)?;
    let attempt = async {
        let outcome = typed.outcome.parse().map_err(|_| Error::invalid("outcome", "choose pass or fail"))?;
        let comment = Some(plain(&typed.comment)).filter(|comment| !comment.is_empty());
        let deliverable = query.get("key").to_owned();
        app.review(&viewer.caller, NewReview { deliverable, outcome, comment, judge: None, model: None }).await
    };
    match attempt.await {
        Ok(_) => Ok(onward(&query, "review").into_response()),
        Err(error) => drawn(&app, &viewer, &query, &typed, Some(&error)).await,
    }
}

pub(crate) async fn exclude(
    State(app): State<App>,
    Extension(viewer): Extension<Viewer>,
    query: Query,
    body: String,
) -> Result {
    let typed: Typed = forms::parse(&body)?;
    match app.exclude(&viewer.caller, query.get("key"), NewExclusion { reason: plain(&typed.reason) }).await {
        Ok(_) => Ok(onward(&query, "exclusion").into_response()),
        Err(error) => drawn(&app, &viewer, &query, &typed, Some(&error)).await,
    }
}

/// A browser sends every line break as CRLF.
fn plain(typed: &str) -> String {
    typed.trim().replace("\r\n", "\n")
}

fn onward(query: &Query, done: &str) -> Redirect {
    let page = own_page(query.get("back")).map_or_else(|| query.only(&["key"]).link("/ui/deliverable"), str::to_owned);
    Redirect::to(&format!("{page}{}done={done}", if page.contains('?') { '&' } else { '?' }))
}
