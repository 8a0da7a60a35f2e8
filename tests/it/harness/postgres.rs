//! One PostgreSQL for the whole test run, and a fresh database in it for each server.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::Mutex,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hmac::{Hmac, KeyInit, Mac};
use proctor::{images::PrivatePostgres, sandbox::Docker};
use sha2::{Digest, Sha256};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tokio::sync::OnceCell;

use super::docker;

/// Statics are never dropped, so a shell cleans up: its input ends when this process does, however that happens.
const CLEAN_UP: &str = r#"
read -r _
found=$(docker ps --all --quiet --filter "label=proctor.database=$0")
[ -z "$found" ] || docker rm --force $found >/dev/null
rm -rf "$0"
"#;

struct Shared {
    url: String,
    /// Through the socket if there is one, which saves the CPU time of the engine's proxy.
    nearest_url: String,
    /// Whether the database `migrated` exists. It is not left behind in somebody else's PostgreSQL.
    has_template: bool,
    _cleaner: Option<Child>,
}

/// `PROCTOR_TEST_DATABASE_URL` names a PostgreSQL to use in place of a container. Its user must be a superuser.
async fn shared() -> &'static Shared {
    static SHARED: OnceCell<Shared> = OnceCell::const_new();
    let start = async || match env::var("PROCTOR_TEST_DATABASE_URL") {
        Ok(url) => Shared { nearest_url: url.clone(), url, has_template: false, _cleaner: None },
        Err(_) => start_container().await,
    };
    SHARED.get_or_init(start).await
}

async fn start_container() -> Shared {
    let folder = tempfile::Builder::new().prefix("proctor-tests-").tempdir().unwrap().keep().canonicalize().unwrap();
    let mut cleaner = Command::new("sh");
    // In a group of its own, it survives the Ctrl-C that ends the tests.
    let _cleaner =
        Some(cleaner.args(["-c", CLEAN_UP]).arg(&folder).stdin(Stdio::piped()).process_group(0).spawn().unwrap());
    let engine = Docker::connect("tests").await.unwrap();
    let postgres = PrivatePostgres::start(&engine, &folder, &|step| eprintln!("{step}")).await.unwrap();
    let (url, nearest_url) = (postgres.url(), postgres.nearest_url().await);
    let password = fs::read_to_string(folder.join("database-password")).unwrap();
    let quick = format!("ALTER ROLE proctor PASSWORD '{}'", one_round_secret(&password));
    for statement in [
        &quick,
        "ALTER SYSTEM SET fsync = off",
        "ALTER SYSTEM SET full_page_writes = off",
        "SELECT pg_reload_conf()",
        "CREATE DATABASE migrated",
    ] {
        execute(&url, statement).await.unwrap();
    }
    // The migrations alone, since each server must make an installation of its own.
    let mut template = PgConnection::connect(&url_of(&url, "migrated")).await.unwrap();
    sqlx::migrate!().run(&mut template).await.unwrap();
    template.close().await.unwrap();
    Shared { url, nearest_url, has_template: true, _cleaner }
}

/// A SCRAM secret as PostgreSQL stores it. The usual 4,096 rounds slow every connection of an unoptimised build.
fn one_round_secret(password: &str) -> String {
    let mac = |key: &[u8], text: &[u8]| Hmac::<Sha256>::new_from_slice(key).unwrap().chain_update(text).finalize();
    let salted = mac(password.as_bytes(), b"salt\0\0\0\x01").into_bytes();
    let [client, server] = [b"Client Key", b"Server Key"].map(|name| mac(&salted, name).into_bytes());
    let [salt, stored, server] =
        [&b"salt"[..], &Sha256::digest(client), &server].map(|part| BASE64_STANDARD.encode(part));
    format!("SCRAM-SHA-256$1:{salt}${stored}:{server}")
}

fn url_of(host: &str, database: &str) -> String {
    let mut url = reqwest::Url::parse(host).unwrap();
    url.set_path(database);
    url.into()
}

async fn execute(url: &str, statement: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut connection).await?;
    connection.close().await
}

/// Dropping this removes the database.
pub struct Database {
    pub url: String,
    pub name: String,
    host: &'static str,
    roles: Mutex<Vec<String>>,
}

impl Database {
    /// An empty one.
    pub async fn create() -> Self {
        Self::create_with("").await
    }

    /// One that a server can start on quickly, because it may have the schema already.
    pub async fn for_a_server() -> Self {
        Self::create_with(if shared().await.has_template { "TEMPLATE migrated" } else { "" }).await
    }

    async fn create_with(options: &str) -> Self {
        let Shared { url, nearest_url: host, .. } = shared().await;
        let name = format!("proctor_test_{}", uuid::Uuid::new_v4().simple());
        execute(host, &format!("CREATE DATABASE {name} {options}")).await.unwrap();
        Self { url: url_of(url, &name), name, host, roles: Mutex::default() }
    }

    /// Cheaper to use than `url`, but it may name a socket in place of a host and a port.
    pub(super) fn nearest_url(&self) -> String {
        url_of(self.host, &self.name)
    }

    /// Makes a role with no rights, which goes with the database. Gives its name, and the URL that signs in as it.
    pub async fn role(&self, suffix: &str) -> (String, String) {
        let (role, password) = (format!("{}_{suffix}", self.name), uuid::Uuid::new_v4().simple().to_string());
        execute(self.host, &format!("CREATE ROLE {role} LOGIN PASSWORD '{password}'")).await.unwrap();
        self.roles.lock().unwrap().push(role.clone());
        let mut url = reqwest::Url::parse(&self.url).unwrap();
        url.set_username(&role).and(url.set_password(Some(&password))).unwrap();
        (role, url.into())
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let mut statements = vec![format!("DROP DATABASE {} WITH (FORCE)", self.name)];
        statements.extend(self.roles.get_mut().unwrap().iter().map(|role| format!("DROP ROLE {role}")));
        let remove = || {
            let runtime = tokio::runtime::Runtime::new().unwrap();
            statements.iter().try_for_each(|statement| runtime.block_on(execute(self.host, statement)))
        };
        // The test's own runtime is waiting for this drop, so it cannot run the query.
        let _ = thread::scope(|scope| scope.spawn(remove).join());
    }
}

/// The containers of the PostgreSQL that a server runs for itself in this data folder.
pub fn private_containers(data_dir: &Path) -> Vec<String> {
    let label = format!("--filter=label=proctor.database={}", data_dir.display());
    docker(&["ps", "--all", "--quiet", &label]).unwrap_or_default()
}

pub fn private_url(data_dir: &Path) -> String {
    let address = docker(&["port", &private_containers(data_dir)[0], "5432"]).unwrap().remove(0);
    let password = fs::read_to_string(data_dir.join("database-password")).unwrap();
    format!("postgres://proctor:{password}@{address}/proctor")
}
