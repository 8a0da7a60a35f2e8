//! Reading weekly reports, and the loop that issues them.

use std::time::Duration;

use crate::{
    app::{
        App, Caller, Error, Result,
        wire::{Corrections, IssuedWeek, Page, Paging},
    },
    domain::{Role, ledger::Week},
    report::weekly::{self, ReportFormat, WeeklyReport},
};

const POLL: Duration = Duration::from_secs(30);

impl App {
    /// An ISO week, or `last` for the last one that is over.
    pub async fn week_named(&self, name: &str) -> Result<Week> {
        match name {
            "last" => Ok(Week::containing(self.store.clock().await?, self.settings.time_zone).previous()),
            _ => name.parse().map_err(|cause| Error::invalid("week", cause)),
        }
    }

    /// The week's issued report, or else a provisional one.
    pub async fn weekly_report(&self, caller: &Caller, week: Week, repo: Option<&str>) -> Result<WeeklyReport> {
        serde_json::from_str(&self.weekly_report_as(caller, week, repo, ReportFormat::Json).await?)
            .map_err(Error::internal)
    }

    pub async fn weekly_report_as(
        &self,
        caller: &Caller,
        week: Week,
        repo: Option<&str>,
        format: ReportFormat,
    ) -> Result<String> {
        caller.require(&[Role::Reviewer])?;
        let repo = repo.filter(|repo| !repo.is_empty());
        let json = match self.store.issued_report(week).await?.filter(|_| repo.is_none()) {
            Some(issued) => issued.report,
            None => weekly::provisional(&self.store, week, self.settings.time_zone, repo).await?.json(),
        };
        weekly::render(&json, format).map_err(Error::internal)
    }

    pub async fn weekly_reports(&self, caller: &Caller, paging: &Paging) -> Result<Page<IssuedWeek>> {
        caller.require(&[Role::Reviewer])?;
        let mut weeks = Vec::new();
        for issued in self.store.issued_reports(paging.position()?, paging.rows()?).await? {
            let summary = WeeklyReport::read(&issued)?.summary;
            weeks.push(IssuedWeek { week: issued.week, issued_at: issued.recorded_at, summary });
        }
        paging.page(weeks, |issued| issued.week.to_string())
    }

    pub async fn weekly_corrections(&self, caller: &Caller, week: Week) -> Result<Corrections> {
        caller.require(&[Role::Reviewer])?;
        let issued = self.store.issued_report(week).await?;
        let moment = self.store.now().await?;
        let changes = match &issued {
            Some(issued) => weekly::changes_since(&self.store, &WeeklyReport::read(issued)?, &[], moment).await?,
            None => Vec::new(),
        };
        Ok(Corrections { week, issued: issued.is_some(), as_of: moment.at, changes })
    }

    /// Runs until the server stops. The database's clock decides when a week is over, since it also dates the facts.
    pub async fn issue_weekly_reports(self) {
        let issue = async {
            loop {
                let due =
                    async { weekly::issue_due(&self.store, self.settings.time_zone, self.store.clock().await?).await };
                match due.await {
                    Ok(weeks) => weeks.iter().for_each(|week| tracing::info!(%week, "issued the weekly report")),
                    Err(error) => tracing::warn!(%error, "cannot issue weekly reports; will try again"),
                }
                tokio::time::sleep(POLL).await;
            }
        };
        self.stopping.run_until_cancelled(issue).await;
    }
}
