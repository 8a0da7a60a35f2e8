//! A PostgreSQL of one test's own, on a small disk, which that test may crash and fill.

use proctor::{images::PrivatePostgres, sandbox::Docker};
use sqlx::{Connection, PgConnection};

use super::{docker, eventually};

/// The container outlives its server, since a tmpfs does not survive a restart. It ends when its input does.
const KEEP_RUNNING: &str = "echo $0 >/password; while :; do sh /start.sh; sleep 0.3; done & read -r _";

pub struct FragilePostgres {
    pub url: String,
    name: String,
    _container: tokio::process::Child,
}

impl FragilePostgres {
    pub async fn start() -> Self {
        let (name, password) =
            (format!("proctor-test-{}", uuid::Uuid::new_v4()), uuid::Uuid::new_v4().simple().to_string());
        let mut run = tokio::process::Command::new("docker");
        run.args(["run", "--rm", "--interactive", "--log-driver=none", "--tmpfs=/data:size=300m"]);
        run.args(["--publish=127.0.0.1::5432", "--entrypoint=sh", "--name", &name, &image().await]);
        run.args(["-c", KEEP_RUNNING, &password])
            .stdin(std::process::Stdio::piped())
            .stderr(std::process::Stdio::null());
        let _container = run.spawn().unwrap();
        eventually("PostgreSQL has a port", async || docker(&["port", &name, "5432"]).is_ok()).await;
        let address = docker(&["port", &name, "5432"]).unwrap().remove(0);
        let this =
            Self { url: format!("postgres://proctor:{password}@{address}/proctor?sslmode=disable"), name, _container };
        this.until_up().await;
        this
    }

    /// Stops the server with no checkpoint, so that it must recover.
    pub async fn crash(&self) {
        self.shell(
            "pid=$(head -1 /data/cluster/postmaster.pid); kill -QUIT $pid; while kill -0 $pid; do sleep 0.05; done",
        );
        self.until_up().await;
    }

    pub fn fill_disk(&self) {
        self.shell("! cat /dev/zero >>/data/filler");
    }

    pub async fn free_disk(&self) {
        self.shell("rm /data/filler");
        self.until_up().await;
    }

    async fn until_up(&self) {
        eventually("PostgreSQL answers", async || PgConnection::connect(&self.url).await.is_ok()).await;
    }

    pub fn shell(&self, line: &str) -> Vec<String> {
        docker(&["exec", &self.name, "sh", "-c", line]).unwrap()
    }
}

pub(super) async fn image() -> String {
    let built = || docker(&["images", "--quiet", "proctor-postgres"]).unwrap().into_iter().next();
    if built().is_none() {
        let (folder, engine) = (tempfile::tempdir().unwrap(), Docker::connect("tests").await.unwrap());
        PrivatePostgres::start(&engine, folder.path(), &|_| ()).await.unwrap().stop().await;
    }
    built().unwrap()
}

impl Drop for FragilePostgres {
    fn drop(&mut self) {
        let _ = docker(&["rm", "--force", &self.name]);
    }
}
