//! Whether agents' results leave a task any room to tell them apart.

use crate::{
    domain::task::audit::{AuditFinding, TrialTally, Weakness},
    stats::wilson,
};

pub const MIN_TRIALS: u64 = 6;

/// The ceiling starts at 11 in 12, as it does in an experiment's report, and the floor mirrors it.
pub fn difficulty(TrialTally { passed, scored }: TrialTally) -> Option<AuditFinding> {
    let [low, high] = wilson(passed, scored).filter(|_| scored >= MIN_TRIALS)?.map(|bound| bound * 100.0);
    let (kind, meaning) = match 12 * passed {
        twelfths if twelfths >= 11 * scored => (Weakness::Ceiling, "the task leaves next to no room to show a gain"),
        twelfths if twelfths <= scored => (Weakness::Floor, "check that the prompt says all that the tests ask"),
        _ => return None,
    };
    let message = format!("{passed} of {scored} trials passed (95% interval {low:.0}% to {high:.0}%): {meaning}");
    Some(AuditFinding::new(kind, "trials", message))
}
