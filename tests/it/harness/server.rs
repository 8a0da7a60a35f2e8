use std::{
    collections::BTreeSet,
    env,
    ffi::OsStr,
    fs,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};
use tempfile::TempDir;

use super::{
    Client, TaskFolder, docker, eventually,
    postgres::{Database, private_containers, private_url},
    waiting::PATIENCE,
};

const PROCTOR: &str = env!("CARGO_BIN_EXE_proctor");

#[derive(Default)]
pub struct Builder {
    flags: Vec<String>,
    env: Vec<(String, String)>,
    private_postgres: bool,
    database_url: Option<String>,
}

impl Builder {
    /// Adds flags to `proctor serve`, with spaces between them.
    pub fn flags(mut self, flags: &str) -> Self {
        self.flags.extend(flags.split_whitespace().map(str::to_owned));
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Gives no `DATABASE_URL`, so that the server runs its own PostgreSQL. That takes seconds.
    pub fn private_postgres(self) -> Self {
        Self { private_postgres: true, ..self }
    }

    /// Uses a database that the test already has, such as another server's.
    pub fn database(self, url: &str) -> Self {
        Self { database_url: Some(url.to_owned()), ..self }.env("DATABASE_URL", url)
    }

    pub async fn start(mut self) -> Server {
        let database = if self.private_postgres || self.database_url.is_some() {
            None
        } else {
            Some(Database::for_a_server().await)
        };
        if let Some(database) = database.as_ref().filter(|_| env::var_os("PROCTOR_TEST_LESSER_ROLE").is_some()) {
            let (role, url) = database.role("service").await;
            proctor::store::migrate(&database.url, Some(&role)).await.unwrap();
            self.env.insert(0, ("DATABASE_URL".to_owned(), url));
        }
        let mut server = Server {
            url: String::new(),
            database,
            settings: self,
            folder: TempDir::new().unwrap(),
            process: None,
            installation: None,
            http: proctor::http_client::plain_builder().no_proxy().pool_max_idle_per_host(0).build().unwrap(),
        };
        server.start_again().await;
        server
    }
}

/// A `proctor serve` process with a database of its own. Dropping it removes all that it made.
pub struct Server {
    pub url: String,
    settings: Builder,
    database: Option<Database>,
    folder: TempDir,
    process: Option<Child>,
    installation: Option<String>,
    http: reqwest::Client,
}

impl Server {
    pub async fn start() -> Self {
        Self::builder().start().await
    }

    /// One that reuses containers, for a test of many trials whose subject is neither the sandbox nor a verifier.
    pub async fn reusing() -> Self {
        Self::builder().flags("--trials-per-container 100").start().await
    }

    pub fn builder() -> Builder {
        Builder::default()
    }

    pub fn admin(&self) -> Client {
        self.as_role("admin")
    }

    pub fn author(&self) -> Client {
        self.as_role("author")
    }

    pub fn reviewer(&self) -> Client {
        self.as_role("reviewer")
    }

    pub fn agent(&self) -> Client {
        self.as_role("agent")
    }

    pub fn as_role(&self, role: &str) -> Client {
        self.with_token(Some(fs::read_to_string(self.data_dir().join("tokens").join(role)).unwrap().trim()))
    }

    pub fn with_token(&self, token: Option<&str>) -> Client {
        Client::new(self.http.clone(), &self.url, token)
    }

    /// Makes a principal and a token for it.
    pub async fn principal(&self, name: &str, roles: &[&str]) -> Client {
        self.admin().post("/v1/principals", json!({"name": name, "roles": roles})).await.expect(201);
        let made = self.admin().post("/v1/tokens", json!({"principal": name})).await.expect(201);
        self.with_token(made["token"].as_str())
    }

    /// Seals a task as the author, and fails the test if it is refused.
    pub async fn seal(&self, task: &TaskFolder) -> Value {
        let seal = self.author().try_seal(task).await;
        assert_eq!(seal["state"], "sealed", "{seal:#}");
        seal
    }

    /// The OpenAPI document's own route and every route in it, such as `GET /v1/tasks/{id}`.
    pub async fn routes(&self) -> BTreeSet<String> {
        let document = self.with_token(None).get("/openapi.json").await.expect(200);
        let mut routes = BTreeSet::from(["GET /openapi.json".to_owned()]);
        for (path, methods) in document["paths"].as_object().unwrap() {
            routes
                .extend(methods.as_object().unwrap().keys().map(|method| format!("{} {path}", method.to_uppercase())));
        }
        routes
    }

    /// A program whose environment points at this server, with `proctor` on its path.
    pub fn command(&self, program: &str) -> tokio::process::Command {
        let others = env::var_os("PATH").unwrap_or_default();
        let path = Path::new(PROCTOR).parent().map(Path::to_owned).into_iter().chain(env::split_paths(&others));
        let mut command = self.bare_command(program);
        command.env("PATH", env::join_paths(path).unwrap()).env("PROCTOR_URL", &self.url).env("no_proxy", "127.0.0.1");
        command.into()
    }

    /// Runs the command line with a role's token.
    pub async fn cli(&self, role: &str, args: &[&str]) -> Output {
        let token = self.as_role(role).token.unwrap();
        self.command(PROCTOR).env("PROCTOR_TOKEN", token).args(args).output().await.unwrap()
    }

    #[allow(dead_code, reason = "the benchmarks use it")]
    pub fn pid(&self) -> Pid {
        Pid::from_child(self.process.as_ref().expect("the server is not running"))
    }

