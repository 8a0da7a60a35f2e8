//! Each flag and each piece of advice, with a study that raises it and one that does not.

use crate::{
    domain::{
        experiment::Cell,
        submission::record::{Distance, Driver, Record},
        verdict::{Class, Outcome},
    },
    report::experiment::{Observation, Study, analyse, document, model::Band},
};

/// One trial a task: `1` passed, `0` failed, `e` ended in an error and `?` waits. `-` skips the task.
fn trials(arm: &str, outcomes: &str) -> Vec<Observation> {
    let sent = outcomes.chars().enumerate().filter(|(_, mark)| *mark != '-');
    sent.map(|(task, mark)| Observation {
        task: format!("t{task:02}"),
        arm: arm.to_owned(),
        outcome: match mark {
            '1' => Some(Outcome::Pass),
            '0' => Some(Outcome::Fail),
            'e' => Some(Outcome::Error),
            _ => None,
        },
        class: Some(Class::Strict),
        record: Record { tokens: Some(1000), ..Record::default() },
        ..Observation::default()
    })
    .collect()
}

fn study(old: &str, new: &str) -> Study {
    let observations = [trials("old", old), trials("new", new)].concat();
    Study { title: "trial run".to_owned(), control: "old".to_owned(), observations, ..Study::default() }
}

/// A usable baseline and one extra pass.
fn plain() -> Study {
    study("111100", "111110")
}

fn edited(mut study: Study, edit: impl Fn(&mut Observation)) -> Study {
    study.observations.iter_mut().for_each(edit);
    study
}

/// Gives the trials of `old` one value and those of `new` another.
fn with<T: Clone>(study: Study, [old, new]: [T; 2], set: impl Fn(&mut Record, Option<T>)) -> Study {
    edited(study, |trial| set(&mut trial.record, Some(if trial.arm == "old" { old.clone() } else { new.clone() })))
}

fn tokens(study: Study, new: u64) -> Study {
    with(study, [1000, new], |record, value| record.tokens = value)
}

fn index(trial: &Observation) -> usize {
    trial.task[1..].parse().unwrap()
}

/// Labels each task with its letter of `modules`.
fn in_modules(study: Study, modules: &str) -> Study {
    edited(study, |trial| trial.labels = [("module".to_owned(), modules[index(trial)..][..1].to_owned())].into())
}

fn in_batches(study: Study, size: usize) -> Study {
    edited(study, |trial| trial.record.batch = Some((index(trial) / size + 1).to_string()))
}

fn phased(before: Study, after: Study) -> Study {
    let phase = |study, name: &str| edited(study, |trial| trial.phase = Some(name.to_owned()));
    let mut both = phase(before, "before");
    both.observations.extend(phase(after, "after").observations);
    Study { before: Some("before".to_owned()), ..both }
}

fn registered(study: Study) -> Study {
    let cell = |trial: &Observation| Cell { task: trial.task.clone(), version: 1, arm: trial.arm.clone(), phase: None };
    Study { cells: Some(study.observations.iter().map(cell).collect()), ..study }
}

#[track_caller]
fn flagged(code: &str, halt: bool, words: &str, raises: &Study, spares: &Study) {
    let flags = analyse(raises).flags;
    assert!(
        flags.iter().any(|flag| flag.code == code && flag.halt == halt && flag.message.contains(words)),
        "{flags:#?}"
    );
    let flags = analyse(spares).flags;
    assert!(flags.iter().all(|flag| flag.code != code), "{flags:#?}");
}

#[track_caller]
fn advised(code: &str, words: &str, raises: &Study, spares: &Study) {
    let advice = analyse(raises).advice;
    assert!(advice.iter().any(|advice| advice.code == code && advice.message.contains(words)), "{advice:#?}");
    let advice = analyse(spares).advice;
    assert!(advice.iter().all(|advice| advice.code != code), "{advice:#?}");
}

