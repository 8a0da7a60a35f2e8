//! Enrolled repositories, and the commits that changes are checked against.

mod checks;

use std::io::{Read, Seek};

use super::{
    App, Caller, Error, Fault, Result, Share,
    wire::{BaseView, Page, Paging, RepoView},
};
use crate::{
    domain::{
        Role,
        change::{repo_of, task_of},
        task::without_caches,
    },
    formats::archive::{self, ArchiveError},
    store::{RepoBase, TaskVersion},
};

/// Who may name a base, and so vouch for a change.
const SENDERS: [Role; 2] = [Role::Ci, Role::Author];

impl From<RepoBase> for BaseView {
    fn from(RepoBase { commit, sent_by, sent_at, .. }: RepoBase) -> Self {
        Self { commit, sent_by, sent_at }
    }
}

fn view(version: TaskVersion) -> Option<RepoView> {
    let TaskVersion { version, sealed_at, sealed, revocation } = version;
    let name = repo_of(&sealed.manifest).filter(|_| revocation.is_none())?.to_owned();
    Some(RepoView { name, task: sealed.task, version, verifier: sealed.manifest.verifier, enrolled_at: sealed_at })
}

fn check_commit(field: &str, commit: &str) -> Result<()> {
    let is_id = matches!(commit.len(), 40 | 64) && commit.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    if is_id { Ok(()) } else { Err(Error::invalid(field, "give a commit's full id, in lower case")) }
}

impl App {
    pub async fn repos(&self, caller: &Caller, paging: &Paging) -> Result<Page<RepoView>> {
        caller.require_full_token()?;
        caller.require(&[Role::Ci, Role::Author, Role::Reviewer])?;
        let after = paging.position::<String>()?.unwrap_or_else(|| task_of(""));
        let mut rows = self.store.tasks(Some(&after), true, paging.rows()?).await?;
        // Their ids share a prefix, so they stand together in the list of tasks.
        rows.retain(|version| version.sealed.task.starts_with(&task_of("")));
        let Page { items, next_cursor } = paging.page(rows, |version| version.sealed.task.clone())?;
        Ok(Page { items: items.into_iter().filter_map(view).collect(), next_cursor })
    }

    /// The repository's current enrolment.
    async fn enrolment(&self, caller: &Caller, repo: &str) -> Result<TaskVersion> {
        caller.require_task(&task_of(repo))?;
        let found = self.store.task_version(&task_of(repo), None).await?;
        let standing =
            found.filter(|version| version.revocation.is_none() && version.sealed.manifest.repository.is_some());
        standing.ok_or_else(|| {
            Fault::NotFound
                .because(format!("no repository is named {repo}; an author enrols one with `proctor repo add`"))
                .at("repo")
        })
    }

    pub async fn base(&self, caller: &Caller, repo: &str, commit: &str) -> Result<BaseView> {
        let task = self.enrolment(caller, repo).await?.sealed.task;
        check_commit("commit", commit)?;
        let found = self.store.repo_base(&task, commit).await?;
        let unknown = || Fault::NotFound.because(format!("nobody has sent {commit} as a base of {repo}")).at("commit");
        found.map(Into::into).ok_or_else(unknown)
    }

    /// `upload` is an archive of the commit's files.
    pub async fn add_base(
        &self,
        caller: &Caller,
        repo: &str,
        commit: &str,
        upload: impl Read + Seek + Send + 'static,
    ) -> Result<BaseView> {
        caller.require(&SENDERS)?;
        check_commit("commit", commit)?;
        let (task, limit) = (self.enrolment(caller, repo).await?.sealed.task, self.settings.task_limit());
        let files = Share::blocking(move || archive::read_from(upload, limit)).await?.map_err(|error| match error {
            ArchiveError::TooLarge(cause) => Fault::TooLarge.because(cause),
            ArchiveError::Invalid(cause) => {
                Fault::Malformed.because(format!("send a tar.gz of the commit's files: {cause}"))
            }
        })?;
        let tree = self.bulk_store().put_tree(&without_caches(files)).await?;
        self.store.add_repo_base(&task, commit, tree, caller.name()).await?;
        let stored = self.store.repo_base(&task, commit).await?.filter(|stored| stored.tree == tree);
        let clash = || {
            Fault::Conflict.because(format!(
                "{commit} was sent before with other files; is this the same folder of the repository?"
            ))
        };
        stored.map(Into::into).ok_or_else(clash)
    }
}
