//! What sealing learns from the reference, for every later run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Task, alteration::AlteredTests};
use crate::domain::{
    tree::{Tree, TreePath, is_test_file},
    verdict::{
        Decision, Reason, Results, Status, function_of,
        pass_rule::{self, Baseline, Judgement, Required},
    },
};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Calibration {
    /// The folder and module names that are the project's own. A submission cannot take over any other import.
    pub own_names: BTreeSet<String>,
    /// Whether the reference writes test files, which are then part of the answer.
    pub answer_has_tests: bool,
    pub baseline: Baseline,
    pub existing: ExistingTests,
    /// How long the reference's separate run took.
    pub separate_seconds: Option<f64>,
    /// `None` until they have been made.
    pub altered: Option<AlteredTests>,
    /// The files that building the task's checker made, in base64. With none, each trial builds it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub built_checker: BTreeMap<TreePath, String>,
}

impl Calibration {
    /// The part that needs no run.
    pub fn of(task: &Task, reference: &Tree) -> Self {
        let paths = task.workspace.paths().chain(reference.paths()).filter(|path| !task.trusted.contains(*path));
        let modules = paths.filter(|path| [".py", ".pyx", ".so"].iter().any(|ending| path.name().ends_with(ending)));
        let names = modules.flat_map(|path| path.as_str().split('/')).filter_map(|name| name.split('.').next());
        let changes = task.workspace.changes_to(reference);
        Self {
            own_names: names.map(str::to_owned).collect(),
            answer_has_tests: changes.keys().any(|path| is_test_file(path) && task.is_editable(path)),
            ..Self::default()
        }
    }

    /// The pass rule, for tests that no agent can edit.
    pub fn judge(&self, task: &Task, required: &Required, results: &Results) -> Judgement {
        pass_rule::judge(required, &self.baseline, results, |result| pass_rule::counts(result, &task.trusted))
    }
}

/// Tests that the workspace has and the reference passes. They can fail an answer, and never earn it a pass.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExistingTests {
    /// Those in test files, which run as they were sealed.
    pub sealed: Required,
    /// Those among the sources, which run as they were submitted.
    pub inline: Required,
    pub baseline: Baseline,
}

/// What an answer did to the existing tests.
pub struct Regressions {
    pub decision: Decision,
    pub broken: Vec<String>,
    /// Inline tests that are no longer there.
    pub missing: Vec<String>,
}

impl ExistingTests {
    pub fn ids(&self) -> impl Iterator<Item = &String> {
        self.sealed.keys().chain(self.inline.keys())
    }

    pub fn is_empty(&self) -> bool {
        self.ids().next().is_none()
    }

    pub fn judge(&self, results: &Results) -> Regressions {
        let shortfalls = pass_rule::judge(&self.sealed, &self.baseline, results, |_| true).shortfalls;
        let (mut broken, mut missing) = (Vec::from_iter(shortfalls.into_keys()), Vec::new());
        // An item's doctests are told apart only by their order, and an answer may add one of its own among them.
        let mut counts = BTreeMap::<&str, usize>::new();
        self.inline.keys().for_each(|id| *counts.entry(function_of(id)).or_default() += 1);
        for (function, count) in counts {
            let with = |status| results.of_function(function).filter(|(_, test)| test.status == status).count();
            if with(Status::Passed) < count {
                if with(Status::Failed) > 0 { &mut broken } else { &mut missing }.push(function.to_owned());
            }
        }
        let decision = match results.fault {
            None | Some(Reason::BuildFailed) if broken.is_empty() && missing.is_empty() => Decision::Pass,
            Some(fault) => Decision::NoPass(fault),
            None if broken.is_empty() => Decision::Pass,
            None => Decision::NoPass(Reason::TestsFailed),
        };
        Regressions { decision, broken, missing }
    }
}
