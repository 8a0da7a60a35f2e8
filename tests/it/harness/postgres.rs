//! One PostgreSQL for the whole test run, and a fresh database in it for each server.

use std::{
    env, fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Stdio},
    sync::Mutex,
    thread,
};

use proctor::sandbox::{Docker, PrivatePostgres};
use sqlx::{Connection, PgConnection};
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
    _cleaner: Option<Child>,
}

/// `PROCTOR_TEST_DATABASE_URL` names a PostgreSQL to use in place of a container. Its user must be a superuser.
async fn shared_url() -> &'static str {
    static SHARED: OnceCell<Shared> = OnceCell::const_new();
    let start = async || match env::var("PROCTOR_TEST_DATABASE_URL") {
        Ok(url) => Shared { url, _cleaner: None },
        Err(_) => start_container().await,
    };
    &SHARED.get_or_init(start).await.url
}

async fn start_container() -> Shared {
    let folder = tempfile::Builder::new().prefix("proctor-tests-").tempdir().unwrap().keep().canonicalize().unwrap();
    let mut cleaner = Command::new("sh");
    // In a group of its own, it survives the Ctrl-C that ends the tests.
    let _cleaner =
        Some(cleaner.args(["-c", CLEAN_UP]).arg(&folder).stdin(Stdio::piped()).process_group(0).spawn().unwrap());
    let engine = Docker::connect("tests").await.unwrap();
    let url = PrivatePostgres::start(&engine, &folder, &|step| eprintln!("{step}")).await.unwrap().url();
    for statement in ["ALTER SYSTEM SET fsync = off", "SELECT pg_reload_conf()"] {
        execute(&url, statement).await.unwrap();
    }
    Shared { url, _cleaner }
}

async fn execute(url: &str, statement: &str) -> sqlx::Result<()> {
    let mut connection = PgConnection::connect(url).await?;
    sqlx::raw_sql(statement).execute(&mut connection).await?;
    connection.close().await
}

/// An empty database. Dropping this removes it.
pub struct Database {
    pub url: String,
    pub name: String,
    host: &'static str,
    roles: Mutex<Vec<String>>,
}

impl Database {
    pub async fn create() -> Self {
        let (host, name) = (shared_url().await, format!("proctor_test_{}", uuid::Uuid::new_v4().simple()));
        execute(host, &format!("CREATE DATABASE {name}")).await.unwrap();
        let mut url = reqwest::Url::parse(host).unwrap();
        url.set_path(&name);
        Self { url: url.into(), name, host, roles: Mutex::default() }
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
