//! Repositories and checks.

use anyhow::Result;

use super::{Client, POLL};
use crate::{
    app::wire::{BaseView, NewCheck, PrincipalView, RepoView, TrialView},
    cli::terminal::Declined,
    domain::Tree,
    formats::archive,
};

impl Client {
    pub async fn me(&self) -> Result<PrincipalView> {
        self.0.get(&["v1", "me"]).reply().await
    }

    pub async fn repos(&self) -> Result<Vec<RepoView>> {
        self.list(&["v1", "repos"], &(), usize::MAX).await
    }

    pub async fn has_base(&self, repo: &str, commit: &str) -> Result<bool> {
        match self.0.get(&["v1", "repos", repo, "bases", commit]).reply::<BaseView>().await {
            Err(error)
                if Declined::problem(&error).is_some_and(|problem| problem.field.as_deref() == Some("commit")) =>
            {
                Ok(false)
            }
            found => found.map(|_| true),
        }
    }

    /// Uploads a commit's files, unless the server has them.
    pub async fn send_base(&self, repo: &str, commit: &str, files: &Tree) -> Result<()> {
        if !self.has_base(repo, commit).await? {
            let call = self.0.put(&["v1", "repos", repo, "bases", commit]);
            call.body("application/gzip", archive::write(files).into()).reply::<BaseView>().await?;
        }
        Ok(())
    }

    /// A repeat is given the check that is under way.
    pub async fn check(&self, check: &NewCheck) -> Result<TrialView> {
        self.0.post(&["v1", "checks"]).query(&POLL).json(check).repeatable().reply().await
    }
}
