//! The words of a verdict.

pub mod pass_rule;
mod provenance;
mod replay;
mod results;

pub use provenance::Provenance;
pub use replay::{Difference, ReplayResult};
pub use results::{Results, Status, TestResult, Transcript, function_of};

use super::words;

words! {
    /// Who judged. The service derives it; no request can set it. Ordered from the weakest to the best.
    Class {
        SelfReported = "self",
        Loose = "loose",
        Strict = "strict",
    }
}

words! {
    Outcome {
        Pass = "pass",
        Fail = "fail",
        /// Not the submission's doing, and never scored.
        Error = "error",
    }
}

words! {
    /// What an agent says of its own work, or a reviewer of another's.
    Claim {
        Pass = "pass",
        Fail = "fail",
    }
}

words! {
    Reason {
        TestsFailed = "tests_failed",
        TestsMissing = "tests_missing",
        BuildFailed = "build_failed",
        WrongAnswer = "wrong_answer",
        Crashed = "crashed",
        Timeout = "timeout",
        OutOfMemory = "out_of_memory",
        EmptySubmission = "empty_submission",
        InvalidSubmission = "invalid_submission",
        OutOfScope = "out_of_scope",
        Tampering = "tampering",
        /// A change passes its own tests, but not the base's as they were. A reviewer settles it.
        ExpectationsChanged = "expectations_changed",
        Infrastructure = "infrastructure",
        /// The task's checker called an output neither right nor wrong.
        CheckerFailed = "checker_failed",
        Aborted = "aborted",
        Cancelled = "cancelled",
    }
}

/// What grading decided. It has no default, so that nothing passes by omission.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decision {
    Pass,
    NoPass(Reason),
}

impl Decision {
    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Pass => None,
            Self::NoPass(reason) => Some(reason),
        }
    }
}

impl Outcome {
    /// The outcome that goes with a reason; no reason is a pass.
    pub fn of(reason: Option<Reason>) -> Self {
        match reason {
            None => Self::Pass,
            Some(Reason::Infrastructure | Reason::CheckerFailed | Reason::Aborted | Reason::Cancelled) => Self::Error,
            Some(_) => Self::Fail,
        }
    }
}

words! {
    /// Where the submission ran, relative to the code that judged it.
    Isolation {
        NoCode = "no_code",
        Separate = "separate",
        Shared = "shared",
    }
}

words! {
    TrialState {
        /// All that an agent is told of a trial on a held-out task.
        Accepted = "accepted",
        Queued = "queued",
        Running = "running",
        Done = "done",
    }
}

words! {
    SealState {
        Sealing = "sealing",
        Sealed = "sealed",
        Refused = "refused",
        Revoked = "revoked",
    }
}

words! {
    /// What kind of reviewer gave a loose verdict.
    Judge {
        Person = "person",
        Model = "model",
    }
}

words! {
    /// What a deliverable's best verdict rests on.
    Basis {
        NoCode = "no_code",
        Separate = "separate",
        Shared = "shared",
        Imported = "imported",
        Person = "person",
        Model = "model",
        Claim = "claim",
    }
}
