//! Whether one side clearly used more than the other.

use super::conclusion::EPSILON;
use crate::report::experiment::{
    model::ComputeRatio,
    wording::{number, resource},
};

const CLEARLY_MORE: f64 = 1.25;

/// Time is left out: it follows the machine's load as much as the agent.
fn compared(compute: &[ComputeRatio]) -> impl Iterator<Item = &ComputeRatio> {
    compute.iter().filter(|ratio| ratio.name != "elapsed_seconds")
}

pub(super) fn is_known(compute: &[ComputeRatio]) -> bool {
    compared(compute).next().is_some()
}

/// What the arm used more of than the control, as in "3 times the tokens".
pub(super) fn arm_excess(compute: &[ComputeRatio]) -> Option<String> {
    excess(compared(compute).map(|ratio| (ratio.name.as_str(), ratio.arm, ratio.control)))
}

pub(super) fn control_excess(compute: &[ComputeRatio]) -> Option<String> {
    excess(compared(compute).map(|ratio| (ratio.name.as_str(), ratio.control, ratio.arm)))
}

fn excess<'a>(uses: impl Iterator<Item = (&'a str, f64, f64)>) -> Option<String> {
    let phrases: Vec<_> = uses
        .filter(|(_, own, other)| *own > 0.0 && own / other >= CLEARLY_MORE - EPSILON)
        .map(|(name, own, other)| match own / other {
            times if times.is_finite() => format!("{} times the {}", number(times), resource(name)),
            _ => format!("{} {} a run against none", number(own), resource(name)),
        })
        .collect();
    (!phrases.is_empty()).then(|| phrases.join(" and "))
}
