//! While one agent does its worst in each of several ways, the server's memory and another agent's small trial.

use std::time::Duration;

use bytes::Bytes;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::{Value, json};
use sqlx::Executor;
use tokio::{task::JoinSet, time::sleep};

use crate::{
    harness::{Client, Raw, Server, Visitor, eventually, files, fixtures::*, outcome},
    memory::{peak_mb, reset_peak},
    timing::{Times, milliseconds, report, scaled},
};

const MIB: usize = 1 << 20;
const TRIALS: usize = 7;
const AT_ONCE: usize = 24;
/// Far more than fit in one measurement.
const MAX_ROUNDS: usize = 10_000;

struct Scene {
    server: Server,
    other: Client,
    quiet_ms: f64,
}

/// The median time of a small trial, and how many of those, of their signed verdicts and of probes were refused.
async fn small_trials(other: &Client) -> (f64, usize) {
    let (mut times, mut refused) = (Vec::new(), 0);
    for _ in 0..TRIALS {
        let mut trial = Value::Null;
        times.push(milliseconds(async { trial = other.try_submit("leap", &leap_right()).await.json }).await);
        let Some(id) = trial["id"].as_str() else {
            refused += 1;
            continue;
        };
        assert_eq!(outcome(&trial), "strict pass");
        for path in [&format!("/v1/trials/{id}/attestation"), "/readyz"] {
            refused += usize::from(other.get(path).await.status != 200);
        }
    }
    (Times::of(times).median(), refused)
}

/// Keeps `count` requests going until the result is dropped. Each must get one of the statuses.
fn flood<F: Future<Output = u16> + Send>(
    count: usize,
    statuses: &'static [u16],
    request: impl Fn() -> F + Clone + Send + 'static,
) -> JoinSet<()> {
    let mut requests = JoinSet::new();
    for _ in 0..count {
        let request = request.clone();
        requests.spawn(async move {
            for _ in 0..MAX_ROUNDS {
                let status = request().await;
                assert!(statuses.contains(&status), "the flood got {status}");
            }
        });
    }
    requests
}

