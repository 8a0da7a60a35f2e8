//! Issues reports on a test server's database as another server would, at a time that the test chooses.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;
use proctor::{domain::ledger::Week, report::weekly::issue_due, store::Store};

use crate::harness::Server;

pub async fn store(server: &Server) -> Store {
    Store::open(&server.database_url()).await.unwrap()
}

/// The week that the server was installed in, by the clock in UTC.
pub async fn first_week(store: &Store) -> Week {
    Week::containing(store.installed_at().await.unwrap(), Tz::UTC)
}

pub fn end_of(week: Week) -> DateTime<Utc> {
    week.bounds(Tz::UTC).1
}

/// Issues what is due the instant that `week` ends.
pub async fn issue_through(store: &Store, week: Week) -> Vec<Week> {
    issue_due(store, Tz::UTC, end_of(week)).await.unwrap()
}