#[test]
fn a_sound_study_raises_no_flag() {
    assert_eq!(analyse(&plain()).flags, []);
}

#[test]
fn the_baseline_falls_in_a_band_by_proportion() {
    use Band::*;
    let band = |solved: usize, of: usize| {
        let outcomes = "1".repeat(solved) + &"0".repeat(of - solved);
        analyse(&study(&outcomes, "")).difficulty.unwrap().band
    };
    let bands = [TooHard, TooHard, TooHard, DiagnosticSpread, Usable, Usable, Ceiling];
    for (solved, expected) in bands.into_iter().enumerate() {
        assert_eq!([band(solved, 6), band(4 * solved, 24)], [expected; 2], "{solved} of 6");
    }
    assert_eq!([band(21, 24), band(22, 24), band(3, 4), band(1, 4)], [Usable, Ceiling, Usable, TooHard]);
    assert_eq!(analyse(&study("11????", "")).difficulty, None);
}

#[test]
fn a_baseline_of_24_in_24_is_a_ceiling_and_2_in_6_is_too_hard() {
    let full = study(&"1".repeat(24), &"1".repeat(24));
    flagged("ceiling", true, "24/24", &full, &study("111110", "111111"));
    advised("harder_tasks", "ceiling", &full, &plain());
    flagged("too_hard", false, "2/6", &study("110000", "111000"), &study("111000", "110000"));
}

#[test]
fn a_metric_is_saturated_when_all_arms_are_within_five_points() {
    let of_20 = |solved: usize| "1".repeat(solved) + &"0".repeat(20 - solved);
    flagged("saturated", false, "share solved", &study(&of_20(15), &of_20(16)), &study(&of_20(15), &of_20(17)));
    let recall =
        |means| with(plain(), means, |record, mean| record.scores = mean.map(|mean| [("recall".into(), mean)].into()));
    flagged("saturated", false, "recall", &recall([0.96, 0.99]), &recall([0.5, 0.9]));
}

#[test]
fn a_verifier_may_differ_between_tasks_but_not_between_arms() {
    let hashed = |study| with(study, ["a", "b"], |record, hash| record.verifier_hash = hash.map(Into::into));
    let own = |study| edited(study, |trial| trial.verifier_hash = Some(trial.task.clone()));
    flagged("verifier_differs", true, "t00", &hashed(plain()), &own(hashed(plain())));
    flagged("verifier_differs", true, "all tasks", &hashed(study("10", "--10")), &own(study("10", "--10")));
}

#[test]
fn a_task_met_outside_the_cells_halts() {
    flagged("met_outside", true, "t03", &Study { met_outside: vec!["t03".into()], ..plain() }, &plain());
    let mut stray = registered(plain());
    stray.observations.extend(trials("new", "------1"));
    flagged("met_outside", true, "t06", &stray, &registered(plain()));
}

#[test]
fn a_trial_off_its_arm_halts() {
    let split = registered(study("110", "---110"));
    let mut crossed = split.clone();
    crossed.observations.extend(trials("new", "1"));
    flagged("off_arm", true, "t00 in new", &crossed, &split);
    let assigned = |arms| with(plain(), arms, |record, arm: Option<&str>| record.arm_assignment = arm.map(Into::into));
    flagged("off_arm", true, "in new", &assigned(["old", "old"]), &assigned(["random", "new"]));
}

#[test]
fn a_lesson_newer_than_its_trial_halts() {
    let available = |day: &str| {
        edited(plain(), |trial| {
            trial.at = "2026-03-02T00:00:00Z".parse().ok();
            trial.record.lesson_available_at = format!("{day}T00:00:00Z").parse().ok();
        })
    };
    flagged("lesson_postdates", true, "t00", &available("2026-03-03"), &available("2026-03-01"));
}

