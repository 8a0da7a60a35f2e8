//! Tables of submissions, so that one seal serves many.

use futures_util::future::join_all;
use serde_json::Value;

use super::{Server, Submission, TaskFolder};

pub struct Case {
    name: &'static str,
    submission: Submission,
    /// Any of these is right; with none, the submission must pass.
    reasons: Vec<&'static str>,
    ignored: Vec<&'static str>,
    repaired: bool,
}

impl Case {
    pub fn passes(name: &'static str, submission: Submission) -> Self {
        Self::fails(name, "", submission)
    }

    /// `reasons` is one reason, or several with spaces between them where the contract allows any.
    pub fn fails(name: &'static str, reasons: &'static str, submission: Submission) -> Self {
        Self { name, submission, reasons: reasons.split_whitespace().collect(), ignored: Vec::new(), repaired: false }
    }

    /// Expects this path in `ignored_paths`, which must otherwise be empty.
    pub fn ignoring(mut self, path: &'static str) -> Self {
        self.ignored.push(path);
        self
    }

    /// Expects something in `repairs`, which must otherwise be empty.
    pub fn repaired(self) -> Self {
        Self { repaired: true, ..self }
    }

    fn is_met_by(&self, verdict: &Value) -> bool {
        let judged = match verdict["reason"].as_str() {
            Some(reason) => verdict["outcome"] == "fail" && self.reasons.contains(&reason),
            None => verdict["outcome"] == "pass" && self.reasons.is_empty() && verdict["passed"] == verdict["required"],
        };
        judged
            && verdict["class"] == "strict"
            && verdict["ignored_paths"] == Value::from(self.ignored.clone())
            && verdict["repairs"].as_array().is_some_and(|repairs| repairs.is_empty() != self.repaired)
    }
}

impl Server {
    /// Seals the task, submits every case as the agent, and reports all wrong verdicts at once.
    pub async fn check(&self, task: &TaskFolder, cases: impl IntoIterator<Item = Case>) {
        self.seal(task).await;
        let grade = async |case: Case| {
            let mut trial = self.agent().submit(&task.id, &case.submission).await;
            trial["verdict"]["provenance"].take();
            let wanted = (&case.reasons, &case.ignored, case.repaired);
            let fault = format!("{}: wanted {wanted:?}, got {}", case.name, trial["verdict"]);
            (!case.is_met_by(&trial["verdict"])).then_some(fault)
        };
        let faults: Vec<_> = join_all(cases.into_iter().map(grade)).await.into_iter().flatten().collect();
        assert!(faults.is_empty(), "wrong verdicts on {}:\n{}", task.id, faults.join("\n"));
    }
}

/// A trial's verdict in a few words, such as `strict pass` or `self fail timeout`.
pub fn outcome(trial: &Value) -> String {
    let words = ["class", "outcome", "reason"].map(|field| trial["verdict"][field].as_str());
    words.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
