//! How many tasks a question needs.

use super::distributions::{bisect, normal_quantile};

/// The size at which a gain is found with `power`, given one unit's variance without the gain and with it.
fn size(gain: f64, [null, real]: [f64; 2], power: f64, alpha: f64) -> Option<f64> {
    let valid = gain.abs() > 1e-9 && 0.0 < alpha && alpha < power && power < 1.0;
    let reach = -normal_quantile(alpha / 2.0) * null.sqrt() + normal_quantile(power) * real.max(0.0).sqrt();
    valid.then(|| (reach / gain).powi(2).max(1.0))
}

fn unpaired(control: f64, arm: f64, power: f64, alpha: f64) -> Option<f64> {
    let variance = |rate: f64| rate * (1.0 - rate);
    size(arm - control, [2.0 * variance(control.midpoint(arm)), variance(control) + variance(arm)], power, alpha)
        .filter(|_| [control, arm].iter().all(|rate| (0.0..=1.0).contains(rate)))
}

/// Tasks in each of two arms that run different tasks, by the normal approximation. Undefined for equal rates.
pub fn tasks_per_arm(control: f64, arm: f64, power: f64, alpha: f64) -> Option<u64> {
    unpaired(control, arm, power, alpha).map(|tasks| tasks.ceil() as u64)
}

/// Tasks that both arms run, when the arm alone solves the share `wins` and the control alone the share `losses`.
pub fn paired_tasks(wins: f64, losses: f64, power: f64, alpha: f64) -> Option<u64> {
    let (gain, split) = (wins - losses, wins + losses);
    let tasks = size(gain, [split, split - gain * gain], power, alpha);
    // The exact test cannot reach `alpha` on fewer tasks than this, whatever the approximation says.
    let fewest = (2.0 / alpha).log2();
    tasks.filter(|_| wins >= 0.0 && losses >= 0.0 && split <= 1.0 + 1e-9).map(|tasks| tasks.max(fewest).ceil() as u64)
}

/// The least gain over `control` that this many tasks per arm detect; undefined when even a perfect arm is not enough.
pub fn detectable_gain(control: f64, tasks: u64, power: f64, alpha: f64) -> Option<f64> {
    let enough = |arm| unpaired(control, arm, power, alpha).is_some_and(|needed| needed <= tasks as f64);
    enough(1.0).then(|| bisect([control, 1.0], enough) - control)
}
