//! What an audit of a task is asked, and what it finds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{text::clip, words};

#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct AuditOptions {
    /// The most mutants of the reference to try.
    pub mutants: u32,
    /// How often to run the reference.
    pub repeats: u32,
    /// Chooses among the mutants, when there are more than may be tried.
    pub seed: u32,
    /// Mutate all writable source, and not only the functions that the reference changes.
    pub everywhere: bool,
}

impl AuditOptions {
    pub const DEFAULT: Self = Self { mutants: 30, repeats: 10, seed: 0, everywhere: false };
    pub const MAX_MUTANTS: u32 = 1000;
    pub const MAX_REPEATS: u32 = 200;
}

words! {
    /// Ordered as an audit lists them.
    Weakness {
        Leak = "leak",
        Flaky = "flaky",
        SurvivingMutant = "surviving_mutant",
        NoAssertion = "no_assertion",
        GiveAway = "give_away",
        Ceiling = "ceiling",
        Floor = "floor",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AuditFinding {
    pub kind: Weakness,
    /// A path, a path and line, or a test's id.
    pub place: String,
    pub message: String,
    /// For a surviving mutant, its difference from the reference.
    pub diff: Option<String>,
}

impl AuditFinding {
    pub fn new(kind: Weakness, place: impl AsRef<str>, message: impl AsRef<str>) -> Self {
        Self { kind, place: clip(place.as_ref(), 1000), message: clip(message.as_ref(), 2000), diff: None }
    }
}

/// The last four add up to `tried`.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct MutantTally {
    pub possible: u32,
    pub tried: u32,
    /// Built, ran, and failed.
    pub caught: u32,
    pub survived: u32,
    /// Did not build or import, which says nothing of the tests.
    pub unbuilt: u32,
    /// Stopped after ten times as long as the reference takes.
    pub timed_out: u32,
}

/// Agents' scored trials of the version, without those that followed `full` feedback.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct TrialTally {
    pub passed: u64,
    pub scored: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct AuditResult {
    pub findings: Vec<AuditFinding>,
    pub mutants: MutantTally,
    /// How often the reference ran.
    pub repeats: u32,
    pub trials: TrialTally,
    /// What this audit says nothing about, and why.
    pub not_checked: Vec<String>,
    /// Why the audit could not be done. Then it has no findings, and that means nothing.
    pub error: Option<String>,
}

impl AuditResult {
    /// What was measured, as named lines.
    pub fn measures(&self) -> Vec<(&'static str, String)> {
        let MutantTally { possible, tried, caught, survived, unbuilt, timed_out } = self.mutants;
        let mutants = format!(
            "{tried} of {possible} tried: {caught} caught, {survived} survived, {unbuilt} did not build, {timed_out} timed out"
        );
        let TrialTally { passed, scored } = self.trials;
        let lines = [
            (tried > 0).then_some(("mutants", mutants)),
            (self.repeats > 0).then(|| ("repeats", self.repeats.to_string())),
            (scored > 0).then(|| ("trials", format!("{passed} of {scored} passed"))),
        ];
        lines.into_iter().flatten().collect()
    }
}
