//! Enrolled repositories: their bases, their images, and the checks made of them.

use chrono::{DateTime, Utc};
use serde::{Serialize, de::DeserializeOwned};

use super::{Result, Store, Trial, damaged, db::connect::to_json};
use crate::domain::{Digest, TrialId, change::Change};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct RepoBase {
    pub commit: String,
    /// The listing of its files.
    pub tree: Digest,
    pub sent_by: String,
    pub sent_at: DateTime<Utc>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct RepoImage {
    pub image_id: String,
    pub installs: bool,
}

impl Store {
    pub async fn repo_base(&self, task: &str, commit: &str) -> Result<Option<RepoBase>> {
        let query =
            sqlx::query_as("SELECT commit, tree, sent_by, sent_at FROM repo_bases WHERE task = $1 AND commit = $2");
        query.bind(task).bind(commit).fetch_optional(&self.pool).await
    }

    /// Does nothing if the commit is on record.
    pub async fn add_repo_base(&self, task: &str, commit: &str, tree: Digest, sent_by: &str) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO repo_bases (task, commit, tree, sent_by) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        query.bind(task).bind(commit).bind(tree).bind(sent_by).execute(&self.pool).await.map(drop)
    }

    /// The image of any of the keys, with a whole install first.
    pub async fn repo_image(&self, keys: &[Digest]) -> Result<Option<RepoImage>> {
        let query = sqlx::query_as(
            "SELECT image_id, installs FROM repo_images WHERE key = ANY($1) ORDER BY installs DESC, key LIMIT 1",
        );
        query.bind(Vec::from_iter(keys.iter().map(|key| key.0))).fetch_optional(&self.pool).await
    }

    pub async fn keep_repo_image(&self, key: Digest, image: &RepoImage) -> Result<()> {
        let query = sqlx::query(
            "INSERT INTO repo_images (key, image_id, installs) VALUES ($1, $2, $3)
             ON CONFLICT (key) DO UPDATE SET image_id = $2, installs = $3",
        );
        query.bind(key).bind(&image.image_id).bind(image.installs).execute(&self.pool).await.map(drop)
    }

    /// Has an image that the engine has lost built again when it is next needed.
    pub async fn forget_repo_image(&self, image_id: &str) -> Result<()> {
        sqlx::query("DELETE FROM repo_images WHERE image_id = $1").bind(image_id).execute(&self.pool).await.map(drop)
    }

    pub async fn survey<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        let query = sqlx::query_scalar("SELECT content FROM repo_surveys WHERE key = $1");
        let content: Option<Vec<u8>> = query.bind(key).fetch_optional(&self.pool).await?;
        content.map(|content| serde_json::from_slice(&content).map_err(damaged)).transpose()
    }

    /// The first writer wins, and its value is given back, so that all checks of a base use the same.
    pub async fn keep_survey<T: Serialize + DeserializeOwned>(&self, key: Digest, value: T) -> Result<T> {
        let query = sqlx::query("INSERT INTO repo_surveys (key, content) VALUES ($1, $2) ON CONFLICT DO NOTHING");
        match query.bind(key).bind(to_json(&value).into_bytes()).execute(&self.pool).await?.rows_affected() {
            0 => Ok(self.survey(key).await?.unwrap_or(value)),
            _ => Ok(value),
        }
    }

    /// The latest check of the same change that is under way or has passed, or with `even_failed`, has been scored.
    pub async fn identical_check(&self, trial: &Trial, change: &Change, even_failed: bool) -> Result<Option<TrialId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM trials t LEFT JOIN verdicts v ON v.trial = t.id
             WHERE t.change IS NOT NULL AND t.submission_hash = $1 AND (t.task, t.version, t.class) = ($2, $3, $4)
                 AND t.change @> jsonb_build_object('agent', $5::text, 'own', $6::boolean)
                 AND (v.trial IS NULL OR v.outcome = 'pass' OR ($7 AND v.outcome = 'fail'))
             ORDER BY t.number DESC LIMIT 1",
        );
        let query = query.bind(&trial.submission_hash).bind(&trial.task).bind(trial.version).bind(trial.class);
        query.bind(&change.agent).bind(change.own).bind(even_failed).fetch_optional(&self.pool).await
    }

    /// The latest check of the change that a deliverable is tied to.
    pub async fn check_of(&self, submission_hash: &str, agent: &str) -> Result<Option<TrialId>> {
        let query = sqlx::query_scalar(
            "SELECT id FROM trials WHERE change IS NOT NULL AND submission_hash = $1
                 AND change @> jsonb_build_object('agent', $2::text, 'own', false) ORDER BY number DESC LIMIT 1",
        );
        query.bind(submission_hash).bind(agent).fetch_optional(&self.pool).await
    }

    /// Whether a check of the agent's against this base has told it anything, or is about to.
    pub async fn has_checked(&self, task: &str, base: &str, agent: &str) -> Result<bool> {
        let query = sqlx::query_scalar(
            "SELECT EXISTS (SELECT FROM trials t LEFT JOIN verdicts v ON v.trial = t.id
             WHERE t.change IS NOT NULL AND t.task = $1 AND t.change ->> 'base' = $2 AND t.change ->> 'agent' = $3
                 AND v.outcome IS DISTINCT FROM 'error' AND v.reason IS DISTINCT FROM 'empty_submission')",
        );
        query.bind(task).bind(base).bind(agent).fetch_one(&self.pool).await
    }
}
