//! The flags, the limits of the sample and the advice.

use super::{ExperimentReport, Study};

pub fn conclude(_study: &Study, _report: &mut ExperimentReport) {}
