//! The store's failures. Only this layer makes them; the others ask which kind one is.

use std::{io, time::Duration};

pub type Error = sqlx::Error;
pub type Result<T> = std::result::Result<T, Error>;

/// The error for stored data that cannot be read.
pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::Decode(what.to_string().into())
}

/// For a row that another row refers to, so that its absence is the database's failure.
pub trait Expected<T> {
    fn expected(self) -> Result<T>;
}

impl<T> Expected<T> for Option<T> {
    fn expected(self) -> Result<T> {
        self.ok_or(Error::RowNotFound)
    }
}

/// Turns silence into an outage, since a connection can go silent without ever closing.
pub(crate) async fn within<T, E: From<Error>>(
    limit: Duration,
    query: impl Future<Output = std::result::Result<T, E>>,
) -> std::result::Result<T, E> {
    let silent = |_| Error::Io(io::Error::new(io::ErrorKind::TimedOut, "it did not answer in time"));
    tokio::time::timeout(limit, query).await.map_err(silent)?
}

/// Whether waiting may cure the error: the database is away, closed, restarting, out of space or in contention.
pub fn is_outage(error: &Error) -> bool {
    matches!(error, Error::Io(_) | Error::Tls(_) | Error::PoolTimedOut | Error::Protocol(_))
        || has_code(error, &["08", "25", "40", "53", "55", "57", "58"])
}

/// Whether the store was closed, because the service is stopping.
pub fn is_closed(error: &Error) -> bool {
    matches!(error, Error::PoolClosed)
}

/// Whether a value was refused for holding a NUL, which PostgreSQL cannot store as text.
pub fn is_nul_refused(error: &Error) -> bool {
    has_code(error, &["22021", "22P05"])
}

fn has_code(error: &Error, prefixes: &[&str]) -> bool {
    let code = error.as_database_error().and_then(|error| error.code());
    code.is_some_and(|code| prefixes.iter().any(|prefix| code.starts_with(prefix)))
}
