//! Named scores, what they cost in bytes, and what is lost between phases.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    groups::Group,
    run::Run,
    sample::{Runs, average, snap, task_mean, task_means, trials},
};
use crate::{
    domain::submission::record::Record,
    report::experiment::model::{Figure, Forgetting, NamedScore},
};

fn names<'a>(runs: &Runs<'a>) -> BTreeSet<&'a str> {
    trials(runs)
        .flat_map(|(trial, _)| trial.record.scores.iter().flat_map(BTreeMap::keys))
        .map(String::as_str)
        .collect()
}

/// The solve rate, as None, and then each named score.
pub fn metrics<'a>(runs: &Runs<'a>) -> Vec<Option<&'a str>> {
    std::iter::once(None).chain(names(runs).into_iter().map(Some)).collect()
}

pub fn value(run: &Run, metric: Option<&str>) -> Option<f64> {
    metric.map_or_else(|| run.share(), |name| run.score(name))
}

pub fn title(metric: Option<&str>) -> String {
    metric.unwrap_or("solved").to_owned()
}

pub fn named<'a>(runs: &Runs<'a>, reference: Option<&Runs<'a>>) -> Vec<NamedScore> {
    let changed = |record: &Record| Some(record.persistent_bytes_after?.abs_diff(record.persistent_bytes_before?));
    let bytes = average(trials(runs).filter_map(|(trial, _)| Some(changed(&trial.record)? as f64)));
    let score = |name: &str| {
        let mean = task_mean(runs, |run| run.score(name)).filter(|mean| mean.is_finite())?;
        let gain_per_byte = bytes.map(|bytes| {
            if bytes == 0.0 {
                return Figure::undefined("no bytes changed");
            }
            let means = reference.and_then(|reference| on_shared_tasks(reference, runs, Some(name)));
            let per_byte = means.map(|(_, before, after)| (after - before) / bytes);
            Figure::or(per_byte, "no earlier phase or control has this score on the same tasks")
        });
        let has_it = |record: &Record| record.scores.as_ref().is_some_and(|scores| scores.contains_key(name));
        let trials = trials(runs).filter(|(trial, _)| has_it(&trial.record)).count() as u64;
        Some(NamedScore { name: name.to_owned(), trials, mean, gain_per_byte })
    };
    names(runs).into_iter().filter_map(score).collect()
}

pub fn compression(runs: &Runs) -> Option<Figure> {
    let sizes = |record: &Record| Some((record.raw_trace_bytes? as f64, record.persistent_bytes_after? as f64));
    let (raw, kept) =
        trials(runs).filter_map(|(trial, _)| sizes(&trial.record)).reduce(|a, b| (a.0 + b.0, a.1 + b.1))?;
    Some(Figure::or((kept > 0.0).then(|| raw / kept), "no bytes were kept"))
}

/// From each phase to the next, and from the first to the last.
pub fn forgetting(groups: &[Group]) -> Vec<Forgetting> {
    let phased: Vec<_> = groups.iter().filter_map(|group| Some((group, group.phase?))).collect();
    let mut found = Vec::new();
    for phases in phased.chunk_by(|a, b| a.0.arm == b.0.arm) {
        let whole = (phases.len() > 2).then(|| (phases[0], phases[phases.len() - 1]));
        for ((earlier, from), (later, to)) in phases.windows(2).map(|pair| (pair[0], pair[1])).chain(whole) {
            for metric in metrics(&later.runs) {
                let Some((tasks, before, after)) = on_shared_tasks(&earlier.runs, &later.runs, metric) else {
                    continue;
                };
                let (arm, score, from, to) = (later.arm.to_owned(), title(metric), from.to_owned(), to.to_owned());
                found.push(Forgetting { arm, score, from, to, tasks, before, after, forgetting: snap(before - after) });
            }
        }
    }
    found
}

/// How many tasks have the metric on both sides, and each side's mean over them.
fn on_shared_tasks<'a>(before: &Runs<'a>, after: &Runs<'a>, metric: Option<&str>) -> Option<(u64, f64, f64)> {
    let [before, after] = [before, after].map(|runs| task_means(runs, |run| value(run, metric)));
    let (before, after): (Vec<f64>, Vec<f64>) =
        before.iter().filter_map(|(task, score)| Some((*score, *after.get(task)?))).unzip();
    Some((before.len() as u64, average(before)?, average(after)?)).filter(|(_, a, b)| (a - b).is_finite())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::fixtures::{near, report, trials};

    #[test]
    fn scores_stay_apart_and_forgetting_keeps_its_sign() {
        let after = json!({"scores": {"exact": 0.5, "domain": 0.8}, "raw_trace_bytes": 3000,
            "persistent_bytes_before": 100, "persistent_bytes_after": 300});
        let before = json!({"scores": {"exact": 0.9, "domain": 0.4}});
        let report = report(&[trials("a/after", "10", after), trials("a/before", "110", before)]);
        let lost: Vec<_> = report.forgetting.iter().map(|lost| (lost.score.as_str(), lost.forgetting)).collect();
        assert_eq!(lost, [("solved", 0.5), ("domain", -0.4), ("exact", 0.4)]);
        let arm = report.arm("a", Some("after")).unwrap();
        near(arm.scores[0].gain_per_byte.as_ref().unwrap().value, 0.002);
        near(arm.compression.as_ref().unwrap().value, 10.0);
    }

    #[test]
    fn no_changed_bytes_give_no_gain_per_byte() {
        let record = json!({"scores": {"s": 1}, "persistent_bytes_before": 5, "persistent_bytes_after": 5});
        let score = &report(&[trials("a", "1", record)]).arms[0].scores[0];
        assert_eq!(score.gain_per_byte.clone().unwrap().undefined.unwrap(), "no bytes changed");
    }
}
