//! A run's score, and two runs side by side. The task is the unit, however many samples it had.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::rate::percent;
use crate::{
    stats::{mcnemar, mean, paired_interval, wilson},
    store::RunTask,
};

const ALPHA: f64 = 0.05;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct RunScore {
    pub trials: u64,
    /// Trials that are unfinished, ended in an error, are held out, or are on a revoked version.
    pub unscored: u64,
    /// Tasks with a scored trial.
    pub tasks: u64,
    /// The mean of each task's share of passes; `null` with no tasks.
    pub pass_at_1: Option<f64>,
    /// Wilson's 95% interval over the tasks, as low and high.
    #[schema(value_type = Option<Vec<f64>>)]
    pub interval: Option<[f64; 2]>,
}

/// The second run against the first, on the tasks that both have scored.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct PairedRuns {
    /// The tasks on which the second run did better.
    pub wins: Vec<String>,
    pub losses: Vec<String>,
    pub ties: u64,
    /// The second's pass@1 less the first's; `null` if they share no task.
    pub difference: Option<f64>,
    /// The 95% paired bootstrap interval of that.
    #[schema(value_type = Option<Vec<f64>>)]
    pub interval: Option<[f64; 2]>,
    /// McNemar's exact test of the wins and losses.
    pub p_value: f64,
    /// The test and the interval both speak for one run.
    pub detected: bool,
    /// Tasks that only one run has scored, and that are left out.
    pub unshared_tasks: u64,
    /// Shared tasks that the two runs had in different versions.
    pub changed_tasks: u64,
}

fn share(task: &RunTask) -> Option<f64> {
    (task.scored > 0).then(|| task.passed as f64 / task.scored as f64)
}

impl RunScore {
    pub fn of(tasks: &[RunTask]) -> Self {
        let shares = Vec::from_iter(tasks.iter().filter_map(share));
        // The interval needs whole tasks, so each end takes the rounding that widens it.
        let solved = (shares.iter().sum::<f64>() * 1e6).round() / 1e6;
        let [low, high] = [solved.floor(), solved.ceil()].map(|solved| wilson(solved as u64, shares.len() as u64));
        Self {
            trials: tasks.iter().map(|task| task.trials as u64).sum(),
            unscored: tasks.iter().map(|task| (task.trials - task.scored) as u64).sum(),
            tasks: shares.len() as u64,
            pass_at_1: mean(&shares),
            interval: low.zip(high).map(|([low, _], [_, high])| [low, high]),
        }
    }

    pub fn describe(&self) -> String {
        match self.pass_at_1.zip(self.interval) {
            Some((score, [low, high])) => format!("{} ({} to {})", percent(score), percent(low), percent(high)),
            None => "undefined".to_owned(),
        }
    }
}

impl PairedRuns {
    pub fn of(first: &[RunTask], second: &[RunTask]) -> Self {
        let [first, second] = [first, second].map(|tasks| {
            BTreeMap::from_iter(tasks.iter().filter_map(|it| Some((&it.task, (share(it)?, &it.versions)))))
        });
        let shared = Vec::from_iter(first.iter().filter_map(|(task, (before, versions))| {
            let (after, other_versions) = second.get(task)?;
            Some((*task, after - before, versions != other_versions))
        }));
        let named =
            |kind: fn(f64) -> bool| Vec::from_iter(shared.iter().filter(|it| kind(it.1)).map(|it| it.0.clone()));
        let (wins, losses) = (named(|difference| difference > 0.0), named(|difference| difference < 0.0));
        let differences = Vec::from_iter(shared.iter().map(|(_, difference, _)| *difference));
        let (interval, p_value) = (paired_interval(&differences, 0), mcnemar(wins.len() as u64, losses.len() as u64));
        // With several samples a task, many small wins can stand against a larger loss.
        let agrees = |[low, high]: [f64; 2]| if wins.len() > losses.len() { low > 0.0 } else { high < 0.0 };
        Self {
            ties: (shared.len() - wins.len() - losses.len()) as u64,
            difference: mean(&differences),
            interval,
            p_value,
            detected: p_value < ALPHA && interval.is_some_and(agrees),
            unshared_tasks: (first.len() + second.len() - 2 * shared.len()) as u64,
            changed_tasks: shared.iter().filter(|(.., is_changed)| *is_changed).count() as u64,
            wins,
            losses,
        }
    }

