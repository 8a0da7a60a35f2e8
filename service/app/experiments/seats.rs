//! How a trial joins an experiment.

use serde_json::Value;

use super::plans::check_among;
use crate::{
    app::{App, Caller, Error, Fault, Result, error::check_name, wire::NewTrial},
    domain::{
        experiment::{Cell, Spent},
        submission::record::Record,
    },
    store::{Expected, Experiment, Seat, TaskVersion},
};

pub(in crate::app) struct Joining {
    pub seat: Seat,
    pub version: TaskVersion,
    /// A trial off its assigned arm is kept, because it happened, and the report flags it.
    pub assigned: bool,
    pub causes: Vec<String>,
}

/// Stores `experiment`, `arm` and `phase` with the record's other fields, so that they are shown and exported.
pub(in crate::app) fn fold_into_record(request: &mut NewTrial) -> Result<()> {
    for (field, given) in [("experiment", &request.experiment), ("arm", &request.arm), ("phase", &request.phase)] {
        let Some(given) = given else { continue };
        check_name(field, given)?;
        let earlier = request.record.get_or_insert_default().insert(field.to_owned(), given.as_str().into());
        if earlier.is_some_and(|earlier| earlier != Value::Null && earlier != given.as_str()) {
            return Err(Error::invalid(field, format!("this differs from `record.{field}`; give only one")));
        }
    }
    Ok(())
}

impl App {
    pub(in crate::app) async fn joining(&self, caller: &Caller, request: &NewTrial) -> Result<Option<Joining>> {
        let Some(id) = &request.experiment else { return Ok(None) };
        let experiment = self.known_experiment(caller, id).await?;
        let (plan, task) = (experiment.plan(), &request.task);
        if !plan.agents.iter().any(|agent| agent == caller.name()) {
            let detail = format!("{} is not one of the experiment's `agents`; use an agent's token", caller.name());
            return Err(Fault::Forbidden.because(detail));
        }
        let Some(&pinned) = plan.tasks.get(task) else {
            return Err(Error::invalid("task", format!("{task} is not in {id}; its cells list the tasks")));
        };
        if request.version.is_some_and(|wanted| wanted != pinned) {
            return Err(Fault::Conflict.because(format!("{id} pins {task} to version {pinned}")).at("version"));
        }
        if request.deliverable.is_some() {
            // An older grader may be a weaker one, so it vouches for nothing.
            self.version_for(caller, task, Some(pinned)).await?;
        }
        let record = request.record.as_ref().map(Record::read_stored).unwrap_or_default();
        let uses = uses(&record);
        let only = |names: &[String]| names.first().filter(|_| names.len() == 1).cloned();
        let arm = record.arm.or_else(|| only(&plan.arms)).unwrap_or_default();
        check_among("arm", &arm, "arms", &plan.arms)?;
        let phase = record.phase.or_else(|| only(&plan.phases));
        if phase.is_some() || !plan.phases.is_empty() {
            check_among("phase", phase.as_deref().unwrap_or_default(), "phases", &plan.phases)?;
        }
        Ok(Some(Joining {
            version: self.store.task_version(task, Some(pinned)).await?.expected()?,
            assigned: experiment.assignment.get(task).is_some_and(|place| place.arms.contains(&arm)),
            seat: Seat {
                experiment: experiment.id,
                cell: Cell { task: task.clone(), version: pinned, arm, phase },
                attempts: plan.attempts,
                total_budget: plan.total_budget,
                uses,
            },
            causes: plan.causes,
        }))
    }

    /// Like `version_for`, but an agent may also read a version that one of its experiments pins.
    pub(in crate::app) async fn version_to_read(
        &self,
        caller: &Caller,
        id: &str,
        wanted: Option<i32>,
    ) -> Result<TaskVersion> {
        let refusal = match self.version_for(caller, id, wanted).await {
            Err(refusal) if refusal.fault == Fault::Conflict => refusal,
            Ok(version) if caller.is_agent() && version.sealed.manifest.repository.is_some() => {
                return Err(
                    Fault::Forbidden.because(format!("{id} stands for a repository, whose files come from git"))
                );
            }
            result => return result,
        };
        let experiments = self.store.experiments_with(id).await?;
        let pinned = experiments.iter().map(Experiment::plan).any(|plan| {
            plan.tasks.get(id).copied() == wanted && plan.agents.iter().any(|agent| agent == caller.name())
        });
        self.store.task_version(id, wanted).await?.filter(|found| pinned && found.revocation.is_none()).ok_or(refusal)
    }
}

pub(in crate::app) fn uses(record: &Record) -> Spent {
    let amounts = [
        ("cost_usd", record.cost_usd),
        ("tokens", record.total_tokens().map(|tokens| tokens as f64)),
        ("elapsed_seconds", record.elapsed_seconds),
        ("model_calls", record.model_calls.map(|calls| calls as f64)),
    ];
    amounts.into_iter().filter_map(|(name, amount)| Some((name.to_owned(), amount?))).collect()
}
