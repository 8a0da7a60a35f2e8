//! Issuing each finished week once, in order.

use chrono::{DateTime, Utc};
use chrono_tz::Tz;

use super::{
    compile::compile,
    corrections::unstated,
    model::{ReportStatus, WeeklyReport},
};
use crate::{
    domain::ledger::Week,
    store::{Result, Selection, Store},
};

/// Issues every week that is over by `now`, from the installation's first. Gives those that this call issued.
pub async fn issue_due(store: &Store, zone: Tz, now: DateTime<Utc>) -> Result<Vec<Week>> {
    let mut done = Vec::new();
    // Losing a week to another server means starting again from what that server stated.
    loop {
        let mut week = match store.issued_reports(None, 1).await?.first() {
            Some(last) => last.week.next(),
            None => Week::containing(store.installed_at().await?, zone),
        };
        if week.bounds(zone).1 > now {
            return Ok(done);
        }
        let issued = store.issued_reports(Some(week), i64::MAX).await?;
        let mut issued = issued.iter().rev().map(WeeklyReport::read).collect::<Result<Vec<_>>>()?;
        // Taken after reading the reports, so that it is no earlier than any of theirs.
        let moment = store.now().await?;
        while week.bounds(zone).1 <= now {
            let mut report = compile(store, week, zone, &Selection::all(moment), &issued, ReportStatus::Issued).await?;
            report.corrections = unstated(store, &issued, moment).await?;
            if !store.issue_report(week, &report.json()).await? {
                break;
            }
            done.push(week);
            issued.push(report);
            week = week.next();
        }
    }
}
