//! Accepting a change to check.

use super::{SENDERS, check_commit};
use crate::{
    app::{
        App, Caller, Error, Fault, Result, Share,
        error::check_name,
        trials::submit::admitted,
        wire::{NewCheck, TrialView, Wait},
    },
    domain::{
        change::{Change, Submission},
        submission::Form,
        verdict::Class,
    },
    store::{Allowance, Trial},
};

impl App {
    pub async fn check(&self, caller: &Caller, request: NewCheck, wait: Wait) -> Result<TrialView> {
        wait.deadline()?;
        let trial = self.accept_check(caller, request).await?;
        Share::current().body_is_stored();
        let mut view = self.trial(caller, trial.id, wait).await?;
        // An earlier check that stands for this one does not name the deliverable.
        if view.deliverable != trial.deliverable {
            view.not_counted = self.why_not_counted(&trial, view.verdict.as_ref()).await?;
        }
        Ok(view)
    }

    /// Gives the trial as it was asked for, with the id of the one that is graded.
    async fn accept_check(&self, caller: &Caller, request: NewCheck) -> Result<Trial> {
        let NewCheck { repo, base, head, files, agent, deliverable } = request;
        let agent = agent_of(caller, agent)?;
        if caller.is_agent() && deliverable.is_some() {
            let detail = "an agent's own check vouches for nothing; `ci` or an author names the deliverable";
            return Err(Fault::Forbidden.because(detail).at("deliverable"));
        }
        check_commit("base", &base)?;
        head.as_deref().map(|head| check_commit("head", head)).transpose()?;
        self.check_file_count(Some(&files))?;
        let version = self.enrolment(caller, &repo).await?;
        let task = version.sealed.task.clone();
        let tree = self.store.repo_base(&task, &base).await?.ok_or_else(|| unknown_base(caller, &base))?.tree;

        let (installation, submission) =
            (self.store.installation.clone(), Submission { repo: repo.clone(), base: tree, files });
        let (submission, hash) = Share::blocking(move || {
            let stored = submission.to_bytes();
            let hash = installation.submission_hash(Form::Change, &stored);
            (stored, hash.to_string())
        })
        .await?;
        self.check_fits_queue(&submission)?;
        let roles = self.store.principal(&agent).await?.map(|principal| principal.roles).unwrap_or_default();
        let is_outside = caller.name() != agent && roles.iter().all(|role| role.stands_alone());
        let first_attempt = !self.store.has_checked(&task, &base, &agent).await?;
        let change = Change { repo, agent, base, head, own: caller.is_agent(), first_attempt };
        let class = if is_outside { Class::Strict } else { Class::SelfReported };
        let trial = Trial {
            deliverable: deliverable.as_ref().map(|work| work.key.clone()),
            change: Some(change.clone()),
            ..Trial::new(caller.name(), &version, class, Form::Change, hash)
        };
        if let Some(work) = deliverable {
            self.register_merged(caller, work, &change, &trial.submission_hash).await?;
        }
        // Work that is merged keeps the verdict that it had, and until then a failure may be tried again.
        if let Some(earlier) = self.store.identical_check(&trial, &change, trial.deliverable.is_some()).await? {
            return Ok(Trial { id: earlier, ..trial });
        }
        let (queued_trials, queued_bytes) = (self.settings.max_queued_trials.into(), self.settings.queued_bytes());
        let allowance = Allowance { seat: None, attempts: None, queued_trials, queued_bytes };
        let admission = self.bulk_store().accept_trial(trial.clone(), &version, &submission, None, allowance).await?;
        admitted(admission, &trial.task).map(|_| trial)
    }
}

fn agent_of(caller: &Caller, named: Option<String>) -> Result<String> {
    if caller.is_agent() {
        let is_itself = named.is_none_or(|named| named == caller.name());
        let refusal = || Fault::Forbidden.because("an agent checks only its own work").at("agent");
        return is_itself.then(|| caller.name().to_owned()).ok_or_else(refusal);
    }
    caller.require(&SENDERS)?;
    let agent = named.ok_or_else(|| Error::invalid("agent", "`agent` is missing: name who did the work"))?;
    check_name("agent", &agent).map(|()| agent)
}

fn unknown_base(caller: &Caller, base: &str) -> Error {
    let error = match caller.is_agent() {
        true => {
            Fault::Forbidden.because(format!("only `ci` or an author can name a base, and neither has sent {base}"))
        }
        false => Fault::NotFound.because(format!("nobody has sent the base {base}; PUT its files first")),
    };
    error.at("base")
}
