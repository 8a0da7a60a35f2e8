//! Exit codes, and which errors are the user's to cure.

use std::{fmt::Display, process::ExitCode};

use crate::{app::wire::Problem, domain::verdict::Outcome};

/// Ordered so that the greatest of several results is the one to exit with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Success = 0,
    Fail = 1,
    Refused = 2,
    Error = 3,
}

impl Exit {
    pub fn of_error(error: &anyhow::Error) -> Self {
        let declined = Declined::problem(error).is_some_and(|problem| (400..500).contains(&problem.status));
        if declined || error.is::<Refusal>() { Self::Refused } else { Self::Error }
    }
}

impl From<Outcome> for Exit {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Success,
            Outcome::Fail => Self::Fail,
            Outcome::Error => Self::Error,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

/// Bad usage or bad input. Any other error is the machine's or the server's.
pub fn refusal(message: impl Display) -> anyhow::Error {
    Refusal(format!("{message:#}")).into()
}

/// The server's own account of why it did not do something.
#[derive(Debug, thiserror::Error)]
#[error("{} ({} {})", .0.detail, .0.status, .0.title)]
pub struct Declined(pub Problem);

impl Declined {
    pub fn problem(error: &anyhow::Error) -> Option<&Problem> {
        error.downcast_ref::<Self>().map(|declined| &declined.0)
    }
}
