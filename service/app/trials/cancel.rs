//! Cancelling a trial.

use crate::{
    app::{
        App, Caller, Fault, Result,
        redact::{self, Sight},
        wire::{TrialView, Wait},
    },
    domain::{TrialId, verdict::Reason},
    store::{Cancellation, Expected, Grade},
};

impl App {
    pub async fn cancel(&self, caller: &Caller, id: TrialId) -> Result<TrialView> {
        let trial = self.visible_trial(caller, id).await?.trial;
        // Whether it could still be cancelled would tell how far it has come.
        if redact::sight(caller, &trial) == Sight::Accepted {
            return Err(Fault::Forbidden.because("an agent cannot cancel a held-out trial; an author or reviewer can"));
        }
        if caller.is_agent() && trial.principal != caller.name() {
            return Err(Fault::Forbidden.because("an agent cannot cancel a check that somebody else sent"));
        }
        // A generation with a cancelled trial is not scored, so a loop could dodge its gate.
        if caller.is_agent() && self.store.is_seen_in_generation(id).await? {
            return Err(Fault::Forbidden.because("an agent cannot cancel a gate's trial; an author or reviewer can"));
        }
        let version = self.store.task_version(&trial.task, Some(trial.version)).await?.expected()?;
        let grade = Grade::unrun(Reason::Cancelled, &format!("cancelled by {}", caller.name()));
        match self.store.cancel_trial(&trial, &version, &grade, !caller.is_agent()).await? {
            Cancellation::Cancelled => self.trial(caller, id, Wait::default()).await,
            Cancellation::Finished => Err(Fault::Conflict.because("the trial already has its verdict, which stands")),
            Cancellation::Started => Err(Fault::Conflict
                .because("the trial has started, so an agent cannot cancel it; an author or reviewer can")),
        }
    }
}
