//! Submitting stored submissions again, to their tasks' newest versions.

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{
    app::{
        App, Caller, Error, Fault, Result, Share,
        ops::retention::expired,
        wire::{MAX_IN_REGRADE, NewRegrades, NewTrial, RUN_LABEL, TrialView, Wait},
    },
    domain::{TrialId, submission::Form},
    store::{NamedRun, Trial, TrialFile},
};

/// Names the trial that a regraded one repeats.
const ORIGINAL_LABEL: &str = "proctor.regrades";

impl App {
    /// Each new trial is the caller's own, under the rules of any other, and joins the caller's run.
    pub async fn regrade(&self, caller: &Caller, name: &str, new: NewRegrades) -> Result<Vec<Result<TrialView>>> {
        if new.trials.len() > MAX_IN_REGRADE {
            return Err(Error::invalid("trials", format!("give at most {MAX_IN_REGRADE} trials; split the list")));
        }
        let run = self.visible_run(caller, name).await?;
        if run.principal != caller.name() {
            return Err(Fault::Conflict.because(format!("the run {name} is {}'s; make one of your own", run.principal)));
        }
        let mut results = Vec::new();
        for original in new.trials {
            // A submission may be large, so other transfers get their turn between any two.
            let share = Share::current();
            share.outside_turn(share.begin_transfer()).await;
            let accepted = self.submit_again(caller, &run, original).await;
            share.body_is_stored();
            results.push(match accepted {
                Ok(id) => self.trial(caller, id, Wait::default()).await,
                Err(error) if error.fault == Fault::Unavailable => return Err(error),
                Err(error) => Err(error),
            });
        }
        Ok(results)
    }

    async fn submit_again(&self, caller: &Caller, run: &NamedRun, id: TrialId) -> Result<TrialId> {
        let Trial { task, form, mut labels, .. } = self.visible_trial(caller, id).await?.trial;
        let Some(stored) = self.bulk_store().trial_file(id, TrialFile::Submission).await? else {
            let at = self.store.expired_at(id, TrialFile::Submission).await?;
            let lost = || Error::internal(format!("the trial {id} has no submission"));
            return Err(at.map_or_else(lost, |at| expired(TrialFile::Submission, at)));
        };
        labels.extend([(RUN_LABEL.to_owned(), run.name.clone()), (ORIGINAL_LABEL.to_owned(), id.to_string())]);
        // So a run gets each original once, however often it is asked for.
        let idempotency_key = Some(format!("regrade {} {id}", run.number));
        let request = NewTrial { task, labels: Some(labels), idempotency_key, ..NewTrial::default() };
        let request = Share::blocking(move || with_submission(request, form, &stored)).await?;
        self.accept(caller, request?, None).await
    }
}

fn with_submission(mut request: NewTrial, form: Form, stored: &[u8]) -> Result<NewTrial> {
    let text = || Some(String::from_utf8_lossy(stored).into_owned());
    match form {
        Form::Files => request.files = Some(serde_json::from_slice(stored).map_err(Error::internal)?),
        Form::Answer => request.answer = Some(serde_json::from_slice(stored).map_err(Error::internal)?),
        Form::Archive => request.archive = Some(STANDARD.encode(stored)),
        Form::Patch => request.patch = text(),
        Form::Completion => request.completion = text(),
        Form::Aborted => request.aborted = text(),
        Form::Change => return Err(Fault::Conflict.because("a check has no newer version; run `proctor check` again")),
    }
    Ok(request)
}
