//! The order of the report: raw outcomes, measures, flags, limits, advice, and what was registered.

use chrono::{DateTime, SecondsFormat, Utc};

use super::{
    arms, comparisons,
    tables::{list, table},
};
use crate::report::{
    document::{Cell, Document, Section},
    experiment::{
        ExperimentReport,
        model::{CellOutcomes, TaskOutcomes},
        wording::{counted, named, number, resource, side},
    },
};

const MAX_SPELLED_OUT: usize = 6;

pub fn document(report: &ExperimentReport) -> Document {
    let filled = |sections: Vec<Section>| sections.into_iter().filter(|section| !section.rows.is_empty());
    let flags = report
        .flags
        .iter()
        .map(|flag| format!("{} ({}). {}", if flag.halt { "Halt" } else { "Warning" }, flag.code, flag.message));
    let difficulty = report.difficulty.iter().map(|difficulty| difficulty.message.clone());
    let difficulty = difficulty.filter(|message| report.flags.iter().all(|flag| flag.message != *message));
    let unmeasured = report.unmeasured.iter().map(|(name, why)| vec![Cell::Text(resource(name)), Cell::text(why)]);

    let mut sections = vec![outcomes(report)];
    sections.extend(filled(vec![strays(report), arms::solved(report)]));
    sections.extend(filled(comparisons::sections(report)));
    sections.extend(filled(arms::sections(report)));
    sections.extend(filled(vec![table("Not measured", &["Measure", "Why"], unmeasured)]));
    sections.extend([
        list("Flags", flags),
        list("Limits of the sample", difficulty.chain(report.limits.iter().cloned())),
        list("Advice", report.advice.iter().map(|advice| advice.message.clone())),
    ]);
    sections.extend(filled(vec![decisions(report), plan(report), amendments(report)]));
    Document { title: report.title.clone(), summary: summary(report), notices: notices(report), sections }
}

fn summary(report: &ExperimentReport) -> String {
    if report.arms.iter().all(|arm| arm.trials == 0) {
        return "There are no trials yet.".to_owned();
    }
    let counts =
        report.arms.iter().take(MAX_SPELLED_OUT).map(|arm| {
            format!("{} {} of {}", side(&arm.arm, &arm.phase), arm.solved.numerator, arm.solved.denominator)
        });
    let rest = if report.arms.len() > MAX_SPELLED_OUT { ", and more below" } else { "" };
    let warnings = match report.flags.len() as u64 {
        0 => String::new(),
        count => format!(" Read the {} before quoting this.", counted(count, "flag")),
    };
    format!("Solved: {}{rest}.{warnings}", counts.collect::<Vec<_>>().join(", "))
}

fn notices(report: &ExperimentReport) -> Vec<String> {
    const ELSEWHERE: &str = "Proctor did not grade";
    let mut notices = report.notes.clone();
    if report.graded_elsewhere && !notices.iter().any(|note| note.contains(ELSEWHERE)) {
        notices.insert(0, format!("{ELSEWHERE} these results. They are as the log gives them."));
    }
    let halts: Vec<_> = report.flags.iter().filter(|flag| flag.halt).map(|flag| &flag.code).collect();
    if !halts.is_empty() {
        notices.push(format!("Halt: do not act on these results until the flags are explained ({}).", named(halts)));
    }
    notices
}

fn outcomes(report: &ExperimentReport) -> Section {
    let distances = report.tasks.iter().any(|task| task.distance.is_some());
    let sides: Vec<_> = report.arms.iter().map(|arm| side(&arm.arm, &arm.phase)).collect();
    let leading = ["Task"].into_iter().chain(distances.then_some("Distance"));
    let columns: Vec<_> = leading.chain(sides.iter().map(String::as_str)).collect();
    let row = |task: &TaskOutcomes| {
        let distance = distances.then(|| task.distance.as_deref().unwrap_or("unknown"));
        let cells = report.arms.iter().map(|arm| {
            let cell = task.cells.iter().find(|cell| cell.arm == arm.arm && cell.phase == arm.phase);
            Cell::Text(cell.map_or("–".to_owned(), spelled))
        });
        [task.task.as_str()].into_iter().chain(distance).map(Cell::text).chain(cells).collect()
    };
    table("Raw outcomes", &columns, report.tasks.iter().map(row))
}

fn spelled(cell: &CellOutcomes) -> String {
    let shown: Vec<_> = cell.outcomes.iter().take(MAX_SPELLED_OUT).map(|word| word.replace('_', " ")).collect();
    let shown = shown.join(", ") + if cell.outcomes.len() > MAX_SPELLED_OUT { ", …" } else { "" };
    if cell.runs > 1 { format!("{}/{}: {shown}", cell.solved, cell.runs) } else { shown }
}

fn strays(report: &ExperimentReport) -> Section {
    let rows = report.outside.iter().map(|stray| {
        let trial = stray.trial.as_deref().unwrap_or("unknown");
        vec![Cell::text(&stray.task), Cell::Text(side(&stray.arm, &stray.phase)), Cell::text(trial)]
    });
    table("Trials outside the registered cells", &["Task", "Arm", "Trial"], rows)
}

fn time(at: DateTime<Utc>) -> Cell {
    Cell::Text(at.to_rfc3339_opts(SecondsFormat::Secs, true))
}

fn decisions(report: &ExperimentReport) -> Section {
    let rows = report.decisions.iter().map(|made| {
        let choice = made.choice.as_str().replace('_', " ");
        vec![time(made.at), Cell::text(&made.author), Cell::Text(choice), Cell::text(&made.reason)]
    });
    table("Decisions", &["When", "Who", "Decision", "Why"], rows)
}

fn plan(report: &ExperimentReport) -> Section {
    let spent = report.spent.iter().map(|(name, used)| format!("{} {}", resource(name), number(*used)));
    let spent = spent.collect::<Vec<_>>().join(", ");
    let rows = report.plan.iter().flat_map(|plan| {
        let strata = plan.stratify_by.as_ref().map(|label| format!(", stratified by {label}")).unwrap_or_default();
        [
            ("Hypothesis", plan.hypothesis.clone()),
            ("Prediction", plan.prediction.clone()),
            ("Change", plan.change.clone()),
            ("Rollback", plan.rollback.clone()),
            ("Control", plan.control.clone()),
            ("Phase before the change", plan.before.clone().unwrap_or_default()),
            ("Task versions", named(plan.tasks.iter().map(|(task, version)| format!("{task}@{version}")))),
            ("Assignment", format!("{}, seed {}{strata}", plan.design, plan.seed)),
            ("Attempts per cell", plan.attempts.to_string()),
            ("Budget per task", plan.budget.to_string()),
            ("Tasks with their own", named(plan.task_budgets.iter().map(|(task, own)| format!("{task} ({own})")))),
            ("Total budget", plan.total_budget.to_string()),
            ("Known to be spent", spent.clone()),
        ]
    });
    let rows = rows.filter(|(_, value)| !value.is_empty());
    table(
        "The plan",
        &["Part", "As registered and amended"],
        rows.map(|(part, value)| vec![Cell::text(part), Cell::Text(value)]),
    )
}

fn amendments(report: &ExperimentReport) -> Section {
    let rows = report.amendments.iter().map(|made| {
        let texts = [&made.author, &made.changes.phrases().join("; "), &made.reason].map(Cell::text);
        [time(made.at)].into_iter().chain(texts).chain([Cell::Number(made.trials_before.unsigned_abs())]).collect()
    });
    table("Amendments", &["When", "Who", "Change", "Why", "Trials before it"], rows)
}
