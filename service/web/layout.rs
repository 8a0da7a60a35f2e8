//! The frame around every page, and the page for an error.

use askama::Template;
use axum::{
    http::header,
    response::{Html, IntoResponse, Response},
};
use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::show;
use crate::{
    api::status,
    app::{Caller, Error, Fault},
    domain::Role,
    report::{bidi, weekly::ReportFormat},
};

pub type Result<T = Response> = std::result::Result<T, Failure>;

const REVIEWERS_SECTIONS: [(&str, &str); 3] = [("coverage", "Coverage"), ("weekly", "Weekly"), ("queue", "Queue")];
const SECTIONS: [(&str, &str); 5] =
    [("tasks", "Tasks"), ("trials", "Trials"), ("runs", "Runs"), ("experiments", "Experiments"), ("gates", "Gates")];

/// Who is signed in.
#[derive(Clone)]
pub struct Viewer {
    pub caller: Caller,
    pub csrf: String,
    pub zone: Tz,
}

impl Viewer {
    pub fn reviews(&self) -> bool {
        self.caller.acts_as(Role::Reviewer)
    }

    pub fn time(&self, at: &DateTime<Utc>) -> String {
        at.with_timezone(&self.zone).format("%Y-%m-%d %H:%M %Z").to_string()
    }

    pub fn page(&self, section: &str, title: &str, body: &impl Template) -> Result {
        render(Some(self), section, title, body)
    }

    fn sections(&self) -> Vec<(&'static str, &'static str)> {
        REVIEWERS_SECTIONS.into_iter().filter(|_| self.reviews()).chain(SECTIONS).collect()
    }
}

#[derive(Template)]
#[template(path = "layout.html")]
struct Layout<'a> {
    viewer: Option<&'a Viewer>,
    section: &'a str,
    title: &'a str,
    body: String,
}

pub fn render(viewer: Option<&Viewer>, section: &str, title: &str, body: &impl Template) -> Result {
    let page = body.render().and_then(|body| Layout { viewer, section, title, body }.render());
    Ok(Html(bidi::escaped(page.map_err(Error::internal)?)).into_response())
}

/// A report that the browser saves as a file.
pub fn attachment(name: &str, format: ReportFormat, text: String) -> Response {
    let ending = if format == ReportFormat::Markdown { "md" } else { format.as_str() };
    let saved = format!("attachment; filename=\"proctor-{name}.{ending}\"");
    ([(header::CONTENT_DISPOSITION, saved)], text.into_bytes()).into_response()
}

#[derive(Clone, Template)]
#[template(path = "failure.html")]
pub struct Failure {
    error: Error,
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { error }
    }
}

impl Failure {
    fn title(&self) -> &'static str {
        match self.error.fault {
            Fault::NotFound => "Nothing here",
            Fault::Forbidden | Fault::Unauthenticated => "Not allowed",
            Fault::Unavailable | Fault::TooMany => "Try again shortly",
            Fault::Internal => "Something went wrong",
            _ => "That did not work",
        }
    }

    pub fn page(&self, viewer: Option<&Viewer>) -> Response {
        let page = render(viewer, "", self.title(), self).unwrap_or_else(|_| self.title().into_response());
        let retry =
            matches!(self.error.fault, Fault::TooMany | Fault::Unavailable).then_some([(header::RETRY_AFTER, 2)]);
        (status(self.error.fault), retry, page).into_response()
    }
}

/// The failure rides along, so that the session's gate can draw it again with the viewer's navigation.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let mut response = self.page(None);
        response.extensions_mut().insert(self);
        response
    }
}