    /// The wins and the losses, where there are any, with their headings.
    pub fn lists(&self) -> Vec<(&'static str, &[String])> {
        [("Won", &self.wins[..]), ("Lost", &self.losses)].into_iter().filter(|(_, tasks)| !tasks.is_empty()).collect()
    }

    /// The finding, and then what limits it.
    pub fn sentences(&self, first: &str, second: &str) -> Vec<String> {
        let Some((difference, [low, high])) = self.difference.zip(self.interval) else {
            return vec!["The runs have no scored task in common.".to_owned()];
        };
        let points = |share: f64| format!("{:+.1}", 100.0 * share);
        let finding = match (self.detected, difference > 0.0) {
            (false, _) => "No difference is detected, which does not show that there is none.".to_owned(),
            (true, is_ahead) => format!("{} is better.", if is_ahead { second } else { first }),
        };
        let p_value = if self.p_value < 0.001 { "p < 0.001".to_owned() } else { format!("p = {:.3}", self.p_value) };
        let (wins, losses, Self { ties, unshared_tasks, changed_tasks, .. }) =
            (self.wins.len(), self.losses.len(), self);
        let mut sentences = vec![
            format!("{second} against {first}: {wins} won, {losses} lost, {ties} tied."),
            format!(
                "The difference is {} points ({} to {}), {p_value}.",
                points(difference),
                points(low),
                points(high)
            ),
            finding,
        ];
        sentences.extend(
            (*unshared_tasks > 0).then(|| format!("Tasks left out, since only one run has them: {unshared_tasks}.")),
        );
        sentences.extend((*changed_tasks > 0).then(|| format!("Tasks graded on different versions: {changed_tasks}.")));
        sentences
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A digit for each task: how many of its `samples` passed.
    fn tasks(passes: &str, samples: i64) -> Vec<RunTask> {
        let task = |(at, digit): (usize, char)| {
            let passed = digit.to_digit(10).map(i64::from);
            let (scored, passed) = (passed.map_or(0, |_| samples), passed.unwrap_or(0));
            RunTask { task: format!("t{at}"), trials: samples, scored, passed, versions: vec![1] }
        };
        passes.chars().enumerate().map(task).collect()
    }

    #[test]
    fn more_samples_of_the_same_tasks_do_not_narrow_a_score() {
        let [once, often] = [tasks("11100000000000-", 1), tasks("99900000000000-", 9)].map(|it| RunScore::of(&it));
        assert_eq!([once.describe(), often.describe()], ["21.4% (7.6% to 47.6%)"; 2]);
        assert_eq!((often.trials, often.unscored, often.tasks), (135, 9, 14));
        assert_eq!(RunScore::of(&tasks("-", 1)).describe(), "undefined");
    }

    #[test]
    fn runs_are_paired_on_the_tasks_that_both_scored() {
        let (first, second) = (tasks("000000011-", 1), tasks("11111111-1", 1));
        let paired = PairedRuns::of(&first, &second);
        assert_eq!((paired.wins.len(), paired.losses.len(), paired.ties, paired.unshared_tasks), (7, 0, 1, 2));
        assert_eq!((paired.difference, paired.p_value, paired.detected), (Some(0.875), 0.015625, true));
        assert_eq!(PairedRuns::of(&second, &first).sentences("a", "b")[2], "a is better.");
        assert!(!PairedRuns::of(&tasks("0000", 1), &tasks("1111", 1)).detected);
        assert_eq!(PairedRuns::of(&tasks("1-", 1), &tasks("-1", 1)).difference, None);
    }
}
