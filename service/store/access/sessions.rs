//! Signed-in browsers. Only a session's hash is stored.

use crate::{
    domain::Digest,
    store::{Principal, Result, Store},
};

impl Store {
    /// Also forgets the sessions that have expired.
    pub async fn add_session(&self, hash: Digest, token: Digest, seconds: i32) -> Result<()> {
        let query = sqlx::query(
            "WITH swept AS (DELETE FROM sessions WHERE expires_at <= now())
             INSERT INTO sessions (hash, token, expires_at)
             SELECT $1, id, now() + $3 * interval '1 second' FROM tokens WHERE hash = $2",
        );
        query.bind(hash).bind(token).bind(seconds).execute(&self.pool).await.map(drop)
    }

    pub async fn principal_of_session(&self, hash: Digest) -> Result<Option<Principal>> {
        let query = sqlx::query_as(
            "SELECT name, roles FROM sessions JOIN tokens ON tokens.id = token JOIN principals ON name = principal
             WHERE sessions.hash = $1 AND expires_at > now() AND revoked_at IS NULL",
        );
        query.bind(hash).fetch_optional(&self.pool).await
    }

    pub async fn remove_session(&self, hash: Digest) -> Result<()> {
        sqlx::query("DELETE FROM sessions WHERE hash = $1").bind(hash).execute(&self.pool).await.map(drop)
    }
}
