//! Opening the database.

use std::{str::FromStr, sync::Arc, time::Duration};

use anyhow::{Context, ensure};
use futures_util::future::join_all;
use sqlx::{
    ConnectOptions, Connection, Executor, PgConnection, PgPool, Row,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::{
    error::{Result, within},
    schema, tls,
};
use crate::domain::{Digest, InstallationId, submission::Form};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

pub(in crate::store) type Transaction = sqlx::Transaction<'static, sqlx::Postgres>;

#[derive(sqlx::FromRow)]
pub struct Installation {
    pub id: InstallationId,
    hash_key: Vec<u8>,
}

impl Installation {
    /// A hash that an agent may see: it cannot be used to test guesses at the content.
    pub fn keyed(&self, content: impl AsRef<[u8]>) -> Digest {
        Digest::keyed(&self.hash_key, content)
    }

    pub fn submission_hash(&self, form: Form, submission: &[u8]) -> Digest {
        // A right answer's plain hash would let whoever sees it guess the key.
        if form == Form::Answer { self.keyed(submission) } else { Digest::of(submission) }
    }
}

/// Each kind of work has connections of its own, so that no amount of one kind stalls another.
#[derive(Clone, Copy, Debug)]
pub enum Pool {
    Worker,
    Requests,
    /// Large submissions and tasks' files.
    Transfers,
    /// Checkpoints, signed verdicts and exports.
    Signing,
}

#[derive(Clone)]
pub struct Store {
    pub(in crate::store) pool: PgPool,
    /// In the order of `Pool`.
    pools: Arc<[PgPool; 4]>,
    pub installation: Arc<Installation>,
}

impl Store {
    /// The store uses the worker's pool. The others connect only when they are used.
    pub async fn open(url: &str) -> anyhow::Result<Self> {
        let (options, unreachable) = options(url)?;
        // A pool waits for a database that is still starting.
        let pool = pool_of(12).connect_with(options.clone()).await.context(unreachable)?;
        schema::prepare(connect(url).await?).await?;
        let installation = sqlx::query_as("SELECT id, hash_key FROM installation").fetch_one(&pool).await?;
        // Signing takes two connections, and each of three exports keeps one.
        let [requests, transfers, signing] = [10, 3, 5].map(|size| pool_of(size).connect_lazy_with(options.clone()));
        let pools = Arc::new([pool.clone(), requests, transfers, signing]);
        Ok(Self { pool, pools, installation: Arc::new(installation) })
    }

    pub fn using(&self, pool: Pool) -> Self {
        Self { pool: self.pools[pool as usize].clone(), ..self.clone() }
    }

    pub async fn close(&self) {
        join_all(self.pools.iter().map(PgPool::close)).await;
    }
}

fn pool_of(size: u32) -> PgPoolOptions {
    PgPoolOptions::new()
        .max_connections(size)
        .acquire_timeout(CONNECT_TIMEOUT)
        .after_connect(|connection, _| Box::pin(configure(connection)))
        .idle_timeout(Duration::from_secs(60))
        // A connection that has just been used needs no test, and a busy service would pay for one on every query.
        .test_before_acquire(false)
        .before_acquire(|connection, held| {
            Box::pin(async move {
                if held.idle_for > Duration::from_millis(500) {
                    connection.ping().await?;
                }
                Ok(true)
            })
        })
        // The pool's own test of a returned connection has no time limit, so silent ones would use it up.
        .after_release(|connection, _| {
            Box::pin(async move {
                let answered = tokio::time::timeout(Duration::from_secs(10), is_outside_transaction(connection)).await;
                // Otherwise each connection keeps buffers the size of the largest row that it ever carried.
                connection.shrink_buffers();
                answered.map_err(|_| sqlx::Error::PoolTimedOut)?
            })
        })
}

/// sqlx does not roll back a `begin` that was dropped or failed midway. On such a connection, later writes would be
/// acknowledged and never committed, and their locks would stay.
async fn is_outside_transaction(connection: &mut PgConnection) -> Result<bool> {
    // With no parameters this is one message, and the two times agree only in a transaction's first.
    connection.fetch_one("SELECT transaction_timestamp() = statement_timestamp()").await?.try_get(0)
}

/// How to connect, and what to say if that fails.
pub(in crate::store) fn options(url: &str) -> anyhow::Result<(PgConnectOptions, String)> {
    let options = PgConnectOptions::from_str(url).context("DATABASE_URL is not a PostgreSQL URL")?;
    let options = tls::with_root_certificate(options, url)?;
    let unreachable = format!("cannot connect to PostgreSQL at {}:{}", options.get_host(), options.get_port());
    Ok((options.application_name("proctor").extra_float_digits(None).disable_statement_logging(), unreachable))
}

/// These are not sent as start-up parameters, which PgBouncer refuses.
pub(in crate::store) async fn configure(connection: &mut PgConnection) -> Result<()> {
    // A frozen process must not hold the ledger's head, or a queue, against everyone else.
    let settings = "SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning;
                    SET extra_float_digits = 2";
    connection.execute(settings).await.map(drop)
}

/// One connection, made as the service makes all of them, that is known to have a session to itself.
pub(in crate::store) async fn connect(url: &str) -> anyhow::Result<PgConnection> {
    let (options, unreachable) = options(url)?;
    let open = async || {
        let mut connection = PgConnection::connect_with(&options).await?;
        configure(&mut connection).await.map(|()| connection)
    };
    let probe = async {
        let (mut own, mut other) = (open().await?, open().await?);
        // In this order, a pooler shows itself whether it gives out its latest session or its sessions in turn.
        let seen = [session(&mut own).await?, session(&mut other).await?];
        let [other_again, own_again] = [session(&mut other).await?, session(&mut own).await?];
        other.close().await.ok();
        Result::Ok((own, seen[0] != seen[1] && seen == [own_again, other_again]))
    };
    let (connection, has_own_session) = within(CONNECT_TIMEOUT, probe).await.context(unreachable)?;
    ensure!(
        has_own_session,
        "DATABASE_URL leads to a pooler that shares sessions, and Proctor needs its own for locks and notifications: \
         use session pooling, or PostgreSQL's own port"
    );
    Ok(connection)
}

async fn session(connection: &mut PgConnection) -> Result<i32> {
    connection.fetch_one("SELECT pg_backend_pid()").await?.try_get(0)
}

/// The major version of the server at `url`, if the service can use it.
pub(crate) async fn server_version(url: &str) -> anyhow::Result<u32> {
    let connection = connect(url).await?;
    let version = connection.server_version_num().unwrap_or_default() / 10_000;
    connection.close().await?;
    Ok(version)
}

pub(in crate::store) fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("stored values have only text keys")
}