#[test]
fn a_verdict_that_is_not_strict_halts() {
    let own = edited(plain(), |trial| trial.class = Some(Class::SelfReported));
    flagged("not_strict", true, "12 verdicts", &own, &plain());
    let log = || edited(Study { graded_elsewhere: true, ..plain() }, |trial| trial.class = None);
    let origin =
        |name| with(log(), [name; 2], |record, name: Option<&str>| record.verdict_origin = name.map(Into::into));
    flagged("not_strict", true, "opinion", &origin("LLM judge"), &origin("pytest"));
    let writable = with(log(), [true, false], |record, value| record.verdict_author_outside_write_set = value);
    flagged("not_strict", true, "6 verdicts", &writable, &log());
}

#[test]
fn a_passed_cost_cap_halts_and_one_that_is_met_does_not() {
    let capped = |cap| {
        let mut study = with(plain(), [0.1; 2], |record, cost| record.cost_usd = cost);
        study.total_budget.cost_usd = Some(cap);
        study
    };
    flagged("cost_cap", true, "1.2 of 1.1", &capped(1.1), &capped(1.2));
    advised("stop", "cost cap", &capped(1.1), &capped(1.2));
}

#[test]
fn duplicate_trial_ids_halt() {
    let unique = edited(plain(), |trial| trial.record.trial_id = Some(format!("{}-{}", trial.arm, trial.task)));
    let mut twice = unique.clone();
    twice.observations.push(twice.observations[0].clone());
    flagged("duplicate_trials", true, "old-t00", &twice, &unique);
}

#[test]
fn pooling_mock_and_real_drivers_halts_and_an_integrity_flag_advises_reverting() {
    let driven = |drivers| with(plain(), drivers, |record, driver| record.driver = driver);
    let (pooled, mock) = (driven([Driver::Mock, Driver::Real]), driven([Driver::Mock; 2]));
    flagged("mixed_drivers", true, "mock driver (old)", &pooled, &mock);
    advised("revert", "integrity", &pooled, &mock);
    assert!(analyse(&mock).limits.iter().any(|limit| limit.contains("mock")));
}

#[test]
fn a_gain_bought_with_three_times_the_tokens_is_named_as_such() {
    let gain = || in_batches(study("1100011000110001", "1111111111111111"), 8);
    let (bought, free) = (tokens(gain(), 3000), tokens(gain(), 1100));
    flagged("higher_compute", false, "3 times the tokens", &bought, &free);
    advised("match_compute", "reliability at higher compute", &bought, &free);
    advised("keep_provisionally", "is detected", &free, &bought);
    let text = document(&analyse(&bought)).markdown();
    assert!(!text.contains("improved") && !text.contains("gain detected"), "{text}");
}

#[test]
fn arms_that_differ_only_in_their_mix_of_modules_get_the_strata_warning() {
    let uneven = in_modules(study("11000000", "--------11111100"), "eehhhhhheeeeeehh");
    let even = in_modules(study("11110000", "--------11110000"), "eeeehhhheeeehhhh");
    flagged("strata_mix", false, "within strata it is 0 points", &uneven, &even);
    advised("confounded", "strata_mix", &uneven, &even);
}

#[test]
fn a_gain_in_one_stratum_alone_is_named() {
    let modules = |new| in_modules(study("10001100", new), "aaaabbbb");
    flagged("one_stratum", false, "module = a", &modules("11111100"), &modules("11101110"));
}

#[test]
fn a_lead_made_of_the_other_arms_errors_is_no_gain() {
    flagged("missing_runs", false, "2 runs", &study("1110ee", "111010"), &study("11100e", "111111"));
    flagged("missing_runs", false, "3 runs", &study("110eee", "110110"), &study("110000", "110110"));
}

#[test]
fn a_lead_from_before_the_change_is_no_gain() {
    let (ahead, level) = (phased(plain(), plain()), phased(study("111100", "111100"), plain()));
    flagged("head_start", false, "0 points", &ahead, &level);
    advised("confounded", "head_start", &ahead, &level);
}

