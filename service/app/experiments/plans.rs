//! Checking a pre-registration or an amendment, and freezing its tasks.

use std::collections::BTreeSet;

use crate::{
    app::{
        App, Error, Result,
        error::{check_name, check_text},
        wire::NewExperiment,
    },
    domain::{
        experiment::{
            Budget, Changes, Design, Plan,
            assignment::{self, Assignment},
            task_and_version,
        },
        text::some_of,
    },
};

const MAX_TASKS: usize = 10_000;
const MAX_CELLS: usize = 100_000;
const MAX_NAMES: usize = 100;
const MAX_ATTEMPTS: u32 = 1000;

impl App {
    pub(in crate::app) async fn checked_plan(&self, new: NewExperiment) -> Result<(Plan, Assignment)> {
        let mut plan = Plan {
            control: new.control.or_else(|| new.arms.first().cloned()).unwrap_or_default(),
            before: new.before.or_else(|| new.phases.first().filter(|_| new.phases.len() > 1).cloned()),
            hypothesis: new.hypothesis,
            prediction: new.prediction,
            change: new.change,
            rollback: new.rollback,
            arms: new.arms,
            phases: new.phases,
            tasks: new.tasks.iter().map(|name| (task_and_version(name).0.to_owned(), 0)).collect(),
            agents: new.agents,
            budget: new.budget,
            task_budgets: new.task_budgets,
            total_budget: new.total_budget,
            attempts: new.attempts.unwrap_or(1),
            design: new.design.unwrap_or(Design::Paired),
            seed: new.seed.unwrap_or_else(rand::random),
            stratify_by: new.stratify_by,
            causes: new.causes,
        };
        self.check_plan(&plan).await?;
        if let Some(task) = plan.task_budgets.keys().find(|task| !plan.tasks.contains_key(*task)) {
            return Err(Error::invalid("task_budgets", format!("{task} is not one of `tasks`")));
        }
        let (add_tasks, assignment) = self.freeze("tasks", &new.tasks, &plan, &Assignment::new()).await?;
        plan.amend(&Changes { add_tasks, ..Changes::default() });
        Ok((plan, assignment))
    }

    /// Gives the changes with each added task's version, and those tasks' assignment.
    pub(in crate::app) async fn checked_changes(
        &self,
        mut plan: Plan,
        earlier: &Assignment,
        mut changes: Changes,
    ) -> Result<(Changes, Assignment)> {
        if let Some(task) = changes.drop_tasks.iter().find(|task| plan.tasks.remove(*task).is_none()) {
            return Err(Error::invalid("drop_tasks", format!("{task} is not in the experiment")));
        }
        let versions = self.store.frozen_versions(&plan).await?;
        let standing: BTreeSet<_> =
            versions.iter().filter(|one| one.revocation.is_none()).map(|one| one.sealed.task.as_str()).collect();
        if let Some(task) = changes.add_tasks.iter().find(|name| standing.contains(task_and_version(name).0)) {
            let detail = format!("{task} is in the experiment already; only a revoked version can be replaced");
            return Err(Error::invalid("add_tasks", detail));
        }
        let assignment;
        (changes.add_tasks, assignment) = self.freeze("add_tasks", &changes.add_tasks, &plan, earlier).await?;
        plan.amend(&changes);
        self.check_plan(&plan).await?;
        Ok((changes, assignment))
    }

