//! The trials submitted in a week, whether or not they name a deliverable.

use std::{cmp::Reverse, collections::BTreeMap};

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::model::Capped;
use crate::{
    domain::{
        text::clip,
        verdict::{Class, Outcome, Reason},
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
    /// The passes among the scored trials that were their agent's first at their task. Older reports lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_attempts: Option<Rate>,
    /// The passes among the other scored trials. Older reports lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub later_attempts: Option<Rate>,
    /// Scored trials that failed for tampering. Older reports lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tampering: Option<u64>,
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
        let (mut first_scored, mut first_passed, mut tampering) = (0, 0, 0);
        let mut revoked = BTreeMap::<_, u64>::new();
        for count in counts {
            match (
                count.outcome,
                count.reason,
                count.revoked_task.zip(count.revoked_version).zip(count.revoked_because),
            ) {
                (Outcome::Error, Some(reason), _) => *errors.entry(reason.to_string()).or_default() += count.trials,
                (_, _, Some(revocation)) => *revoked.entry(revocation).or_default() += count.trials,
                (outcome, reason, _) if count.class == Class::Strict => {
                    let trials_if = |holds: bool| if holds { count.trials } else { 0 };
                    scored += count.trials;
                    passed += trials_if(outcome == Outcome::Pass);
                    first_scored += trials_if(count.first_attempt);
                    first_passed += trials_if(count.first_attempt && outcome == Outcome::Pass);
                    tampering += trials_if(reason == Some(Reason::Tampering));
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
            first_attempts: Some(Rate::of(first_passed, first_scored)),
            later_attempts: Some(Rate::of(passed - first_passed, scored - first_scored)),
            tampering: Some(tampering),
            errors,
            dropped,
            revoked_versions: Capped::of(versions, "/v1/trials".to_owned()),
        }
    }
}