#[test]
fn retention_over_one_taught_task_is_unstable() {
    let taught = |new| {
        edited(phased(study("000110", "000110"), study("000110", new)), |trial| {
            trial.record.novelty_distance = Some(if index(trial) < 3 { Distance::Taught } else { Distance::Far });
        })
    };
    flagged("unstable_retention", false, "one task", &taught("100111"), &taught("111111"));
}

#[test]
fn one_extra_pass_is_promising_but_uncertain_and_a_null_is_not_detected() {
    let null = study("111100", "111010");
    advised("gather_more", "promising but uncertain. One extra pass", &plain(), &null);
    advised("not_detected", "not detected", &null, &plain());
}

#[test]
fn four_wins_of_four_claim_no_certainty() {
    let report = analyse(&study("0000", "1111"));
    assert!(report.advice[0].message.contains("promising but uncertain"));
    assert!(report.limits[0].contains("one task is worth 25 points") && report.limits[0].contains("it takes six"));
}

#[test]
fn a_change_that_never_fired_needs_its_wiring_fixed() {
    let fired = |new| with(plain(), [false, new], |record, value| record.intervention_fired = value);
    advised("fix_wiring", "0/6", &fired(false), &fired(true));
    advised("fix_wiring", "never fired", &fired(false), &plain());
}

#[test]
fn keeping_takes_gains_in_the_last_two_batches() {
    let batches = |new| in_batches(study("110011001100", new), 4);
    advised("keep_provisionally", "could still be chance", &batches("110011101110"), &batches("111011001110"));
    advised("keep_provisionally", "2 and 3", &batches("110011101110"), &batches("111011101100"));
    let unbatched = study("1100011000110001", "1111111111111111");
    advised("gather_more", "a gain is detected", &unbatched, &in_batches(unbatched.clone(), 8));
}

#[test]
fn the_same_results_for_less_are_kept_and_for_more_are_reverted() {
    let same = |new| tokens(study("111100", "111100"), new);
    advised("keep_provisionally", "for less", &same(500), &same(950));
    advised("keep_provisionally", "for less", &same(500), &tokens(study("111100", "111000"), 500));
    advised("keep_provisionally", "for less", &same(500), &tokens(study("000000", "000000"), 500));
    advised("revert", "2 times the tokens", &same(2000), &same(1050));
}

#[test]
fn harm_advises_reverting_despite_a_gain() {
    let violated = |both| with(plain(), both, |record, value| record.constraint_violation = value);
    advised("revert", "More constraint violations", &violated([false, true]), &violated([true, true]));
    let misled = |both| {
        let traps = edited(plain(), |trial| trial.record.novelty_distance = Some(Distance::Negative));
        with(traps, both, |record, value| record.false_transfer = value)
    };
    advised("revert", "More false transfer", &misled([false, true]), &misled([true, false]));
    advised("revert", "A loss is detected", &study("1111111100", "0000000000"), &study("111100", "111000"));
}

#[test]
fn there_is_no_advice_on_an_arm_until_its_verdicts_are_in() {
    advised("wait", "2 runs", &study("111100", "11??00"), &plain());
    advised("wait", "nothing to compare", &study("111100", ""), &plain());
}

#[test]
fn the_document_begins_with_raw_outcomes_and_names_stay_text() {
    let hostile = edited(study("111100", "000000"), |trial| trial.arm = trial.arm.replace("new", "1. <b>|x"));
    let document = document(&analyse(&Study { graded_elsewhere: true, ..hostile }));
    let text = document.markdown();
    assert_eq!(text.lines().find(|line| line.starts_with("## ")), Some("## Raw outcomes"));
    for expected in [
        "> Proctor did not grade",
        "| t00 | pass | fail |",
        "4/6 = 66.7% (30.0% to 90.3%)",
        "| undefined: ",
        "- 1\\. &lt;b&gt;\\|x against old: ",
    ] {
        assert!(text.contains(expected), "{expected} is not in {text}");
    }
    assert!(!document.html().contains("<b>"));
}
