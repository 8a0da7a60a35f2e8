//! Difference in differences, and how much of the taught gain carries to new tasks.

use super::{
    arm::nearness,
    groups::{Group, find},
    run::{DISTANCE, Run},
    sample::{Sides, TINY, by_task, partition, snap},
};
use crate::{
    domain::submission::record::Distance,
    report::experiment::{
        Study,
        model::{DifferenceInDifferences, Figure, Transfer},
    },
    stats::paired_interval,
};

/// None unless the arm also ran before the change.
pub fn measure<'a>(study: &Study, groups: &[Group<'a>], after: &Group<'a>, before: &str) -> Option<Transfer> {
    let phase = after.phase.filter(|phase| *phase != before)?;
    let control = |phase| find(groups, &study.control, Some(phase)).filter(|_| after.arm != study.control);
    let corners = [Some(after), Some(find(groups, after.arm, Some(before))?), control(phase), control(before)];
    let among = |distance: Option<&str>, keep: &dyn Fn(&Run) -> bool| {
        let runs =
            corners.map(|group| group.iter().flat_map(|group| &group.runs).copied().filter(|run| keep(run)).collect());
        contrast(distance, runs, study.seed)
    };
    let at = |distance: &str| among(Some(distance), &|run| run.label(DISTANCE) == Some(distance));
    let mut distances: Vec<_> = partition(&after.runs, |run| run.label(DISTANCE)).into_keys().collect();
    distances.sort_by_key(|distance| nearness(distance));

    let overall = among(None, &|_| true);
    let gain = |part: &DifferenceInDifferences| match overall.difference.value {
        Some(_) => part.difference.value,
        None => part.arm_gain.value,
    };
    let novel = [Distance::Near, Distance::Medium, Distance::Far].map(|distance| Some(distance.as_str()));
    let (taught, novel) = (at(Distance::Taught.as_str()), among(None, &|run| novel.contains(&run.label(DISTANCE))));
    let retention = match (gain(&taught), gain(&novel)) {
        (None, _) => Figure::undefined("no taught task ran in both phases"),
        (Some(taught), _) if taught <= 0.0 => Figure::undefined("the taught gain is not positive"),
        (Some(taught), novel) => {
            Figure::or(novel.map(|novel| novel / taught), "no near, medium or far task ran in both phases")
        }
    };
    let one_item = gain(&taught).is_some_and(|gain| gain * taught.tasks as f64 <= 1.0 + TINY);
    Some(Transfer {
        arm: after.arm.to_owned(),
        phase: phase.to_owned(),
        overall,
        by_distance: distances.into_iter().map(at).collect(),
        retention_unstable: retention.value.is_some() && one_item,
        retention,
    })
}

fn contrast<'a>(distance: Option<&str>, runs: [Vec<&'a Run<'a>>; 4], seed: u64) -> DifferenceInDifferences {
    let (arm, control) = (Sides::new(&runs[0], &runs[1]), Sides::new(&runs[2], &runs[3]));
    let (arm_gain, control_gain) = (arm.difference(), control.difference());
    let (ours, theirs) = (arm.differences(), control.differences());
    let matched = arm.paired && control.paired && ours.len() > 1 && ours.keys().eq(theirs.keys());
    let each: Vec<_> = ours.values().zip(theirs.values()).map(|(ours, theirs)| snap(ours - theirs)).collect();
    DifferenceInDifferences {
        distance: distance.map(str::to_owned),
        arm_gain: Figure::or(arm_gain, "the arm has no such task in one of the phases"),
        control_gain: Figure::or(control_gain, "no control has such a task in both phases"),
        difference: Figure::or(
            arm_gain.zip(control_gain).map(|(arm, control)| snap(arm - control)),
            "it needs the arm and a control, each before and after",
        ),
        interval: if matched { paired_interval(&each, seed) } else { None },
        tasks: by_task(&arm.arm).count() as u64,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::fixtures::*, Transfer};

    /// Four taught tasks, then four far ones. The control gains one taught task by itself.
    fn transfer(after: &str) -> Transfer {
        let before = |marks, distance: &str| trials("b/before", marks, json!({"novelty_distance": distance}));
        let control = [plain("a/before", "00000000"), plain("a/after", "10000000")].concat();
        report(&[before("0000", "taught"), before("----0000", "far"), plain("b/after", after), control])
            .transfer
            .remove(0)
    }

    #[test]
    fn the_gain_of_the_control_is_taken_off_overall_and_by_distance() {
        let found = transfer("11101000");
        near(found.overall.difference.value, 0.375);
        let [low, high] = found.overall.interval.unwrap();
        assert!(low < 0.375 && 0.375 < high);
        let parts: Vec<_> = found.by_distance.iter().map(|at| (at.distance.as_deref(), at.difference.value)).collect();
        assert_eq!(parts, [(Some("taught"), Some(0.5)), (Some("far"), Some(0.25))]);
        assert_eq!((found.retention.value, found.retention_unstable), (Some(0.5), false));
    }

    #[test]
    fn retention_is_unstable_on_one_item_and_undefined_on_none() {
        assert!(transfer("11001000").retention_unstable);
        assert_eq!(transfer("10001111").retention.undefined.unwrap(), "the taught gain is not positive");
    }
}