    /// The database that was made for this server.
    pub fn database(&self) -> &Database {
        self.database.as_ref().expect("the server has a private or a given database")
    }

    pub fn database_url(&self) -> String {
        let given = self.database.as_ref().map(|shared| &shared.url).or(self.settings.database_url.as_ref());
        given.cloned().unwrap_or_else(|| private_url(&self.data_dir()))
    }

    pub async fn sql(&self) -> PgConnection {
        let url = self.database.as_ref().map_or_else(|| self.database_url(), Database::nearest_url);
        // PgBouncer refuses that parameter.
        PgConnection::connect_with(&url.parse::<PgConnectOptions>().unwrap().extra_float_digits(None)).await.unwrap()
    }

    pub fn data_dir(&self) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join("data")
    }

    /// All that the server has logged, across restarts.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.folder.path().join("log")).unwrap_or_default()).into_owned()
    }

    /// The ids of this installation's containers, running or not. A private PostgreSQL is one of them.
    pub fn containers(&self) -> Vec<String> {
        [self.find_containers(&["--all", "--quiet"]).unwrap(), self.private_containers()].concat()
    }

    /// Waits until a trial's container is running. A seal's may still be there, so the label decides.
    pub async fn until_grading(&self) {
        eventually("a trial's container runs", async || {
            let trials = self.admin().list("/v1/trials").await;
            let labels = || self.find_containers(&["--format={{.Names}} {{.Labels}}"]).unwrap().concat();
            trials.iter().any(|trial| trial["state"] == "running" && labels().contains(trial["id"].as_str().unwrap()))
        })
        .await;
    }

    /// A container is removed after its verdict is given, so this may take a moment.
    pub async fn until_no_containers(&self) {
        eventually("the containers are gone", async || self.containers().is_empty()).await;
    }

    /// Sends SIGTERM and waits for the exit.
    pub async fn stop(&mut self) -> ExitStatus {
        let process = self.process.take().expect("the server is not running");
        tokio::task::spawn_blocking(|| end(process, Signal::TERM)).await.unwrap()
    }

    /// Sends SIGKILL, which leaves the server no time to clean up.
    pub fn kill(&mut self) {
        end(self.process.take().expect("the server is not running"), Signal::KILL);
    }

    /// Starts a stopped server on the same data and waits until it is ready. Its port changes: take new clients.
    pub async fn start_again(&mut self) {
        assert!(self.process.is_none(), "the server is running");
        let log = fs::File::options().create(true).append(true).open(self.folder.path().join("log")).unwrap();
        let mut serve = self.bare_command(PROCTOR);
        serve.args(["serve", "--listen", "127.0.0.1:0"]).args(&self.settings.flags);
        // A test that ends with work in hand does not wait for it.
        serve.env("PROCTOR_DRAIN_SECONDS", "0");
        // Tests count containers, and one that nobody claims is wasted work.
        serve.env("PROCTOR_POOL_SIZE", "0");
        serve.envs(self.database.iter().map(|database| ("DATABASE_URL", database.nearest_url())));
        let mut process = serve.envs(self.settings.env.clone()).stdout(Stdio::piped()).stderr(log).spawn().unwrap();
        let mut printed = BufReader::new(process.stdout.take().unwrap()).lines();
        self.process = Some(process);
        let first = tokio::task::spawn_blocking(move || printed.next()).await.unwrap();
        let first = first.expect("the server ended before it listened").unwrap();
        self.url = first.strip_prefix("Proctor is listening on ").expect(&first).to_owned();
        eventually("the server is ready", async || self.with_token(None).get("/readyz").await.status == 200).await;
        let installation = sqlx::query_scalar("SELECT id::text FROM installation");
        self.installation = Some(installation.fetch_one(&mut self.sql().await).await.unwrap());
    }

    fn private_containers(&self) -> Vec<String> {
        let may_have_one = self.settings.private_postgres || self.data_dir().join("database").exists();
        if may_have_one { private_containers(&self.data_dir()) } else { Vec::new() }
    }

    fn find_containers(&self, flags: &[&str]) -> Result<Vec<String>, String> {
        let Some(installation) = &self.installation else { return Ok(Vec::new()) };
        let label = format!("--filter=label=proctor.installation={installation}");
        docker(&[&["ps", &label], flags].concat())
    }

    /// Leaves out the settings of whoever runs the tests, so that no test reaches a real installation.
    fn bare_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PROCTOR_")) {
            command.env_remove(name);
        }
        command.env_remove("DATABASE_URL").env("PROCTOR_DATA_DIR", self.data_dir()).stdin(Stdio::null());
        command
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if let Some(process) = self.process.take() {
            end(process, Signal::TERM);
        }
        for id in [self.find_containers(&["--all", "--quiet"]).unwrap_or_default(), self.private_containers()].concat()
        {
            let _ = docker(&["rm", "--force", &id]);
        }
        if thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("The end of the server's log:\n{}", lines[lines.len().saturating_sub(30)..].join("\n"));
        }
    }
}

fn end(mut process: Child, signal: Signal) -> ExitStatus {
    let _ = kill_process(Pid::from_child(&process), signal);
    let started = Instant::now();
    while matches!(process.try_wait(), Ok(None)) && started.elapsed() < PATIENCE {
        thread::sleep(Duration::from_millis(10));
    }
    let _ = process.kill();
    process.wait().unwrap()
}
