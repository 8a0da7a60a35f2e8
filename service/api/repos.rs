//! Repositories and checks.

use axum::{Json, body::Body, extract::State, response::Response};

use super::{
    extract::{AnyCaller, Path, Query, SubmissionBody},
    openapi::Binary,
    reply::done_or_accepted,
    server::body,
};
use crate::{
    app::{
        App, Result,
        wire::{BaseView, NewCheck, Page, Paging, RepoView, TrialView, Wait},
    },
    domain::Role,
};

/// List the enrolled repositories
#[utoipa::path(get, path = "/v1/repos", params(Paging), responses((status = 200, body = Page<RepoView>)))]
pub(crate) async fn list_repos(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<RepoView>>> {
    app.repos(&caller, &paging).await.map(Json)
}

/// Ask whether a commit has been sent as a base
#[utoipa::path(get, path = "/v1/repos/{repo}/bases/{commit}", params(("repo" = String, Path), ("commit" = String, Path)),
    responses((status = 200, body = BaseView)))]
pub(crate) async fn show_base(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    Path((repo, commit)): Path<(String, String)>,
) -> Result<Json<BaseView>> {
    app.base(&caller, &repo, &commit).await.map(Json)
}

/// Send a base, as a tar.gz of the commit's files
#[utoipa::path(put, path = "/v1/repos/{repo}/bases/{commit}", params(("repo" = String, Path), ("commit" = String, Path)),
    request_body(content = Binary, content_type = "application/gzip"), responses((status = 200, body = BaseView)))]
pub(crate) async fn add_base(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    Path((repo, commit)): Path<(String, String)>,
    upload: Body,
) -> Result<Json<BaseView>> {
    caller.require_full_token()?;
    caller.require(&[Role::Ci, Role::Author])?;
    let upload = body::spool(upload, app.settings.task_limit().bytes).await?;
    app.add_base(&caller, &repo, &commit, upload).await.map(Json)
}

/// Check a change
#[utoipa::path(post, path = "/v1/checks", request_body = NewCheck, params(Wait),
    responses((status = 200, description = "Graded", body = TrialView), (status = 202, description = "Accepted", body = TrialView)))]
pub(crate) async fn check_change(
    State(app): State<App>,
    AnyCaller(caller): AnyCaller,
    Query(wait): Query<Wait>,
    SubmissionBody(request): SubmissionBody<NewCheck>,
) -> Result<Response> {
    let trial = app.check(&caller, request, wait).await?;
    Ok(done_or_accepted(trial.verdict.is_some(), trial))
}
