//! What a run used, against the share solved.

use super::intervals::tone;
use crate::report::{
    experiment::{
        ExperimentReport,
        model::ArmMeasures,
        wording::{number, resource, side},
    },
    rate::Rate,
};

/// Where the lines for 100% and 0% are.
const TOP: f64 = 14.0;
const BOTTOM: f64 = 194.0;
/// How far across the dearest arm is drawn, as a percentage.
const REACH: f64 = 90.0;

pub(super) struct Costs {
    pub resource: String,
    pub points: Vec<Point>,
    /// Each label of the horizontal axis, with its place.
    pub ticks: [(String, f64); 3],
    /// Arms in which some trial does not report it.
    pub unknown: Vec<String>,
}

pub(super) struct Point {
    pub name: String,
    pub tone: &'static str,
    pub used: String,
    pub rate: Rate,
    pub x: f64,
    pub y: f64,
    pub low: f64,
    pub high: f64,
}

fn per_run(arm: &ArmMeasures, name: &str) -> Option<f64> {
    let total = arm.spending.iter().find(|of| of.name == name)?.total.value?;
    (arm.trials > 0 && arm.solved.denominator > 0).then(|| total / arm.solved.denominator as f64)
}

fn down(share: f64) -> f64 {
    BOTTOM - (BOTTOM - TOP) * share
}

impl Costs {
    /// By whatever the most arms report, and of those the last in the list.
    pub fn of(report: &ExperimentReport) -> Option<Self> {
        let uses = |name| report.arms.iter().filter_map(move |arm| Some((arm, per_run(arm, name)?)));
        let names = ["elapsed_seconds", "model_calls", "tokens", "cost_usd"];
        let name = names.into_iter().max_by_key(|name| uses(name).count())?;
        let most = uses(name).map(|(_, used)| used).reduce(f64::max)?;
        let most = if most > 0.0 { most } else { 1.0 };
        let points = uses(name).filter_map(|(arm, used)| {
            let [low, high] = arm.solved.interval?.map(down);
            let (name, x, y) = (side(&arm.arm, &arm.phase), REACH * used / most, down(arm.solved.rate?));
            Some(Point { name, tone: tone(report, arm), used: number(used), rate: arm.solved, x, y, low, high })
        });
        let unknown = report.arms.iter().filter(|arm| per_run(arm, name).is_none());
        Some(Self {
            resource: resource(name),
            points: points.collect(),
            ticks: [0.0, 0.5, 1.0].map(|part| (number(part * most), part * REACH)),
            unknown: unknown.map(|arm| side(&arm.arm, &arm.phase)).collect(),
        })
    }

    pub fn grid(&self) -> [(&'static str, f64); 3] {
        [("100%", TOP), ("50%", down(0.5)), ("0%", BOTTOM)]
    }
}
