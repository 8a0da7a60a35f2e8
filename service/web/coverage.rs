//! The coverage page.

use askama::Template;
use axum::{Extension, extract::State};

use super::{
    chart::Chart,
    forms::Query,
    layout::{Result, Viewer},
    show,
};
use crate::{
    app::{App, wire::CoverageQuery},
    domain::ledger::Count,
    report::{
        coverage::{Coverage, Group},
        rate::Rate,
    },
};

const MAX_GROUPS: usize = 200;
const STRICT_SPLIT: [(&str, Count, Count); 5] = [
    ("No code ran", Count::StrictNoCodePass, Count::StrictNoCodeFail),
    ("Apart from the judge", Count::StrictSeparatePass, Count::StrictSeparateFail),
    ("In the test process", Count::StrictSharedPass, Count::StrictSharedFail),
    ("Imported", Count::StrictImportedPass, Count::StrictImportedFail),
    ("All", Count::StrictPass, Count::StrictFail),
];
const CAVEATS: [Count; 14] = [
    Count::Contradicted,
    Count::FailedTests,
    Count::FailedReview,
    Count::ExpectationsChanged,
    Count::Unexercised,
    Count::Tampering,
    Count::FirstAttemptPass,
    Count::LaterAttemptPass,
    Count::FixProven,
    Count::NothingBroke,
    Count::TreeDiffers,
    Count::AfterFullFeedback,
    Count::SelfRegistered,
    Count::Revoked,
];

#[derive(Template)]
#[template(path = "coverage.html")]
struct CoveragePage<'a> {
    viewer: &'a Viewer,
    query: &'a Query,
    /// Grouped by agent.
    coverage: &'a Coverage,
    /// The latest first.
    weeks: &'a [Group],
    repos: &'a [Group],
    chart: Chart<'a>,
}

pub(crate) async fn page(State(app): State<App>, Extension(viewer): Extension<Viewer>, query: Query) -> Result {
    let asked: CoverageQuery = query.parse()?;
    let coverage = app.coverage(&viewer.caller, &asked, Some("agent")).await?;
    // All breakdowns count the same facts, whatever is recorded between the questions.
    let pinned = CoverageQuery { as_of: Some(coverage.ledger_seq.to_string()), ..asked };
    let mut weeks = app.coverage(&viewer.caller, &pinned, Some("week")).await?.groups;
    weeks.reverse();
    let repos = &app.coverage(&viewer.caller, &pinned, Some("repo")).await?.groups;
    let page = CoveragePage {
        viewer: &viewer,
        query: &query,
        coverage: &coverage,
        weeks: &weeks,
        repos,
        chart: Chart::of(&weeks),
    };
    viewer.page("coverage", "Coverage", &page)
}

impl CoveragePage<'_> {
    fn has_repos(&self) -> bool {
        self.repos.iter().any(|group| group.key.is_some())
    }

    fn classes(&self) -> impl Iterator<Item = (Count, Rate)> {
        let rates = &self.coverage.tally.rates;
        show::CLASSES.into_iter().zip([rates.strict, rates.loose, rates.self_only, rates.unverified])
    }
}

/// The page for one count of the list that the API names by `route`.
fn behind(route: &str, count: impl std::fmt::Display) -> String {
    format!("{}&count={count}", route.replacen("/v1/", "/ui/", 1))
}
