//! Shares solved with their intervals, by arm and then by distance.

use crate::{
    domain::submission::record::Distance,
    report::{
        experiment::{ExperimentReport, model::ArmMeasures, wording::side},
        rate::Rate,
    },
};

const ROW: usize = 38;

pub(super) struct Intervals {
    pub title: String,
    pub rows: Vec<Range>,
    pub bottom: usize,
}

pub(super) struct Range {
    pub name: String,
    pub tone: &'static str,
    pub rate: Rate,
    pub y: usize,
    /// Percentages, as are `low` and `high`.
    pub at: f64,
    pub low: f64,
    pub high: f64,
}

pub(super) fn tone(report: &ExperimentReport, arm: &ArmMeasures) -> &'static str {
    if arm.arm == report.control { "control" } else { "changed" }
}

impl Intervals {
    pub fn of(report: &ExperimentReport) -> Vec<Self> {
        let overall = Self::one(report, "All tasks".to_owned(), |arm| Some(arm.solved));
        let by_distance = Distance::ALL.iter().map(|distance| {
            Self::one(report, format!("Distance: {distance}"), |arm| {
                arm.by_distance.iter().find(|of| of.name == distance.as_str()).map(|of| of.rate)
            })
        });
        [overall].into_iter().chain(by_distance).filter(|plot| !plot.rows.is_empty()).collect()
    }

    fn one(report: &ExperimentReport, title: String, rate: impl Fn(&ArmMeasures) -> Option<Rate>) -> Self {
        let known = report.arms.iter().filter(|arm| arm.trials > 0).filter_map(|arm| {
            let rate = rate(arm)?;
            Some((arm, rate, rate.rate?, rate.interval?))
        });
        let rows = known.enumerate().map(|(row, (arm, rate, at, [low, high]))| {
            let [at, low, high] = [at, low, high].map(|share| 100.0 * share);
            Range { name: side(&arm.arm, &arm.phase), tone: tone(report, arm), rate, y: ROW * row + 26, at, low, high }
        });
        let rows: Vec<_> = rows.collect();
        Self { title, bottom: ROW * rows.len() + 2, rows }
    }
}
