//! Principals and their tokens. Only a token's hash is stored.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{
    domain::{Digest, Role, TokenId},
    store::{Result, Store},
};

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Principal {
    pub name: String,
    pub roles: Vec<Role>,
}

/// Whom a token stands for.
#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Bearer {
    #[sqlx(flatten)]
    pub principal: Principal,
    /// The one task that a task token opens.
    pub task: Option<String>,
}

#[derive(Clone, Debug, sqlx::FromRow)]
pub struct Token {
    pub id: TokenId,
    pub principal: String,
    pub label: Option<String>,
    pub created_at: DateTime<Utc>,
    pub revoked_at: Option<DateTime<Utc>>,
}

impl Store {
    /// False if the name is taken.
    pub async fn add_principal(&self, principal: &Principal) -> Result<bool> {
        let added = sqlx::query(
            "WITH added AS (INSERT INTO principals (name, roles) VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING name)
             INSERT INTO queues (principal) SELECT name FROM added",
        );
        Ok(added.bind(&principal.name).bind(&principal.roles).execute(&self.pool).await?.rows_affected() == 1)
    }

    pub async fn principal(&self, name: &str) -> Result<Option<Principal>> {
        sqlx::query_as("SELECT name, roles FROM principals WHERE name = $1").bind(name).fetch_optional(&self.pool).await
    }

    pub async fn principals(&self, after: Option<&str>, limit: i64) -> Result<Vec<Principal>> {
        sqlx::query_as("SELECT name, roles FROM principals WHERE name > $1 ORDER BY name LIMIT $2")
            .bind(after.unwrap_or_default())
            .bind(limit)
            .fetch_all(&self.pool)
            .await
    }

    pub async fn bearer_of(&self, hash: Digest) -> Result<Option<Bearer>> {
        sqlx::query_as(
            "SELECT name, roles, task FROM (
                 SELECT principal, revoked_at, NULL AS task FROM tokens WHERE hash = $1
                 UNION ALL
                 SELECT principal, revoked_at, task FROM task_tokens own JOIN tokens ON id = parent
                 WHERE own.hash = $1 AND expires_at > now()
             ) AS token JOIN principals ON name = principal WHERE revoked_at IS NULL",
        )
        .bind(hash)
        .fetch_optional(&self.pool)
        .await
    }

    /// `None` if there is no such principal.
    pub async fn add_token(&self, principal: &str, hash: Digest, label: Option<&str>) -> Result<Option<Token>> {
        sqlx::query_as(
            "INSERT INTO tokens (id, principal, hash, label) SELECT $1, name, $3, $4 FROM principals WHERE name = $2
             RETURNING *",
        )
        .bind(TokenId::generate())
        .bind(principal)
        .bind(hash)
        .bind(label)
        .fetch_optional(&self.pool)
        .await
    }

    pub async fn ever_had_token(&self, principal: &str) -> Result<bool> {
        let query = sqlx::query_scalar("SELECT EXISTS (SELECT FROM tokens WHERE principal = $1)");
        query.bind(principal).fetch_one(&self.pool).await
    }

    pub async fn tokens(&self, after: Option<TokenId>, limit: i64) -> Result<Vec<Token>> {
        let query = sqlx::query_as("SELECT * FROM tokens WHERE id > $1 ORDER BY id LIMIT $2");
        query.bind(after.map(Uuid::from).unwrap_or_default()).bind(limit).fetch_all(&self.pool).await
    }

    pub async fn revoke_token(&self, id: TokenId) -> Result<Option<Token>> {
        let query =
            sqlx::query_as("UPDATE tokens SET revoked_at = coalesce(revoked_at, now()) WHERE id = $1 RETURNING *");
        query.bind(id).fetch_optional(&self.pool).await
    }
}