fn objects(count: usize) -> String {
    format!("[{}]", vec![r#"{"":0}"#; count].join(","))
}

/// Text that compresses no better than an archive in base64 does.
fn noise(bytes: usize) -> String {
    let mut random = vec![0; bytes * 3 / 4];
    rand::fill(&mut random[..]);
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, random)
}

impl Scene {
    fn posting(&self, count: usize, statuses: &'static [u16], path: &'static str, body: String) -> JoinSet<()> {
        let (agent, body) = (self.server.agent(), Bytes::from(body));
        flood(count, statuses, move || {
            let (agent, body) = (agent.clone(), body.clone());
            async move { agent.upload(path, "application/json", body).await.status }
        })
    }

    fn getting(&self, count: usize, path: &'static str) -> JoinSet<()> {
        let agent = self.server.agent();
        flood(count, &[200], move || {
            let agent = agent.clone();
            async move { agent.get(path).await.status }
        })
    }

    /// Sends the agent's request on each of many sockets, and reads no reply.
    async fn unread(&self, count: usize, request: &str) -> Vec<Raw> {
        let (agent, mut sockets) = (self.server.agent(), Vec::new());
        for _ in 0..count {
            sockets.push(Raw::request(&self.server, &agent, request, "Accept: */*").await);
        }
        sockets
    }

    async fn measure(&self, what: &str, mut load: JoinSet<()>) {
        sleep(Duration::from_secs(1)).await;
        let (median, refused) = small_trials(&self.other).await;
        load.abort_all();
        while let Some(ended) = load.join_next().await {
            assert!(!ended.is_err_and(|error| error.is_panic()), "{what}");
        }
        // What was accepted is still to be graded, which counts towards the peak.
        let mut sql = self.server.sql().await;
        let due = "SELECT FROM jobs WHERE available_at <= now()";
        eventually("the queue is empty", async || sql.fetch_optional(due).await.unwrap().is_none()).await;
        let (peak, ratio) = (peak_mb(&self.server), median / self.quiet_ms);
        report(&format!("{what}: peak memory"), peak, "MB", Some(("under 300 MB", peak < 300.0)));
        report(&format!("{what}: another's trial"), ratio, "× quiet", Some(("at most 3", ratio <= 3.0)));
        report(&format!("{what}: others refused"), refused as f64, "times", Some(("none", refused == 0)));
        reset_peak(&self.server);
    }

    async fn large_json(&self) {
        let bomb = objects(scaled(20 * MIB) / 7);
        for (what, fields) in
            [("answers", format!(r#""answer":{bomb}"#)), ("records", format!(r#""answer":0,"record":{{"a":{bomb}}}"#))]
        {
            let body = format!(r#"{{"task":"quiz",{fields}}}"#);
            self.measure(&format!("20 MiB {what} of tiny objects"), self.posting(4, &[413, 422], "/v1/trials", body))
                .await;
        }
        let body = format!(r#"{{"task":"quiz","answer":{{"a":{}}}}}"#, objects(24_990));
        self.measure("the costliest answers allowed", self.posting(AT_ONCE, &[200], "/v1/trials?wait=600", body)).await;
    }

    async fn transfers(&self) {
        // An edit that is ignored starts no container. Waiting for a running one takes as long as its tests do.
        let body = files(&[("conftest.py", &noise(scaled(15 * MIB)))]).to("leap").to_string();
        self.measure("24 uploads of 15 MiB", self.posting(AT_ONCE, &[200], "/v1/trials?wait=600", body)).await;
        self.measure("24 downloads of 45 MB", self.getting(AT_ONCE, "/v1/tasks/large/workspace")).await;
    }

    /// The rows are stored as a release with no limits would have.
    async fn stored_json(&self) {
        let id = self.server.agent().submit("quiz", &quiz_right()).await["id"].as_str().unwrap().to_owned();
        let (deep, heavy) = (format!("{}{}", "[".repeat(123), "]".repeat(123)), objects(37_000));
        let store = format!(
            r#"SELECT append_facts('annotations', 1, array_agg(format('{{"id":"%s","trial":"{id}","author":"agent","fields":{{"a":{heavy}}}}}',
                   gen_random_uuid()))) FROM generate_series(1, 20);
               SET session_replication_role = replica; UPDATE trials SET record = '{{"a":{deep}}}' WHERE id = '{id}'"#
        );
        self.server.sql().await.execute(sqlx::AssertSqlSafe(store)).await.unwrap();
        self.measure("lists with 20 annotations of 259 kB", self.getting(AT_ONCE, "/v1/trials?task=quiz")).await;

        let bulky = quiz_right().with("record", json!({"trace": noise(250_000)}));
        for _ in 0..40 {
            self.server.agent().submit("quiz", &bulky).await;
        }
        let _sockets = self.unread(scaled(200), "GET /v1/trials").await;
        self.measure("200 large pages left unread", JoinSet::new()).await;
    }

    async fn sockets(&self) {
        let mut silent = Vec::new();
        for _ in 0..scaled(4200) {
            silent.push(Raw::connect(&self.server).await);
        }
        self.measure("4,200 silent sockets", JoinSet::new()).await;
        drop(silent);

        let mut sql = self.server.sql().await;
        sql.execute("ALTER TABLE jobs ALTER available_at SET DEFAULT now() + interval '1 day'").await.unwrap();
        let id = self.server.agent().enqueue("quiz", &quiz_right()).await;
        sql.execute("ALTER TABLE jobs ALTER available_at SET DEFAULT now()").await.unwrap();
        let waits = self.unread(scaled(4200), &format!("GET /v1/trials/{id}?wait=600")).await;
        self.measure("4,200 waits", JoinSet::new()).await;
        drop(waits);

        let visitor = Visitor::signed_in(&self.server.url, &self.server.reviewer()).await;
        let pages = flood(AT_ONCE, &[200, 429], move || {
            let mut visitor = visitor.clone();
            async move { visitor.get("/ui/trials").await.status }
        });
        self.measure("a flood of /ui/trials", pages).await;
    }
}

pub async fn run() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let mut server =
        Server::builder().flags(&format!("--pool-size 2 --max-connections {}", scaled(4096))).start().await;
    server.seal(&leap("leap")).await;
    server.seal(&quiz("quiz")).await;
    let large = (0..45).fold(quiz("large"), |task, n| task.file(&format!("workspace/{n}"), noise(scaled(1_000_000))));
    server.seal(&large).await;
    // Sealing is an author's work, and its memory is not what is measured here.
    server.stop().await;
    server.start_again().await;
    let other = server.principal("other", &["agent"]).await;
    small_trials(&other).await;
    let quiet_ms = small_trials(&other).await.0;
    report("a small trial on a quiet server", quiet_ms, "ms", None);

    let scene = Scene { server, other, quiet_ms };
    scene.large_json().await;
    scene.transfers().await;
    scene.stored_json().await;
    scene.sockets().await;
}
