//! What this sample cannot show.

use std::collections::BTreeSet;

use super::{
    compute,
    conclusion::{Contest, EPSILON, ended},
};
use crate::{
    domain::submission::record::Driver,
    report::experiment::{
        ExperimentReport, Study,
        wording::{counted, number, pair},
    },
};

/// With fewer tasks that differ, an exact two-sided test cannot fall below 0.05.
const MIN_DISCORDANT: u64 = 6;

pub(super) fn of_sample(study: &Study, report: &ExperimentReport) -> Vec<String> {
    let mut limits: Vec<_> = Contest::all(report).map(of_comparison).collect();
    let total = |ending| report.arms.iter().map(|arm| ended(arm, ending)).sum::<u64>();
    let errors = report.arms.iter().map(|arm| arm.errors).sum();
    let late = study.amendments.iter().filter(|amendment| amendment.trials_before > 0).count() as u64;
    let counts = [
        (errors, "run", "ended in an error or an abort. The headline counts such a run as unsolved."),
        (total("never_sent"), "cell", "had no trial. Such a cell counts as a failure."),
        (total("pending"), "run", "had no verdict yet. Until it has one, a run counts as unsolved."),
        (total("budget_unknown"), "run", "passed without reporting what the budget limits, which solves nothing."),
        (late, "amendment", "came after trials had begun, so results could have swayed the plan."),
    ];
    let counts = counts.into_iter().filter(|(count, ..)| *count > 0);
    limits.extend(counts.map(|(count, noun, rest)| format!("{} {rest}", counted(count, noun))));

    let drivers: BTreeSet<_> = study.observations.iter().filter_map(|trial| trial.record.driver).collect();
    let conditions = [
        (
            report.arms.iter().any(|arm| arm.solved.denominator > arm.tasks),
            "Some tasks were run more than once. Repeats are not new tasks, so they add nothing to the sample's size.",
        ),
        (
            Contest::all(report).count() > 1,
            "There are several comparisons, and no p-value is adjusted for that: one may stand out by chance.",
        ),
        (
            Contest::all(report).any(|contest| contest.arm.arm == contest.control.arm),
            "There is no separate control arm, so whatever else changed between the phases counts as the change.",
        ),
        (
            drivers == BTreeSet::from([Driver::Mock]),
            "The driver was a mock: this tests the harness, and says nothing of a real agent.",
        ),
        (study.plan.is_none(), "No plan was registered, so the tasks or the question may have been chosen afterwards."),
        (true, "Intervals are 95%. They hold for tasks like these, and say nothing of other kinds."),
    ];
    limits.extend(conditions.into_iter().filter(|(holds, _)| *holds).map(|(_, sentence)| sentence.to_owned()));
    limits
}

fn of_comparison(Contest { comparison, .. }: Contest) -> String {
    let mut sentences = vec![format!(
        "{} rests on {}, so one task is worth {} points.",
        pair(comparison),
        counted(comparison.tasks.min(comparison.control_tasks), "task"),
        number(comparison.points_per_task),
    )];
    if let Some(needed) = comparison.tasks_needed.value {
        let gain = number(100.0 * comparison.stated_gain);
        sentences
            .push(format!("Detecting a gain of {gain} points four times in five takes about {needed} in each arm."));
    }
    let (discordant, [low, high]) = (comparison.wins + comparison.losses, comparison.interval);
    if !comparison.paired {
        sentences.push("The arms ran different tasks, which may differ in difficulty.".to_owned());
    } else if discordant < MIN_DISCORDANT {
        let tasks = counted(discordant, "task");
        sentences.push(format!("The arms differ on {tasks}; it takes six before chance can be ruled out."));
    }
    if !comparison.detected && (low > EPSILON || high < -EPSILON || high - low < EPSILON) {
        sentences.push("The interval is too narrow for so few differences: go by the p-value.".to_owned());
    }
    if comparison.paired && comparison.unshared_tasks > 0 {
        sentences.push(format!("It leaves out {} that only one side ran.", counted(comparison.unshared_tasks, "task")));
    }
    if !compute::is_known(&comparison.compute) {
        sentences.push("Compute is not known for both sides, so it may not be matched.".to_owned());
    }
    sentences.join(" ")
}
