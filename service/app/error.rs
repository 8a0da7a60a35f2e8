//! Why a request was not carried out.

use crate::{domain::text::clip, store};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Malformed,
    Unauthenticated,
    Forbidden,
    NotFound,
    MethodNotAllowed,
    TooSlow,
    Conflict,
    Gone,
    TooLarge,
    Invalid,
    TooMany,
    Unavailable,
    Internal,
}

/// `detail` goes to the caller, so it names the cause and the cure and never quotes hidden material.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{detail}")]
pub struct Error {
    pub fault: Fault,
    pub detail: String,
    pub field: Option<String>,
}

impl Fault {
    pub fn because(self, detail: impl AsRef<str>) -> Error {
        Error { fault: self, detail: clip(detail.as_ref(), 4000), field: None }
    }
}

impl Error {
    pub fn invalid(field: &str, detail: impl AsRef<str>) -> Self {
        Fault::Invalid.because(detail).at(field)
    }

    pub fn at(self, field: &str) -> Self {
        Self { field: Some(clip(field, 300)), ..self }
    }

    /// Logs the cause, which the caller is not shown.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        tracing::error!(%cause, "a request failed");
        Fault::Internal.because("the service failed; its log has the cause")
    }
}

pub(super) fn database_unavailable() -> Error {
    Fault::Unavailable.because("the database is unavailable; try again shortly")
}

/// A temporary file could not be written.
pub fn no_room(error: std::io::Error) -> Error {
    tracing::warn!(%error, "cannot write a temporary file");
    Fault::Unavailable.because("the service has no room for the body; try again shortly")
}

impl From<store::Error> for Error {
    fn from(error: store::Error) -> Self {
        if store::is_nul_refused(&error) {
            Fault::Invalid.because("a name or value holds a NUL character; remove it")
        } else if store::is_outage(&error) || store::is_closed(&error) {
            tracing::warn!(%error, "the database is unavailable");
            database_unavailable()
        } else {
            Self::internal(error)
        }
    }
}

impl From<tokio::task::JoinError> for Error {
    fn from(error: tokio::task::JoinError) -> Self {
        Self::internal(error)
    }
}

/// Refuses a value that cannot serve as a name.
pub(super) fn check_name(field: &str, value: &str) -> Result<()> {
    if crate::domain::text::is_name(value) {
        return Ok(());
    }
    Err(Error::invalid(
        field,
        format!("`{field}` must be 1 to 200 characters, with no control characters or outer spaces"),
    ))
}

/// Refuses free text that is blank or too long.
pub(super) fn check_text(field: &str, value: &str) -> Result<()> {
    if value.trim().is_empty() || value.len() > 20_000 || value.contains('\0') {
        return Err(Error::invalid(field, format!("`{field}` must be 1 to 20,000 bytes of text, with no NUL")));
    }
    Ok(())
}
