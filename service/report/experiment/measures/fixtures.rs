//! Small studies for tests.

use serde_json::Value;

use crate::{
    domain::{submission::record::Record, verdict::Outcome},
    report::{
        experiment::{ExperimentReport, Observation, Study, analyse},
        rate::Rate,
    },
};

/// One trial for each of `marks`, on the tasks t0, t1, …: `1` a pass, `0` a failure, `e` an error, `-` no trial.
/// `side` is `arm` or `arm/phase`.
pub fn trials(side: &str, marks: &str, record: Value) -> Vec<Observation> {
    let (arm, phase) = side.split_once('/').map_or((side, None), |(arm, phase)| (arm, Some(phase)));
    let trial = |(task, mark)| Observation {
        task: format!("t{task}"),
        arm: arm.to_owned(),
        phase: phase.map(str::to_owned),
        outcome: Some(match mark {
            '1' => Outcome::Pass,
            '0' => Outcome::Fail,
            _ => Outcome::Error,
        }),
        record: record.as_object().map(|fields| Record::read(fields).unwrap()).unwrap_or_default(),
        ..Observation::default()
    };
    marks.chars().enumerate().filter(|(_, mark)| *mark != '-').map(trial).collect()
}

pub fn plain(side: &str, marks: &str) -> Vec<Observation> {
    trials(side, marks, Value::Null)
}

/// The control is the arm `a`.
pub fn study(parts: &[Vec<Observation>]) -> Study {
    Study { control: "a".to_owned(), observations: parts.concat(), ..Study::default() }
}

pub fn report(parts: &[Vec<Observation>]) -> ExperimentReport {
    analyse(&study(parts))
}

pub fn counts(rate: Rate) -> (u64, u64) {
    (rate.numerator, rate.denominator)
}

#[track_caller]
pub fn near(got: impl Into<Option<f64>>, want: f64) {
    let got = got.into().unwrap();
    assert!((got - want).abs() < 1e-6, "{got} is not {want}");
}
