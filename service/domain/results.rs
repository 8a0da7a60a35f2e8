//! What a verifier found, in terms that are the same for every verifier.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use super::{verdict::Reason, words};

words! {
    /// A test's status, ordered from the worst to the best.
    Status {
        Missing = "missing",
        Failed = "failed",
        Skipped = "skipped",
        Xfailed = "xfailed",
        /// Marked as an expected failure, and passed.
        Xpassed = "xpassed",
        Passed = "passed",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TestResult {
    pub status: Status,
    /// The files of the tree that define the test. It counts only if an agent can edit none of them.
    pub files: Vec<String>,
    /// Why it did not pass, in a line or two. It may quote hidden material.
    pub message: Option<String>,
}

impl From<Status> for TestResult {
    fn from(status: Status) -> Self {
        Self { status, files: Vec::new(), message: None }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    pub tests: BTreeMap<String, TestResult>,
    /// Why the run as a whole cannot pass: it did not build, did not finish, or was tampered with.
    pub fault: Option<Reason>,
    /// Explanations for the task's author, such as a compiler's message. They may quote hidden material.
    pub notes: Vec<String>,
    /// Traits that are tampering unless the reference had them too, each with its explanation.
    pub suspects: BTreeMap<String, String>,
    /// Warnings for the task's author.
    pub advice: BTreeSet<String>,
    /// The versions of the tools that ran, by name.
    pub tools: BTreeMap<String, String>,
}

impl Results {
    /// Records a result. With several for one id, the worst wins.
    pub fn record(&mut self, id: String, result: TestResult) {
        match self.tests.entry(id) {
            Entry::Occupied(mut earlier) if result.status < earlier.get().status => drop(earlier.insert(result)),
            Entry::Occupied(_) => {}
            Entry::Vacant(place) => drop(place.insert(result)),
        }
    }

    /// Calls the run tampered with if it has a suspect trait that is not among the `tolerated`.
    pub fn judge_suspects(&mut self, tolerated: &BTreeSet<String>) {
        if let Some((_, explanation)) = self.suspects.iter().find(|(key, _)| !tolerated.contains(*key)) {
            self.fault = Some(Reason::Tampering);
            self.notes.insert(0, explanation.clone());
        }
    }

    pub fn status(&self, id: &str) -> Status {
        self.tests.get(id).map_or(Status::Missing, |result| result.status)
    }
}
