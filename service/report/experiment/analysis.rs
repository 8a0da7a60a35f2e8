//! From a study to its report.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{
    ExperimentReport, Study, judgement,
    measures::{
        arm,
        comparison::{Setting, compare},
        discrimination,
        groups::{Group, Sorted, find, ranks, raw_outcomes},
        sample::Sides,
        scores, spending, strata, transfer,
    },
    model::ArmMeasures,
};

type Pair<'a> = (&'a Group<'a>, &'a Group<'a>, Sides<'a>);

pub fn analyse(study: &Study) -> ExperimentReport {
    let sorted = Sorted::new(study);
    let (groups, before) = (sorted.groups(), sorted.before);
    let batches = ranks(study.observations.iter().filter_map(|seen| seen.record.batch.as_deref()));
    let setting = Setting { study, before, batches };
    let compared = |pairs: &[Pair]| -> Vec<_> {
        pairs.iter().filter_map(|(arm, control, sides)| compare(&setting, arm, control, sides)).collect()
    };
    let is_control = |group: &Group| group.arm == study.control;
    let one_arm = groups.iter().all(is_control);
    // A control that ran only once, as a baseline does, stands for every phase after the change.
    let control_for = |group: &Group| {
        let latest = || groups.iter().rfind(|other| is_control(other) && (before.is_none() || group.phase != before));
        find(&groups, &study.control, group.phase).or_else(latest).filter(|_| !is_control(group))
    };
    let earlier = |group: &Group| {
        let first = groups.iter().find(|first| first.arm == group.arm && first.phase.is_some())?;
        let is_start = first.phase == before || (one_arm && before.is_none());
        (is_start && group.phase.is_some() && group.phase != first.phase).then_some(first)
    };
    let over_time = pairs(&groups, earlier);
    let main = if one_arm { pairs(&groups, earlier) } else { pairs(&groups, control_for) };
    let changed = groups.iter().filter(|group| one_arm || !is_control(group));
    let (labels, too_fine) = strata::labels(&groups);

    let mut report = ExperimentReport {
        title: study.title.clone(),
        control: study.control.clone(),
        before: before.map(str::to_owned),
        graded_elsewhere: study.graded_elsewhere,
        notes: study.notes.clone(),
        plan: study.plan.clone(),
        amendments: study.amendments.clone(),
        decisions: study.decisions.clone(),
        tasks: raw_outcomes(&groups),
        outside: sorted.outside.clone(),
        arms: groups.iter().map(|group| arm::measure(group, earlier(group).or_else(|| control_for(group)))).collect(),
        comparisons: compared(&main),
        over_time: compared(&over_time),
        transfer: changed.filter_map(|group| transfer::measure(study, &groups, group, before?)).collect(),
        forgetting: scores::forgetting(&groups),
        discrimination: main.iter().flat_map(|(arm, _, sides)| discrimination::measure(arm, sides)).collect(),
        strata: labels.into_iter().map(|label| strata::measure(label, &groups, &main)).collect(),
        spent: spending::in_all(&study.observations),
        ..ExperimentReport::default()
    };
    report.unmeasured = unmeasured(&report, &too_fine);
    judgement::conclude(study, &mut report);
    report
}

