//! Gathering what an experiment's report is computed from.

use std::collections::{BTreeMap, BTreeSet};

use super::{STAFF, seats::uses};
use crate::{
    app::{App, Caller, Error, Result},
    domain::{
        experiment::{Plan, Spent, assignment},
        submission::record::Record,
        task::Slice,
        text::some_of,
        verdict::{Outcome, Reason},
    },
    report::{
        experiment::{ExperimentReport, Observation, Study, analyse, document},
        weekly::ReportFormat,
    },
    store::{Experiment, ExperimentTrial, Material, NewVersion},
};

impl App {
    pub async fn experiment_report(&self, caller: &Caller, id: &str) -> Result<ExperimentReport> {
        caller.require(&STAFF)?;
        let experiment = self.known_experiment(caller, id).await?;
        let trials = self.store.experiment_trials(id).await?;
        let held_out: Vec<_> = trials.iter().filter(|trial| is_held_out_result(trial)).map(|trial| trial.id).collect();
        self.store.log_trial_reads(caller.name(), &held_out, Material::Verdict).await?;
        self.analysed(&experiment, trials).await
    }

    pub async fn experiment_report_as(&self, caller: &Caller, id: &str, format: ReportFormat) -> Result<String> {
        let report = self.experiment_report(caller, id).await?;
        let render = move || match format {
            ReportFormat::Json => serde_json::to_string(&report).map_err(Error::internal),
            ReportFormat::Markdown => Ok(document(&report).markdown()),
            ReportFormat::Html => Ok(document(&report).html()),
            ReportFormat::Csv => Ok(document(&report).csv()),
        };
        tokio::task::spawn_blocking(render).await?
    }

    /// The report's summary, unless it would show held-out results, and the number of trials.
    pub(in crate::app) async fn finding(&self, experiment: &Experiment) -> Result<(Option<String>, i64)> {
        let trials = self.store.experiment_trials(&experiment.id).await?;
        let count = trials.len() as i64;
        if trials.iter().any(is_held_out_result) {
            return Ok((None, count));
        }
        Ok((Some(document(&self.analysed(experiment, trials).await?).summary), count))
    }

    async fn analysed(&self, experiment: &Experiment, trials: Vec<ExperimentTrial>) -> Result<ExperimentReport> {
        let plan = experiment.plan();
        let (revoked, standing): (Vec<_>, Vec<_>) =
            self.store.frozen_versions(&plan).await?.into_iter().partition(|one| one.revocation.is_some());
        let standing: BTreeMap<_, _> = standing.into_iter().map(|one| (one.sealed.task.clone(), one.sealed)).collect();
        let (dropped, trials): (Vec<_>, Vec<_>) = trials.into_iter().partition(|trial| trial.revoked);

        let revoked = revoked.iter().map(|one| format!("{}@{}", one.sealed.task, one.version));
        let revoked: BTreeSet<_> =
            revoked.chain(dropped.iter().map(|trial| format!("{}@{}", trial.task, trial.version))).collect();
        let mut notes = Vec::new();
        if !revoked.is_empty() {
            notes.push(format!("Revoked, and so left out: {}. Trials dropped: {}.", some_of(revoked), dropped.len()));
        }
        let tasks: Vec<_> = standing.keys().cloned().collect();
        let spent = self.store.spent_tasks(&tasks).await?;
        if !spent.is_empty() {
            let reads =
                spent.iter().map(|read| format!("{} (by {} on {})", read.task, read.principal, read.at.date_naive()));
            notes.push(format!("The held-out slice is spent. Its tests or logs were read: {}.", some_of(reads)));
        }
        notes.extend(caveats(&plan, &experiment.spent, &trials));

        let mut cells = assignment::cells(&plan, &experiment.assignment);
        cells.retain(|cell| standing.contains_key(&cell.task));
        let mut met_outside = self.store.met_outside(&experiment.id, &plan.agents).await?;
        met_outside.retain(|task| standing.contains_key(task));
        let mut study = Study {
            title: experiment.id.clone(),
            control: plan.control.clone(),
            before: plan.before.clone(),
            cells: Some(cells),
            task_labels: standing.iter().map(|(task, one)| (task.clone(), one.manifest.labels.clone())).collect(),
            budget: plan.budget,
            task_budgets: plan.task_budgets.clone(),
            total_budget: plan.total_budget,
            seed: plan.seed.into(),
            notes,
            met_outside,
            amendments: experiment.amendments.clone(),
            decisions: experiment.decisions.clone(),
            plan: Some(plan),
            ..Study::default()
        };
        let work = move || {
            let observed = |trial: ExperimentTrial| {
                let sealed = standing.get(&trial.task);
                observation(trial, sealed)
            };
            study.observations = trials.into_iter().map(observed).collect();
            analyse(&study)
        };
        Ok(tokio::task::spawn_blocking(work).await?)
    }
}

fn is_held_out_result(trial: &ExperimentTrial) -> bool {
    trial.slice == Slice::HeldOut && trial.outcome.is_some() && !trial.revoked
}

fn caveats(plan: &Plan, spent: &Spent, trials: &[ExperimentTrial]) -> Vec<String> {
    let passed = plan.total_budget.passed_by(spent);
    let mut notes = Vec::from_iter(passed.map(|why| format!("No more trials are accepted: {why}.")));
    for (name, _) in plan.total_budget.limits() {
        let silent =
            trials.iter().filter(|trial| !uses(&Record::read_stored(&trial.record)).contains_key(name)).count();
        if silent > 0 {
            notes.push(format!("Trials that report no {name}, and so escape the total budget: {silent}."));
        }
    }
    let exposed = trials.iter().filter(|trial| trial.after_full_feedback).count();
    if exposed > 0 {
        notes.push(format!("Trials sent after full feedback, when the agent may have seen the tests: {exposed}."));
    }
    notes
}

/// What the service knows stands over what the harness says, so an agent cannot pick its own stratum or distance.
fn observation(trial: ExperimentTrial, sealed: Option<&NewVersion>) -> Observation {
    let mut record = Record::read_stored(&trial.record);
    trial.annotations.iter().for_each(|annotation| record.diagnose(annotation));
    let mut labels = trial.labels;
    if let Some(own) = sealed.map(|sealed| &sealed.manifest.labels) {
        let distance = own.get("distance").or(own.get("novelty_distance")).and_then(|word| word.parse().ok());
        record.novelty_distance = distance.or(record.novelty_distance);
        record.family_id = own.get("family").cloned().or(record.family_id);
        labels.extend(own.clone());
    }
    let edited = match (trial.outcome, trial.reason) {
        (_, Some(Reason::EmptySubmission)) => Some(false),
        (None | Some(Outcome::Error), _) => None,
        // Where changing nothing passes, the verdict does not tell the two apart.
        (Some(Outcome::Pass), _) if sealed.is_some_and(|sealed| sealed.manifest.noop_passes) => None,
        _ => Some(true),
    };
    Observation {
        trial: Some(trial.id.to_string()),
        task: trial.task,
        arm: trial.arm,
        phase: trial.phase,
        labels,
        outcome: trial.outcome,
        reason: trial.reason,
        class: Some(trial.class),
        claim: trial.claim,
        edited,
        verifier_hash: sealed.map(|sealed| sealed.verifier_hash.to_string()),
        at: Some(trial.submitted_at),
        record,
    }
}
