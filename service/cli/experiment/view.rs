//! Experiments as text.

use crate::{
    app::wire::{CellView, ExperimentView},
    cli::terminal::{Fields, count, table, time},
    domain::{
        experiment::{Amendment, Decision},
        text::some_of,
    },
};

pub fn describe(experiment: &ExperimentView) -> String {
    let plan = &experiment.plan;
    let strata = plan.stratify_by.as_ref().map(|label| format!(", stratified by {label}")).unwrap_or_default();
    let mut fields = Fields::default();
    fields
        .add("registered", format!("{} by {}", time(experiment.registered_at), experiment.author))
        .add("hypothesis", &plan.hypothesis)
        .add("prediction", &plan.prediction)
        .add("change", &plan.change)
        .add("rollback", &plan.rollback)
        .add("arms", format!("{} (the control is {})", plan.arms.join(", "), plan.control))
        .each("phases", (!plan.phases.is_empty()).then(|| plan.phases.join(", ")))
        .add("tasks", some_of(plan.tasks.iter().map(|(task, version)| format!("{task}@{version}"))))
        .add("agents", plan.agents.join(", "))
        .add("design", format!("{}, seed {}{strata}", plan.design, plan.seed))
        .add("attempts", format!("{} in each cell", plan.attempts))
        .add("budget", plan.budget)
        .each("own budgets", plan.task_budgets.iter().map(|(task, budget)| format!("{task}: {budget}")))
        .add("total budget", plan.total_budget)
        .each("spent", experiment.spent.iter().map(|(name, amount)| format!("{name} {amount}")))
        .each("stopped", &experiment.stopped)
        .each("amended", experiment.amendments.iter().map(amendment))
        .each("decided", experiment.decisions.iter().map(decision));
    let (cells, trials) = (count(experiment.cells, "cell"), count(experiment.trials as usize, "trial"));
    fields.under(&format!("{}: {cells}, {trials}", experiment.id))
}

pub fn amendment(amendment: &Amendment) -> String {
    let Amendment { at, author, reason, changes, trials_before } = amendment;
    let changes: String = changes.phrases().iter().map(|phrase| format!("; {phrase}")).collect();
    format!("{reason}{changes} ({author}, {}, after {})", time(*at), count(*trials_before as usize, "trial"))
}

pub fn decision(decision: &Decision) -> String {
    let Decision { at, author, choice, reason, trials_before, .. } = decision;
    format!("{choice}: {reason} ({author}, {}, after {})", time(*at), count(*trials_before as usize, "trial"))
}

pub fn list(experiments: &[ExperimentView]) -> String {
    let rows = experiments.iter().map(|experiment| {
        let last = experiment.decisions.last();
        [
            experiment.id.clone(),
            time(experiment.registered_at),
            experiment.cells.to_string(),
            experiment.trials.to_string(),
            last.map_or("undecided".to_owned(), |last| last.choice.to_string()),
            last.and_then(|last| last.finding.clone()).unwrap_or_default(),
        ]
    });
    table(["ID", "REGISTERED", "CELLS", "TRIALS", "DECISION", "FINDING"], rows)
}

pub fn cells(cells: &[CellView]) -> String {
    let rows = cells.iter().map(|CellView { cell, budget, attempts_left }| {
        let (task, phase) = (format!("{}@{}", cell.task, cell.version), cell.phase.clone().unwrap_or_default());
        [task, cell.arm.clone(), phase, attempts_left.to_string(), budget.to_string()]
    });
    table(["TASK", "ARM", "PHASE", "ATTEMPTS LEFT", "BUDGET"], rows)
}
