//! All the plots that a report's data supports.

use askama::Template;

use super::{costs::Costs, intervals::Intervals, pairs::Pairs};
use crate::report::experiment::ExperimentReport;

#[derive(Template)]
#[template(path = "plots.html")]
pub struct Figures {
    pairs: Vec<Pairs>,
    intervals: Vec<Intervals>,
    costs: Option<Costs>,
}

impl Figures {
    pub fn of(report: &ExperimentReport) -> Self {
        Self { pairs: Pairs::of(report), intervals: Intervals::of(report), costs: Costs::of(report) }
    }
}
