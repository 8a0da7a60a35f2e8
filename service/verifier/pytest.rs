//! The `pytest` verifier.
//!
//! An id is pytest's node id, with the root directory pinned to the top of the tree. NUL, a lone surrogate and
//! U+FFFD are each spelled as U+FFFD and four hex digits, so that ids stay distinct and can be stored.

use serde_json::json;

use super::{Plan, Reading, events};
use crate::domain::{
    results::Results,
    run::{Job, JudgeTree},
    scope::Access,
};

/// A job with the submission inside the test process.
pub fn job(plan: Plan) -> Job {
    plan.into_job(&[])
}

/// A job in which the submission's user has no hidden file, and the judge no file that an agent could have written.
pub fn separate_job(plan: Plan) -> Job {
    let (task, calibration) = (plan.task, plan.calibration);
    let subject = task.without_removed(plan.submitted.clone());
    let extra =
        [("subject_workdir", json!(task.manifest.sandbox.workdir())), ("own_names", json!(calibration.own_names))];
    let job = plan.into_job(&extra);
    let (mut files, mut placeholders) = (job.tree, Vec::new());
    files.retain(|path| {
        let is_sealed = match task.scope.access(path) {
            Access::Protected => true,
            // The project's code belongs with the submission even where it cannot be edited.
            Access::OutOfScope => ![".py", ".so"].iter().any(|ending| path.name().ends_with(ending)),
            Access::Writable => false,
        };
        placeholders.extend((!is_sealed).then(|| path.clone()));
        is_sealed
    });
    Job { tree: subject, judge: Some(JudgeTree { files, placeholders }), ..job }
}

pub fn read(reading: Reading) -> Results {
    events::read(reading.output, reading.nonce)
}
