//! The error for input that cannot be used, where the caller has only to pass the cause on.

use std::fmt::Display;

/// The message is for whoever wrote the input: it names the cause and, where there is one, the cure.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidInput(String);

impl InvalidInput {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub fn message(&self) -> &str {
        &self.0
    }
}

impl AsRef<str> for InvalidInput {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl From<&str> for InvalidInput {
    fn from(message: &str) -> Self {
        Self(message.to_owned())
    }
}

impl From<String> for InvalidInput {
    fn from(message: String) -> Self {
        Self(message)
    }
}

impl From<InvalidInput> for String {
    fn from(error: InvalidInput) -> Self {
        error.0
    }
}

/// Makes an [`InvalidInput`] as `format!` makes a string.
macro_rules! invalid {
    ($($message:tt)+) => { $crate::domain::InvalidInput::from(format!($($message)+)) };
}

pub(crate) use invalid;
