//! Named runs: making, scoring and comparing them.

mod regrade;

use super::{
    App, Caller, Error, Fault, Result,
    error::check_name,
    wire::{NewRun, Page, Paging, PairedRuns, RunComparison, RunScore, RunTrialView, RunView},
};
use crate::store::{NamedRun, RunTask, RunTrial};

fn view(NamedRun { name, principal, created_at, .. }: NamedRun, tasks: &[RunTask]) -> RunView {
    RunView { name, principal, created_at, score: RunScore::of(tasks) }
}

impl App {
    pub async fn create_run(&self, caller: &Caller, NewRun { name }: NewRun) -> Result<RunView> {
        check_name("name", &name)?;
        if matches!(name.as_str(), "." | "..") {
            return Err(Error::invalid("name", "`name` cannot be . or .."));
        }
        let taken = || Fault::Conflict.because(format!("there is already a run named {name}; choose another name"));
        let run = self.store.add_run(&name, caller.name()).await?.ok_or_else(|| taken().at("name"))?;
        self.scored(run).await
    }

    /// An agent gets its own.
    pub async fn runs(&self, caller: &Caller, paging: &Paging) -> Result<Page<RunView>> {
        let own = (!caller.is_staff()).then(|| caller.name());
        let rows = self.store.named_runs(own, paging.position()?, paging.rows()?).await?;
        let Page { items: runs, next_cursor } = paging.page(rows, |run| run.number.to_string())?;
        let mut items = Vec::new();
        for run in runs {
            items.push(self.scored(run).await?);
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn run_trials(&self, caller: &Caller, name: &str, paging: &Paging) -> Result<Page<RunTrialView>> {
        let run = self.visible_run(caller, name).await?;
        let rows = self.store.run_trials(&run, paging.position()?, paging.rows()?).await?;
        let page = paging.page(rows, |trial| trial.number.to_string())?;
        Ok(page.map(|RunTrial { id, task, version, outcome, reason, .. }| RunTrialView {
            id,
            task,
            version,
            outcome,
            reason,
        }))
    }

    pub async fn compare_runs(&self, caller: &Caller, first: &str, second: &str) -> Result<RunComparison> {
        let (first, second) = (self.visible_run(caller, first).await?, self.visible_run(caller, second).await?);
        let (its_tasks, other_tasks) = (self.store.run_tasks(&first).await?, self.store.run_tasks(&second).await?);
        let compare = move || RunComparison {
            first: view(first, &its_tasks),
            second: view(second, &other_tasks),
            paired: PairedRuns::of(&its_tasks, &other_tasks),
        };
        Ok(tokio::task::spawn_blocking(compare).await?)
    }

    async fn scored(&self, run: NamedRun) -> Result<RunView> {
        let tasks = self.store.run_tasks(&run).await?;
        Ok(view(run, &tasks))
    }

    async fn visible_run(&self, caller: &Caller, name: &str) -> Result<NamedRun> {
        let run = self.store.named_run(name).await?.filter(|run| caller.is_staff() || run.principal == caller.name());
        run.ok_or_else(|| Fault::NotFound.because(format!("no run is named {name}; `proctor run list` names them")))
    }
}
