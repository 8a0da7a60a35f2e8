//! A worker's runs of a verifier, which count only if the worker stayed awake.

use std::time::Instant;

use super::grader::{Grader, Setback};
pub use crate::execution::{Run, Venue};
use crate::{
    domain::{proof::Calibration, run::Ending, task::Task, tree::Tree},
    execution,
    sandbox::SandboxError,
    verifier::answer::Key,
};

impl Grader {
    /// `submitted` is the workspace with a submission's edits.
    pub(super) async fn execute(
        &self,
        venue: Venue<'_>,
        calibration: &Calibration,
        submitted: Tree,
    ) -> Result<Run, Setback> {
        let mut run = self.execute_unsuspected(venue, calibration, submitted).await?;
        run.results.judge_suspects(&calibration.tolerated);
        Ok(run)
    }

    pub(super) async fn execute_unsuspected(
        &self,
        venue: Venue<'_>,
        calibration: &Calibration,
        submitted: Tree,
    ) -> Result<Run, Setback> {
        let began = Instant::now();
        let run = execution::execute(&*self.sandbox, venue, calibration, submitted, self.config.log_limit).await?;
        if matches!(run.ending, Ending::Timeout | Ending::Lost) && self.vigil.lapsed_since(began) {
            return Err(SandboxError::Unavailable("the worker was frozen or cut off during the run".to_owned()).into());
        }
        Ok(run)
    }
}

pub fn answer_key(task: &Task) -> Result<Key, String> {
    Key::parse(task.hidden.get("key.json").map_or(&[], |file| file.content()), &task.manifest.answer)
}
