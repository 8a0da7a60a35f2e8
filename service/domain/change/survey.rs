//! What a base's tests do at the base.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::domain::verdict::{
    Reason, Results, Status, TestResult, function_of,
    pass_rule::{self, Baseline, Judgement, Required},
};

/// Several runs of one suite, summed up.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    /// A test that passed in one run and not in another is `Failed`.
    pub tests: BTreeMap<String, TestResult>,
    /// The test files or cargo targets that do not build.
    pub unbuilt: BTreeSet<String>,
    /// Why the suite does not come to its end, if so.
    pub unfinished: Option<Reason>,
}

impl Survey {
    pub fn of(first: &Results) -> Self {
        let quiet = |(id, test): (&String, &TestResult)| (id.clone(), TestResult { message: None, ..test.clone() });
        Self {
            tests: first.tests.iter().map(quiet).collect(),
            unbuilt: first.unbuilt.keys().cloned().collect(),
            unfinished: first.unfinished(),
        }
    }

    /// Takes in one more run.
    pub fn add(&mut self, later: &Results) {
        self.mark_flaky(self.judge(later).shortfalls.keys());
        let known = BTreeSet::from_iter(self.tests.keys().map(|id| function_of(id).to_owned()));
        for (id, test) in later.tests.iter().filter(|(id, _)| !known.contains(function_of(id))) {
            self.tests
                .insert(id.clone(), TestResult { status: Status::Failed, files: test.files.clone(), message: None });
        }
    }

    pub fn mark_flaky<'a>(&mut self, ids: impl IntoIterator<Item = &'a String>) {
        for id in ids {
            self.tests.get_mut(id).into_iter().for_each(|test| test.status = Status::Failed);
        }
    }

    /// Whether all that went wrong in a run goes wrong at the base too.
    pub fn explains(&self, results: &Results) -> bool {
        let was_red = |id: &String| self.tests.get(id).is_some_and(|test| test.status == Status::Failed);
        results.unfinished().is_none()
            && results.unbuilt.keys().all(|unit| self.unbuilt.contains(unit))
            && results.tests.iter().all(|(id, test)| test.status != Status::Failed || was_red(id))
    }

    /// The tests that passed every time.
    pub fn steady(&self) -> Required {
        let passing = self.tests.iter().filter(|(_, test)| test.status.is_pass());
        passing.map(|(id, test)| (id.clone(), test.status)).collect()
    }

    pub fn red_or_flaky(&self) -> impl Iterator<Item = &String> {
        self.tests.iter().filter(|(_, test)| test.status == Status::Failed).map(|(id, _)| id)
    }

    pub fn baseline(&self) -> Baseline {
        let others = self.tests.iter().filter(|(_, test)| !test.status.is_pass());
        Baseline { uncounted: others.map(|(id, _)| id.clone()).collect(), ..Baseline::default() }
    }

    /// Holds a run to the steady tests.
    pub fn judge(&self, results: &Results) -> Judgement {
        pass_rule::judge(&self.steady(), &self.baseline(), results, |_| true)
    }
}