    /// Gives each task as `ID@VERSION`, and deals them.
    async fn freeze(
        &self,
        field: &str,
        names: &[String],
        plan: &Plan,
        earlier: &Assignment,
    ) -> Result<(Vec<String>, Assignment)> {
        check_names(field, names.iter().map(|name| task_and_version(name).0), 0, MAX_TASKS)?;
        let (mut frozen, mut strata) = (Vec::new(), Vec::new());
        for name in names {
            let (task, wanted) = task_and_version(name);
            let version = self.store.task_version(task, wanted).await?.filter(|found| found.revocation.is_none());
            let version =
                version.ok_or_else(|| Error::invalid(field, format!("{name} is not sealed, or is revoked")))?;
            let stratum = plan.stratify_by.as_ref().map(|label| {
                let value = version.sealed.manifest.labels.get(label).cloned();
                value.ok_or_else(|| Error::invalid("stratify_by", format!("{name} has no label `{label}`")))
            });
            strata.push((task.to_owned(), stratum.transpose()?));
            frozen.push(format!("{task}@{}", version.version));
        }
        Ok((frozen, assignment::deal(plan, earlier, strata)))
    }

    async fn check_plan(&self, plan: &Plan) -> Result<()> {
        check_text("hypothesis", &plan.hypothesis)?;
        check_text("prediction", &plan.prediction)?;
        check_text("change", &plan.change)?;
        check_text("rollback", &plan.rollback)?;
        let lists = [
            ("arms", &plan.arms, 1),
            ("phases", &plan.phases, 0),
            ("agents", &plan.agents, 1),
            ("causes", &plan.causes, 0),
        ];
        for (field, names, least) in lists {
            check_names(field, names.iter().map(String::as_str), least, MAX_NAMES)?;
        }
        check_names("tasks", plan.tasks.keys().map(String::as_str), 1, MAX_TASKS)?;
        check_among("control", &plan.control, "arms", &plan.arms)?;
        plan.before.as_ref().map(|before| check_among("before", before, "phases", &plan.phases)).transpose()?;
        if !(1..=MAX_ATTEMPTS).contains(&plan.attempts) {
            return Err(Error::invalid("attempts", format!("`attempts` must be from 1 to {MAX_ATTEMPTS}")));
        }
        check_budget("budget", &plan.budget)?;
        check_budget("total_budget", &plan.total_budget)?;
        plan.task_budgets.values().try_for_each(|budget| check_budget("task_budgets", budget))?;
        if plan.design == Design::Split && plan.tasks.len() < plan.arms.len() {
            return Err(Error::invalid("tasks", "a split design needs at least one task for each arm"));
        }
        let arms = if plan.design == Design::Split { 1 } else { plan.arms.len() };
        if plan.tasks.len() * arms * plan.phases.len().max(1) > MAX_CELLS {
            return Err(Error::invalid("tasks", format!("tasks, arms and phases make more than {MAX_CELLS} cells")));
        }
        match self.store.unknown_principal(&plan.agents).await? {
            Some(name) => Err(Error::invalid("agents", format!("no principal is named {name}; an admin can make one"))),
            None => Ok(()),
        }
    }
}

fn check_names<'a>(
    field: &str,
    names: impl ExactSizeIterator<Item = &'a str>,
    least: usize,
    most: usize,
) -> Result<()> {
    if !(least..=most).contains(&names.len()) {
        return Err(Error::invalid(field, format!("`{field}` must have {least} to {most} names")));
    }
    let mut seen = BTreeSet::new();
    for name in names {
        check_name(field, name)?;
        if !seen.insert(name) {
            return Err(Error::invalid(field, format!("`{field}` has {name} twice")));
        }
    }
    Ok(())
}

pub(in crate::app) fn check_among(field: &str, name: &str, list: &str, names: &[String]) -> Result<()> {
    if names.iter().any(|known| known == name) {
        return Ok(());
    }
    let detail = match names {
        [] => format!("the experiment has no {list}; leave `{field}` out"),
        _ => format!("`{field}` must be one of the experiment's {list}: {}", some_of(names)),
    };
    Err(Error::invalid(field, detail))
}

fn check_budget(field: &str, budget: &Budget) -> Result<()> {
    match budget.limits().find(|(_, limit)| !(limit.is_finite() && *limit > 0.0)) {
        Some((name, _)) => {
            Err(Error::invalid(field, format!("`{name}` must be above zero; leave it out for no limit")))
        }
        None => Ok(()),
    }
}
