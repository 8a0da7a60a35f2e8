//! Grading one trial.

use std::sync::Arc;

use bytes::Bytes;

use super::{
    execute::{Venue, answer_key},
    grader::{Grader, Setback},
    library::{Sealed, read_edit},
    patience::{BULK, within},
};
use crate::{
    domain::{
        manifest::Verifier,
        pass_rule::judge,
        results::Results,
        submission::{Form, Resolved, resolve},
        text::clip,
        verdict::Reason,
    },
    store::{Grade, StoredResults, Trial, TrialFile},
};

impl Grader {
    pub(super) async fn grade(&self, trial: &Trial, sealed: &Arc<Sealed>, attempt: &str) -> Result<Grade, Setback> {
        let stored = within(BULK, self.store.trial_file(trial.id, TrialFile::Submission)).await?;
        let stored =
            Bytes::from(stored.ok_or_else(|| Setback::Other("the submission is no longer stored".to_owned()))?);
        let (installation, form, content) = (self.store.installation.clone(), trial.form, stored.clone());
        let hash = tokio::task::spawn_blocking(move || installation.submission_hash(form, &content)).await?;
        if hash.to_string() != trial.submission_hash {
            return Err(Setback::Other("the stored submission no longer matches its hash".to_owned()));
        }
        if trial.form == Form::Answer {
            return grade_answer(sealed, &stored);
        }
        let (form, limit, shared) = (trial.form, self.config.submission_limit, sealed.clone());
        let resolved = tokio::task::spawn_blocking(move || match read_edit(form, stored, limit) {
            Ok(edit) => resolve(&shared.task, edit, limit),
            Err(rejection) => rejection.into(),
        });
        let Resolved { tree, ignored, repairs } = resolved.await?;
        let grade = match tree {
            Ok(tree) => {
                let image_id = sealed.version.sealed.image_id.as_deref().unwrap_or_default();
                let (task, calibration, isolation) =
                    (&sealed.task, &sealed.calibration, sealed.version.sealed.isolation);
                let run = self.execute(Venue { task, image_id, attempt, isolation }, calibration, tree).await?;
                Grade { log: Some(run.log), ..judged(sealed, &run.results) }
            }
            Err(rejection) => Grade::unrun(rejection.reason, &rejection.message),
        };
        Ok(Grade { ignored_paths: ignored.iter().map(ToString::to_string).collect(), repairs, ..grade })
    }
}

fn grade_answer(sealed: &Sealed, stored: &[u8]) -> Result<Grade, Setback> {
    let answer: serde_json::Value = serde_json::from_slice(stored).unwrap_or_default();
    Ok(match answer.as_object() {
        None => Grade::unrun(Reason::InvalidSubmission, "an answer is a JSON object with a value for each item"),
        Some(items) if items.is_empty() => Grade::unrun(Reason::EmptySubmission, "the answer has no items"),
        Some(_) => {
            let grade = judged(sealed, &answer_key(&sealed.task).map_err(Setback::Other)?.grade(&answer));
            Grade { reason: grade.reason.map(|_| Reason::WrongAnswer), ..grade }
        }
    })
}

fn judged(sealed: &Sealed, results: &Results) -> Grade {
    let judgement = judge(&sealed.required, results, &sealed.task.trusted);
    let notes = results.notes.iter().take(20).map(|note| clip(note, 4000)).collect();
    let compares_outputs = sealed.task.manifest.verifier == Verifier::Cases;
    Grade {
        reason: match judgement.reason {
            Some(Reason::TestsFailed) if compares_outputs => Some(Reason::WrongAnswer),
            reason => reason,
        },
        passed: judgement.passed,
        results: Some(StoredResults { shortfalls: judgement.shortfalls, notes }),
        ..Grade::default()
    }
}
