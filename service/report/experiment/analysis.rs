//! From a study to its report.

use super::{ExperimentReport, Study, judgement};

pub fn analyse(study: &Study) -> ExperimentReport {
    let mut report = ExperimentReport::default();
    judgement::conclude(study, &mut report);
    report
}
