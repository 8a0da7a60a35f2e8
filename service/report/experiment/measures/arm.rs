//! What one arm did in one phase.

use std::collections::BTreeMap;

use super::{
    behaviour,
    groups::Group,
    run::{DISTANCE, PASS, Run},
    sample::{Runs, average, by_task, partition, rate, solved, task_mean, trials},
    scores, spending,
};
use crate::{
    domain::submission::record::Distance,
    report::experiment::model::{ArmMeasures, Figure, NamedRate, PassAtK},
    stats::pass_at_k,
};

const USUAL_K: [u64; 6] = [1, 2, 3, 5, 10, 100];

/// `reference` is what a score's gain is measured from.
pub fn measure<'a>(group: &Group<'a>, reference: Option<&Group<'a>>) -> ArmMeasures {
    let runs = &group.runs[..];
    let mut endings = BTreeMap::new();
    for run in runs {
        *endings.entry(run.ending().to_owned()).or_default() += 1;
    }
    let mut by_distance = rates(partition(runs, |run| run.label(DISTANCE)));
    by_distance.sort_by_key(|rate| nearness(&rate.name));
    ArmMeasures {
        arm: group.arm.to_owned(),
        phase: group.phase.map(str::to_owned),
        tasks: by_task(runs).count() as u64,
        trials: trials(runs).count() as u64,
        solved: solved(runs),
        solved_without_errors: rate(runs.iter().filter(|run| !run.errored()).map(|run| (run.task, run.solved()))),
        solved_first_attempt: rate(runs.iter().map(|run| (run.task, run.words.first() == Some(&PASS)))),
        task_mean: task_mean(runs, Run::share).unwrap_or_default(),
        errors: runs.iter().filter(|run| run.errored()).count() as u64,
        endings,
        pass_at_k: estimates(runs),
        spending: spending::of_arm(runs),
        by_distance,
        by_batch: rates(partition(runs, Run::batch)),
        false_transfer: behaviour::false_transfer(runs),
        tools: behaviour::tools(runs),
        path: behaviour::path(runs),
        claims: behaviour::claims(runs),
        scores: scores::named(runs, reference.map(|group| &group.runs[..])),
        compression: scores::compression(runs),
        process: behaviour::process(runs),
        failures: behaviour::failures(runs),
    }
}

/// Sorts distances from taught to negative, and unknown ones last.
pub fn nearness(distance: &str) -> usize {
    Distance::ALL.iter().position(|known| known.as_str() == distance).unwrap_or(usize::MAX)
}

fn rates(parts: BTreeMap<&str, Vec<&Run>>) -> Vec<NamedRate> {
    parts.into_iter().map(|(name, runs)| NamedRate { name: name.to_owned(), rate: solved(&runs) }).collect()
}

fn estimates(runs: &Runs) -> Vec<PassAtK> {
    let count = |runs: &Runs| (runs.len() as u64, runs.iter().filter(|run| run.solved()).count() as u64);
    let tasks: Vec<_> = by_task(runs).map(count).collect();
    let most = tasks.iter().map(|&(samples, _)| samples).max().unwrap_or(1);
    let estimate = |k| {
        let each: Option<Vec<_>> = tasks.iter().map(|&(samples, passes)| pass_at_k(samples, passes, k)).collect();
        PassAtK { k, estimate: Figure::or(each.and_then(average), &format!("a task has fewer than {k} samples")) }
    };
    USUAL_K.into_iter().filter(|k| *k < most).chain([most]).map(estimate).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixtures::*;
    use crate::{
        domain::{experiment::Cell, verdict::Class},
        report::experiment::{Study, analyse},
    };

    fn register(study: &mut Study, tasks: usize) {
        let cell = |task| Cell { task: format!("t{task}"), version: 1, arm: "a".to_owned(), phase: None };
        study.cells = Some((0..tasks).map(cell).collect());
    }

    #[test]
    fn only_a_strict_pass_known_to_be_within_budget_solves_an_assigned_task() {
        let cost = |marks, usd: f64| trials("a", marks, json!({"cost_usd": usd}));
        let mut study = study(&[cost("110e", 1.0), cost("----1", 1.5), plain("a", "-----1"), cost("-------1", 0.5)]);
        study.observations[1].class = Some(Class::SelfReported);
        study.budget.cost_usd = Some(1.0);
        register(&mut study, 7);
        let report = analyse(&study);
        let words: Vec<_> = report.tasks.iter().map(|task| task.cells[0].outcomes.concat()).collect();
        assert_eq!(words, ["pass", "not_strict", "fail", "error", "over_budget", "budget_unknown", "never_sent"]);
        let arm = &report.arms[0];
        assert_eq!((counts(arm.solved), counts(arm.solved_without_errors), arm.errors), ((1, 7), (1, 6), 1));
        assert_eq!((report.outside.len(), report.spent["cost_usd"]), (1, 6.0));
    }

    #[test]
    fn attempts_share_their_budget_and_an_abort_hides_no_failure() {
        let attempt = |marks, tokens: u64| trials("a", marks, json!({"tokens": tokens}));
        let mut study = study(&[attempt("000", 60), attempt("1-e", 40), attempt("-1", 41)]);
        study.budget.tokens = Some(100);
        register(&mut study, 3);
        let arm = &analyse(&study).arms[0];
        assert_eq!((counts(arm.solved), counts(arm.solved_first_attempt), arm.errors), ((1, 3), (0, 3), 0));
        assert_eq!(json!(arm.endings), json!({"pass": 1, "over_budget": 1, "fail": 1}));
    }

    #[test]
    fn repeats_do_not_narrow_a_rate() {
        let [once, often] = [1, 20].map(|times| report(&vec![plain("a", "1110"); times]).arms[0].solved);
        assert_eq!(counts(often), (60, 80));
        (0..2).for_each(|end| near(often.interval.unwrap()[end], once.interval.unwrap()[end]));
    }

    #[test]
    fn pass_at_k_is_undefined_once_a_task_has_too_few_samples() {
        let arm = &report(&[plain("a", "10"), plain("a", "00"), plain("a", "0")]).arms[0];
        near(arm.pass_at_k[0].estimate.value, 1.0 / 6.0);
        near(arm.pass_at_k[1].estimate.value, 1.0 / 3.0);
        assert_eq!(arm.pass_at_k[2].estimate.undefined.as_deref(), Some("a task has fewer than 3 samples"));
    }
}
