//! Sending one change of a local repository.

use anyhow::Result;

use crate::{
    app::wire::{MergedWork, NewCheck, TrialView},
    cli::{
        client::Client,
        submit::file_edits,
        terminal::{input, refusal},
    },
    domain::{Role, Tree},
    formats::git::Git,
};

pub struct Sender {
    pub client: Client,
    pub git: Git,
    pub repo: String,
    /// An agent can only use a base that somebody else has sent.
    pub is_agent: bool,
}

impl Sender {
    pub async fn new(client: Client, git: Git, repo: &str) -> Result<Self> {
        let is_agent = client.me().await?.roles.contains(&Role::Agent);
        Ok(Self { client, git, repo: repo.to_owned(), is_agent })
    }

    fn files(&self, commit: &str) -> Result<Tree> {
        Ok(self.git.tree(commit, input::LIMIT).map_err(refusal)?.0)
    }

    /// With no `head`, the change is the working tree's.
    pub async fn send(
        &self,
        base: &str,
        head: Option<&str>,
        agent: Option<String>,
        deliverable: Option<MergedWork>,
    ) -> Result<TrialView> {
        let old = self.files(base)?;
        let new = head.map_or_else(|| self.git.working_tree(input::LIMIT).map_err(refusal), |head| self.files(head))?;
        if !self.is_agent {
            self.client.send_base(&self.repo, base, &old).await?;
        }
        let (files, is_merged) = (file_edits(&old.changes_to(&new)), deliverable.is_some());
        let (repo, base) = (self.repo.clone(), base.to_owned());
        let trial = self
            .client
            .check(&NewCheck { repo, base, head: head.map(str::to_owned), files, agent, deliverable })
            .await?;
        // The next work starts from here.
        if let Some(head) = head.filter(|_| is_merged) {
            self.client.send_base(&self.repo, head, &new).await?;
        }
        Ok(trial)
    }
}
