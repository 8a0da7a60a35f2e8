//! Expiring logs and submissions, and collecting what nothing needs. Any number of servers may sweep at once.

use std::time::Duration;

use chrono::{DateTime, SecondsFormat, Utc};

use crate::{
    app::{App, Error, Fault},
    store::TrialFile,
};

/// Small, so that no transaction of the sweep is long.
const AT_ONCE: i64 = 100;
const LONGEST_DAYS: f64 = 365_000.0;
const COLLECTION_INTERVAL: Duration = Duration::from_secs(15 * 60);

pub(in crate::app) fn expired(kind: TrialFile, at: DateTime<Utc>) -> Error {
    let at = at.to_rfc3339_opts(SecondsFormat::Secs, true);
    Fault::Gone
        .because(format!("the {kind} expired at {at} under `--keep-{kind}s-days`; the verdict and its hashes are kept"))
}

impl App {
    /// Runs until the server stops.
    pub async fn collect_garbage(self) {
        let collect = async {
            loop {
                if let Err(error) = self.store.collect_garbage().await {
                    tracing::warn!(%error, "cannot collect unneeded rows and files");
                }
                tokio::time::sleep(COLLECTION_INTERVAL).await;
            }
        };
        self.stopping.run_until_cancelled(collect).await;
    }

    /// Runs until the server stops, or not at all if everything is kept.
    pub async fn expire_files(self) {
        let days = [
            (TrialFile::Log, self.settings.keep_logs_days),
            (TrialFile::Submission, self.settings.keep_submissions_days),
        ];
        let age = |days: f64| Duration::from_secs_f64(days.min(LONGEST_DAYS) * 86_400.0);
        let ages: Vec<_> = days.into_iter().filter_map(|(kind, days)| Some((kind, age(days?)))).collect();
        let Some(shortest) = ages.iter().map(|(_, age)| *age).min() else { return };
        let sweep = async {
            loop {
                let mut expired = 0;
                for (kind, age) in &ages {
                    match self.store.expire_files(*kind, *age, AT_ONCE).await {
                        Ok(count) => expired += count,
                        Err(error) => tracing::warn!(%error, %kind, "cannot expire old files"),
                    }
                }
                if expired < AT_ONCE as u64 {
                    tokio::time::sleep(shortest.clamp(Duration::from_secs(1), Duration::from_secs(60))).await;
                }
            }
        };
        self.stopping.run_until_cancelled(sweep).await;
    }
}
