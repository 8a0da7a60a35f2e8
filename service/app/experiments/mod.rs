//! Registering, amending, deciding and listing experiments.

pub(super) mod plans;
pub(super) mod reports;
pub(super) mod seats;

use std::collections::BTreeSet;

use super::{
    App, Caller, Error, Fault, Result,
    error::{check_name, check_text},
    redact,
    wire::{CellView, ExperimentView, NewAmendment, NewDecision, NewExperiment, Page, Paging},
};
use crate::{
    domain::{
        Role,
        experiment::{Amendment, Decision, assignment},
    },
    store::{Amended, AmendmentFact, DecisionFact, Experiment, NewExperimentFact},
};

pub(super) const STAFF: [Role; 2] = [Role::Author, Role::Reviewer];

impl App {
    pub async fn register_experiment(&self, caller: &Caller, new: NewExperiment) -> Result<ExperimentView> {
        caller.require(&STAFF)?;
        let id = new.id.clone();
        check_name("id", &id)?;
        if matches!(id.as_str(), "." | "..") {
            return Err(Error::invalid("id", "`.` and `..` cannot be part of an address; choose another id"));
        }
        let (plan, assignment) = self.checked_plan(new).await?;
        let fact = NewExperimentFact { id: &id, author: caller.name(), plan: &plan, assignment: &assignment };
        if !self.store.add_experiment(fact).await? {
            let detail = format!("{id} is registered already and stays as it is; amend it, or choose another id");
            return Err(Fault::Conflict.because(detail).at("id"));
        }
        self.experiment(caller, &id).await
    }

    /// An experiment that the caller may know of: an agent knows only those that name it.
    pub(super) async fn known_experiment(&self, caller: &Caller, id: &str) -> Result<Experiment> {
        let is_known =
            |found: &Experiment| !caller.is_agent() || found.plan().agents.iter().any(|a| a == caller.name());
        self.store.experiment(id).await?.filter(is_known).ok_or_else(|| {
            Fault::NotFound.because(format!("no experiment that you may see is named {id}")).at("experiment")
        })
    }

    pub async fn experiment(&self, caller: &Caller, id: &str) -> Result<ExperimentView> {
        caller.require(&STAFF)?;
        let experiment = self.known_experiment(caller, id).await?;
        let trials = self.store.experiment_trial_counts(&[id]).await?.remove(id).unwrap_or(0);
        Ok(view(experiment, trials))
    }

    /// The newest first, whatever came of them.
    pub async fn experiments(&self, caller: &Caller, paging: &Paging) -> Result<Page<ExperimentView>> {
        caller.require(&STAFF)?;
        let rows = self.store.experiments(paging.position()?, paging.rows()?).await?;
        let page = paging.page(rows, |experiment| experiment.seq.to_string())?;
        let ids: Vec<_> = page.items.iter().map(|experiment| experiment.id.as_str()).collect();
        let counts = self.store.experiment_trial_counts(&ids).await?;
        Ok(page.map(|experiment| {
            let trials = counts.get(&experiment.id).copied().unwrap_or(0);
            view(experiment, trials)
        }))
    }

    /// In the order in which to run them, without those of revoked versions.
    pub async fn experiment_cells(&self, caller: &Caller, id: &str, paging: &Paging) -> Result<Page<CellView>> {
        let (after, rows) = (paging.position::<usize>()?, paging.rows()?);
        let experiment = self.known_experiment(caller, id).await?;
        let plan = experiment.plan();
        let versions = self.store.frozen_versions(&plan).await?;
        let revoked: BTreeSet<_> = versions.into_iter().filter_map(|one| Some(one.revocation?.task)).collect();
        let used = self.store.attempts_used(id).await?;
        let allowed = if plan.total_budget.passed_by(&experiment.spent).is_some() { 0 } else { plan.attempts };
        let cells = assignment::cells(&plan, &experiment.assignment).into_iter().enumerate();
        let cells = cells.filter(|(place, cell)| Some(*place) > after && !revoked.contains(&cell.task));
        let page = paging.page(cells.take(rows as usize).collect(), |(place, _)| place.to_string())?;
        Ok(page.map(|(_, cell)| {
            let left = i64::from(allowed) - used.get(&cell).copied().unwrap_or(0);
            redact::cell(&plan, cell, left.max(0))
        }))
    }

    pub async fn amend_experiment(&self, caller: &Caller, id: &str, new: NewAmendment) -> Result<Amendment> {
        caller.require(&STAFF)?;
        check_text("reason", &new.reason)?;
        let experiment = self.known_experiment(caller, id).await?;
        let (changes, assignment) =
            self.checked_changes(experiment.plan(), &experiment.assignment, new.changes).await?;
        let earlier = experiment.amendments.len();
        let fact = AmendmentFact {
            experiment: id,
            number: earlier + 1,
            author: caller.name(),
            reason: &new.reason,
            changes: &changes,
            assignment: &assignment,
            trials_before: 0,
        };
        match self.store.amend_experiment(fact).await? {
            Amended::Recorded => Ok(self.known_experiment(caller, id).await?.amendments.swap_remove(earlier)),
            Amended::Overtaken => Err(Fault::Conflict.because("another amendment came first; read it, then try again")),
            Amended::HasTrials(task) => {
                let detail =
                    format!("{task} has trials, so its results stay; if its grader is bad, revoke the version");
                Err(Fault::Conflict.because(detail).at("drop_tasks"))
            }
        }
    }

    pub async fn decide_experiment(&self, caller: &Caller, id: &str, new: NewDecision) -> Result<Decision> {
        caller.require(&STAFF)?;
        check_text("reason", &new.reason)?;
        let (finding, trials_before) = self.finding(&self.known_experiment(caller, id).await?).await?;
        let (author, NewDecision { choice, reason }) = (caller.name(), new);
        let fact = DecisionFact {
            experiment: id,
            author,
            choice,
            reason: &reason,
            finding: finding.as_deref(),
            trials_before,
        };
        let at = self.store.decide_experiment(fact).await?;
        Ok(Decision { at, author: author.to_owned(), choice, reason, finding, trials_before })
    }
}

fn view(experiment: Experiment, trials: i64) -> ExperimentView {
    let plan = experiment.plan();
    let arms: usize = plan.tasks.keys().filter_map(|task| Some(experiment.assignment.get(task)?.arms.len())).sum();
    ExperimentView {
        id: experiment.id,
        author: experiment.author,
        registered_at: experiment.recorded_at,
        registered: experiment.registered,
        cells: arms * plan.phases.len().max(1),
        trials,
        stopped: plan.total_budget.passed_by(&experiment.spent),
        spent: experiment.spent,
        amendments: experiment.amendments,
        decisions: experiment.decisions,
        plan,
    }
}