/// Each group with what it is compared to, the latest phase first.
fn pairs<'a>(groups: &'a [Group<'a>], other: impl Fn(&Group) -> Option<&'a Group<'a>>) -> Vec<Pair<'a>> {
    let pair = |group: &'a Group<'a>| other(group).map(|other| (group, other, Sides::new(&group.runs, &other.runs)));
    let order = ranks(groups.iter().filter_map(|group| group.phase));
    let mut pairs: Vec<_> = groups.iter().filter_map(pair).collect();
    pairs.sort_by_key(|(group, ..)| Reverse(group.phase.map(|phase| order[phase])));
    pairs
}

fn unmeasured(report: &ExperimentReport, too_fine: &[&str]) -> BTreeMap<String, String> {
    let no_arm = |has: fn(&ArmMeasures) -> bool| !report.arms.iter().any(has);
    let unmatched = report.comparisons.iter().all(|comparison| comparison.compute.is_empty());
    let measures = [
        ("Comparison", report.comparisons.is_empty(), "it needs the control and another arm or phase"),
        ("Cost per verified solution", no_arm(|arm| !arm.spending.is_empty()), "no trial reports what it used"),
        ("Matched compute", unmatched, "it needs both sides to report tokens, cost or calls"),
        ("Difference in differences", report.transfer.is_empty(), "no arm ran both before and after the change"),
        ("Retention", report.transfer.is_empty(), "no arm ran both before and after the change"),
        ("False transfer", no_arm(|arm| arm.false_transfer.is_some()), "no scored task has the distance negative"),
        ("Tool use", no_arm(|arm| !arm.tools.is_empty()), "no trial reports an opportunity and whether it was used"),
        ("Path efficiency", no_arm(|arm| arm.path.is_some()), "no trial gives its actions and the best known count"),
        ("Claim against verdict", no_arm(|arm| arm.claims.is_some()), "no scored trial has a claim"),
        ("Forgetting", report.forgetting.is_empty(), "no arm ran the same task in two phases"),
        ("Named scores", no_arm(|arm| !arm.scores.is_empty()), "no trial reports scores"),
        ("Discrimination", report.discrimination.is_empty(), "it needs seeds on both sides"),
        ("Strata", report.strata.is_empty(), "no label splits the tasks"),
    ];
    let absent = measures.into_iter().filter(|(_, absent, _)| *absent);
    let many = |label| (format!("Strata by {label}"), format!("it has more than {} values", strata::MAX_VALUES));
    absent.map(|(name, _, reason)| (name.to_owned(), reason.to_owned())).chain(too_fine.iter().map(many)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::measures::fixtures::*, ExperimentReport};

    fn sides(report: &ExperimentReport) -> serde_json::Value {
        report.comparisons.iter().map(|c| json!([c.arm, c.phase, c.control_phase, c.baseline, c.difference])).collect()
    }

    #[test]
    fn phases_are_never_pooled_and_the_latest_comes_first() {
        let report =
            report(&[plain("b/after", "11"), plain("a/after", "10"), plain("a/pre", "00"), plain("b/pre", "00")]);
        assert_eq!(sides(&report), json!([["b", "after", "after", false, 0.5], ["b", "pre", "pre", true, 0.0]]));
        assert_eq!(report.over_time.iter().map(|change| change.difference).collect::<Vec<_>>(), [0.5, 1.0]);
    }

    #[test]
    fn a_retest_is_compared_with_the_baseline_in_another_arm_or_its_own() {
        for arm in ["a", "b"] {
            let report = report(&[plain("a/baseline", "00"), plain(&format!("{arm}/retest"), "10")]);
            assert_eq!(sides(&report), json!([[arm, "retest", "baseline", false, 0.5]]));
        }
    }

    #[test]
    fn an_empty_study_says_why_each_measure_is_missing() {
        let report = report(&[]);
        assert_eq!((report.arms.len(), report.unmeasured.len()), (0, 13));
    }

    #[test]
    fn a_hundred_thousand_observations_give_a_report_that_reads_back() {
        let record = json!({"tokens": 9, "novelty_distance": "far", "family": "f", "seed": "1", "scores": {"s": 0.5}});
        let sides = [("a/before", "0010"), ("a/after", "0110"), ("b/before", "0010"), ("b/after", "1110")];
        let report = report(&sides.map(|(side, marks)| trials(side, &marks.repeat(6250), record.clone())));
        assert_eq!((report.comparisons[0].wins, report.transfer[0].overall.difference.value), (6250, Some(0.25)));
        let report = ExperimentReport { tasks: report.tasks[..9].to_vec(), ..report };
        assert_eq!(serde_json::from_value::<ExperimentReport>(json!(report)).unwrap(), report);
    }
}
