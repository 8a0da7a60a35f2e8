//! The trials submitted in a week, whether or not they name a deliverable.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::model::Capped;
use crate::{
    domain::{
        text::clip,
        verdict::{Class, Outcome},
    },
    report::rate::Rate,
    store::TrialCount,
};

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct WeeksTrials {
    /// Strict trials that passed or failed, on versions that are not revoked.
    pub scored: u64,
    pub passed: u64,
    pub pass_rate: Rate,
    /// `scored` over `passed`; `null` when nothing passed.
    pub attempts_per_pass: Option<f64>,
    /// Trials of any class that ended in an error, by reason.
    pub errors: BTreeMap<String, u64>,
    /// Passes and fails of any class that were dropped because their version is revoked.
    pub dropped: u64,
    pub revoked_versions: Capped<RevokedVersion>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RevokedVersion {
    pub task: String,
    pub version: i32,
    pub reason: String,
    pub dropped: u64,
}

impl WeeksTrials {
    pub(super) fn of(counts: Vec<TrialCount>) -> Self {
        let (mut scored, mut passed, mut errors) = (0, 0, BTreeMap::new());
        let mut revoked = BTreeMap::<_, u64>::new();
        for count in counts {
            match (
                count.outcome,
                count.reason,
                count.revoked_task.zip(count.revoked_version).zip(count.revoked_because),
            ) {
                (Outcome::Error, Some(reason), _) => *errors.entry(reason.to_string()).or_default() += count.trials,
                (_, _, Some(revocation)) => *revoked.entry(revocation).or_default() += count.trials,
                (outcome, ..) if count.class == Class::Strict => {
                    scored += count.trials;
                    passed += if outcome == Outcome::Pass { count.trials } else { 0 };
                }
                _ => {}
            }
        }
        let dropped = revoked.values().sum();
        let mut versions = Vec::from_iter(revoked.into_iter().map(|(((task, version), reason), dropped)| {
            RevokedVersion { task, version, reason: clip(&reason, 1000), dropped }
        }));
        versions.sort_by_key(|version| Reverse(version.dropped));
        Self {
            scored,
            passed,
            pass_rate: Rate::of(passed, scored),
            attempts_per_pass: (passed > 0).then(|| scored as f64 / passed as f64),
            errors,
            dropped,
            revoked_versions: Capped::of(versions, "/v1/trials".to_owned()),
        }
    }
}
