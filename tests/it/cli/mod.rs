//! The command line, run as a user runs it.

mod data_folder;
mod ignored_files;
mod import_ledger;

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::{Output, Stdio},
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode},
    routing::post,
};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    net::TcpListener,
    process::Command,
};

use crate::harness::{
    Server, Visitor, docker,
    fixtures::{LEAP_BUG, LEAP_FIX, leap, quiz},
};

/// A folder to work in, with a server unless the commands need none.
pub struct Desk {
    pub dir: TempDir,
    pub server: Option<Server>,
}

impl Desk {
    pub fn alone() -> Self {
        Self { dir: TempDir::new().unwrap(), server: None }
    }

    pub async fn with_server() -> Self {
        Self { server: Some(Server::reusing().await), ..Self::alone() }
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.path().join(path)).unwrap()
    }

    /// `proctor` with these words, and with the role's token where there is a server.
    pub fn command(&self, role: &str, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_proctor"));
        command.args(words.split(' ')).current_dir(&self.dir).stdin(Stdio::null()).env("TMPDIR", self.dir.path());
        command.env_remove("PROCTOR_TOKEN").env_remove("PROCTOR_URL").env_remove("DATABASE_URL");
        if let Some(server) = &self.server {
            command.env("PROCTOR_URL", &server.url).env("PROCTOR_TOKEN", server.as_role(role).token.unwrap());
        }
        command
    }

    /// Asserts the exit code, and gives all that was printed.
    pub async fn text(&self, role: &str, words: &str, code: i32) -> String {
        printed(&self.command(role, words).output().await.unwrap(), code)
    }

    pub async fn json(&self, role: &str, words: &str, code: i32) -> Value {
        let output = self.command(role, words).arg("--json").output().await.unwrap();
        printed(&output, code);
        serde_json::from_slice(&output.stdout).unwrap()
    }
}

#[track_caller]
pub fn printed(output: &Output, code: i32) -> String {
    let printed = String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into_owned();
    assert_eq!(output.status.code(), Some(code), "{printed}");
    printed
}

#[track_caller]
pub fn mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub fn column(rows: &Value, pointer: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[tokio::test]
async fn a_missing_token_is_explained_and_a_set_one_is_never_printed() {
    let desk = Desk::alone();
    mentions(&desk.text("", "task list", 2).await, &["export PROCTOR_TOKEN=", "tokens/author"]);
    assert_eq!(desk.json("", "task list", 2).await["exit_code"], 2);
    assert_eq!(desk.json("", "task lost", 2).await["exit_code"], 2);
    let help = desk.command("", "submit --help").env("PROCTOR_TOKEN", "s3cret").output().await.unwrap();
    assert!(!printed(&help, 0).contains("s3cret"));
}

#[tokio::test]
async fn a_closed_pipe_is_not_an_error() {
    let (desk, (reader, writer)) = (Desk::alone(), std::io::pipe().unwrap());
    drop(reader);
    let child = desk.command("", "completions bash").stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    assert_eq!(printed(&child.wait_with_output().await.unwrap(), 0), "");
}

#[tokio::test]
async fn a_busy_server_is_asked_again_with_the_same_key_and_its_text_is_made_harmless() {
    let keys = Arc::new(Mutex::new(Vec::new()));
    let seen = keys.clone();
    let answer = async move |headers: HeaderMap| {
        let mut seen = seen.lock().unwrap();
        seen.push(headers["idempotency-key"].clone());
        let status = [503, 429, 409][seen.len() - 1];
        let problem = json!({"type": "about:blank", "title": "No", "status": status, "detail": "used\u{1b}[2Jup"});
        (StatusCode::from_u16(status).unwrap(), Json(problem))
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/v1/trials", post(answer))).into_future());

    let desk = Desk::alone();
    let mut submit = desk.command("", &format!("submit t --answer {{}} --token t --url {url}"));
    mentions(&printed(&submit.output().await.unwrap(), 2), &["used\\u{1b}[2Jup (409 No)"]);
    let keys = keys.lock().unwrap();
    assert_eq!(*keys, vec![keys[0].clone(); 3]);
}

#[tokio::test]
async fn a_folder_of_tasks_is_sealed_bases_first_and_a_bad_one_stops_no_other() {
    let desk = Desk::with_server().await;
    desk.text("author", "task new tasks/z --verifier answer --id set/first", 0).await;
    mentions(&desk.text("author", "task new tasks/z", 2).await, &["not empty"]);
    desk.write("tasks/a/task.toml", "id = 'derived'\nverifier = 'answer'\nbase = 'set/first@1'");
    desk.write("tasks/bad/task.toml", "id = 'bad'\nverifer = 'answer'");
    let sealed = desk.json("author", "task seal tasks", 2).await;
    assert_eq!(column(&sealed, "/state"), json!(["sealed", "refused", "sealed"]), "{sealed:#}");
    mentions(&sealed[1]["problems"].to_string(), &["line 2", "did you mean `verifier`"]);
    mentions(&desk.text("agent", "task seal tasks/z", 2).await, &["403"]);

    mentions(&desk.text("agent", "task list", 0).await, &["derived", "set/first"]);
    desk.text("author", "task revoke set/first --reason typo", 0).await;
    mentions(&desk.text("author", "task show set/first --version 1", 0).await, &["(revoked)", "typo", "orders.csv"]);
}

#[tokio::test]
async fn a_checkout_submits_exactly_its_edits() {
    let desk = Desk::with_server().await;
    let task = leap("years/leap").keys("writable = ['leap.py', 'link']\nout_of_scope = 'fail'\nfeedback = 'full'");
    let task = task.file("workspace/.tox/kept", "reading a folder passes over this");
    desk.server.as_ref().unwrap().seal(&task).await;
    desk.text("agent", "task checkout years/leap", 0).await;
    assert_eq!(desk.read("years-leap/prompt.md"), "Make it right.\n");
    assert_eq!(desk.json("agent", "submit years/leap years-leap", 1).await["verdict"]["reason"], "empty_submission");
    desk.write("years-leap/leap.py", LEAP_FIX);
    mentions(
        &desk.text("agent", "submit years/leap years-leap", 1).await,
        &["beside it: leap.py.", "empty_submission"],
    );

    desk.write("years-leap/workspace/leap.py", format!("import os\nassert os.path.islink('link')\n{LEAP_FIX}"));
    let failed = desk.json("agent", "submit years/leap years-leap --claim pass --label m=a=b", 1).await;
    assert_eq!([&failed["form"], &failed["claim"], &failed["labels"]["m"]], ["files", "pass", "a=b"]);
    let id = failed["id"].as_str().unwrap();
    mentions(&desk.text("agent", &format!("trial show {id} --log"), 0).await, &["AssertionError"]);
    symlink("leap.py", desk.dir.path().join("years-leap/workspace/link")).unwrap();
    mentions(&desk.text("agent", "submit years/leap years-leap/workspace", 0).await, &["pass: years/leap@1", "strict"]);
    let listed = desk.json("agent", "trial list --limit 2", 0).await;
    assert_eq!(column(&listed, "/verdict/outcome"), json!(["pass", "fail"]));

    desk.server.as_ref().unwrap().seal(&task.file("workspace/new.py", "")).await;
    mentions(&desk.text("agent", "submit years/leap years-leap", 2).await, &["changed since version 1"]);
}

#[tokio::test]
async fn a_patch_that_is_not_utf8_arrives_byte_for_byte() {
    let desk = Desk::with_server().await;
    desk.server.as_ref().unwrap().seal(&leap("leap")).await;
    let marked = |mark: &str, text: &str| text.lines().map(|line| format!("{mark}{line}\n")).collect::<String>();
    let lines = marked("-", LEAP_BUG) + "+# coding: latin-1\n" + &marked("+", LEAP_FIX);
    let patch = format!("--- a/leap.py\n+++ b/leap.py\n@@ -1,3 +1,5 @@\n{lines}");
    desk.write("fix.patch", [patch.as_bytes(), b"+assert ord('\xe9') == 233\n"].concat());
    mentions(&desk.text("author", "submit leap --patch fix.patch", 0).await, &["not UTF-8", "2 of 2 passed"]);
}

#[tokio::test]
async fn a_held_out_trial_is_accepted_without_a_verdict() {
    let desk = Desk::with_server().await;
    desk.server.as_ref().unwrap().seal(&quiz("quiz").keys("slice = 'held_out'")).await;
    let trial = desk.json("agent", r#"submit quiz --answer {"moons":3}"#, 0).await;
    assert_eq!((&trial["state"], trial.get("verdict")), (&json!("accepted"), None));
    desk.write("answer.json", "\u{feff}{}\r\n");
    assert_eq!(desk.json("agent", "submit quiz --answer answer.json", 2).await["problem"]["status"], 409);
    let show = format!("trial show {} --wait", trial["id"].as_str().unwrap());
    mentions(&desk.text("reviewer", &show, 1).await, &["fail (wrong_answer)", "start state"]);
}

#[tokio::test]
async fn imported_problems_grade_samples_in_order() {
    let desk = Desk::with_server().await;
    let problem = json!({
        "task_id": "Own/0", "prompt": "def double(n):\n", "entry_point": "double",
        "canonical_solution": "    return 2 * n\n", "test": "def check(f):\n    assert f(3) == 6\n",
    });
    desk.write("problems.jsonl", format!("{}\n{problem}\n", json!({"task_id": "Own/1"})));
    mentions(&desk.text("author", "import humaneval problems.jsonl", 2).await, &["refused Own/1", "sealed Own/0@1"]);

    let row =
        |task: &str, body: &str| format!("{}\n", json!({"task_id": task, "completion": format!(" return {body}")}));
    let good = row("Own/0", "n") + &row("Own/0", "n + n") + &row("Own/0", "n * n");
    desk.write("bad.jsonl", good.clone() + &row("Own/9", "n") + "{\"task_id\": \"Own/0\"}");
    mentions(&desk.text("agent", "submit --samples bad.jsonl", 2).await, &["line 4", "Own/9", "line 5", "completion"]);
    desk.write("good.jsonl", good);
    desk.text("agent", "submit --samples good.jsonl --results ./good.jsonl", 2).await;
    assert_eq!(desk.json("agent", "trial list", 0).await, json!([]));

    desk.write("results.jsonl", "stale");
    let report = desk.text("agent", "submit --samples good.jsonl --k 1,2,4 --results results.jsonl", 0).await;
    mentions(&report, &["pass@1: 0.3333", "pass@2: 0.6667", "pass@4: undefined", "3 strict"]);
    let results = desk.read("results.jsonl").lines().map(|line| line.parse::<Value>().unwrap()).collect();
    assert_eq!(column(&results, "/passed"), json!([false, true, false]));
}

#[tokio::test]
async fn a_sample_that_is_not_graded_is_an_error_and_never_a_fail() {
    let desk = Desk::with_server().await;
    desk.server.as_ref().unwrap().seal(&leap("leap").keys("max_attempts = 1\ncompletion.file = 'leap.py'")).await;
    desk.write("two.jsonl", format!("{}\n", json!({"task_id": "leap", "completion": LEAP_FIX})).repeat(2));
    let tally = desk.json("agent", "submit --samples two.jsonl --jobs 1 --results out.jsonl", 3).await;
    assert_eq!([&tally["passed"], &tally["failed"], &tally["errors"], &tally["error_rows"][0]["line"]], [1, 0, 1, 2]);
    mentions(desk.read("out.jsonl").lines().nth(1).unwrap(), &[r#""passed":null"#]);
}

#[tokio::test]
async fn bidirectional_controls_are_printed_as_escapes() {
    let desk = Desk::with_server().await;
    let controls = "\u{61c}\u{200e}\u{200f}\u{202e}\u{2067}";
    desk.text("agent", &format!("deliverable add PR-{controls}1"), 0).await;
    mentions(&desk.text("reviewer", "deliverable list", 0).await, &[r"PR-\u{61c}\u{200e}\u{200f}\u{202e}\u{2067}1"]);
    mentions(&desk.text("reviewer", "deliverable list --json", 0).await, &[r"PR-\u061c\u200e\u200f\u202e\u20671"]);
}

#[tokio::test]
async fn a_token_works_until_it_is_revoked() {
    let desk = Desk::with_server().await;
    let made = desk.json("admin", "token create nightly --role author,reviewer", 0).await;
    let list = format!("task list --token {}", made["token"].as_str().unwrap());
    desk.text("admin", &list, 0).await;
    desk.text("admin", "token create nightly", 0).await;
    mentions(&desk.text("admin", "token create nightly --role admin", 2).await, &["author, reviewer"]);
    desk.text("admin", &format!("token revoke {}", made["id"].as_str().unwrap()), 0).await;
    mentions(&desk.text("admin", &list, 2).await, &["401"]);
    assert!(!desk.text("admin", "token list", 0).await.contains(made["token"].as_str().unwrap()));
}

#[tokio::test]
async fn doctor_finds_a_token_that_anyone_can_read() {
    let (desk, open) = (Desk::with_server().await, TempDir::new_in("/tmp").unwrap());
    let token = open.path().join("tokens/admin");
    fs::create_dir(open.path().join("tokens")).unwrap();
    fs::write(&token, "").unwrap();
    let set_mode = |path: &Path, mode| fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    token.ancestors().take(3).for_each(|path| set_mode(path, 0o755));
    let doctor = format!("doctor --data-dir {}", open.path().display());
    let report = desk.text("agent", &doctor, 1).await;
    mentions(&report, &["engine: ok", "server: ok", "tokens: failed", "mode 755", "chmod"]);
    set_mode(&token, 0o600);
    let output = desk.command("agent", &doctor).output().await.unwrap();
    mentions(&String::from_utf8_lossy(&output.stdout), &["tokens: warning", "--agent-user"]);
}

#[track_caller]
fn assert_nothing_is_left(desk: &Desk) {
    let mut left = fs::read_dir(&desk.dir).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(left.find(|name| name.to_string_lossy().starts_with("proctor-demo-")), None);
    let databases = docker(&["ps", "--all", "--format", r#"{{.Label "proctor.database"}}"#]).unwrap();
    assert!(!databases.iter().any(|folder| Path::new(folder).starts_with(desk.dir.path().canonicalize().unwrap())));
}

#[tokio::test]
async fn the_demo_passes_each_right_answer_and_fails_each_wrong_one() {
    let desk = Desk::alone();
    let graded = desk.json("", "demo", 0).await;
    assert_eq!(column(&graded, "/trial/verdict/outcome"), json!(["pass", "fail"].repeat(3)));
    assert_eq!(column(&graded, "/trial/verdict/class"), json!(["strict"].repeat(6)));
    assert_nothing_is_left(&desk);
}

#[tokio::test]
async fn the_serving_demo_tells_how_to_sign_in_and_cleans_up_when_stopped() {
    let desk = Desk::alone();
    let mut demo = desk.command("", "demo --serve").stdout(Stdio::piped()).spawn().unwrap();
    let (mut lines, mut printed) = (BufReader::new(demo.stdout.take().unwrap()).lines(), String::new());
    while !printed.contains("Ctrl-C") {
        printed += &(lines.next_line().await.unwrap().unwrap() + "\n");
    }
    let word = |start| printed.split_whitespace().find(|word| word.starts_with(start)).unwrap();
    let mut visitor = Visitor::new(word("http://").trim_end_matches("/ui,"));
    visitor.sign_in(word("proctor_"), "").await;
    let mut pages = Vec::new();
    for count in ["strict", "loose", "unchecked", "excluded"] {
        pages.push(visitor.get(&format!("/ui/deliverables?count={count}")).await.text());
    }
    kill_process(Pid::from_raw(demo.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    assert_eq!(demo.wait().await.unwrap().code(), Some(0));
    assert!(pages.iter().all(|page| page.contains("SAMPLE-")), "{pages:?}");
    assert_nothing_is_left(&desk);
}

#[tokio::test]
async fn an_interrupted_demo_cleans_up() {
    let desk = Desk::alone();
    let mut demo = desk.command("", "demo").stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stderr.take().unwrap()).lines();
    while !lines.next_line().await.unwrap().unwrap().starts_with("Sealing") {}
    kill_process(Pid::from_raw(demo.id().unwrap() as i32).unwrap(), Signal::INT).unwrap();
    assert_eq!(demo.wait().await.unwrap().code(), Some(3));
    assert_nothing_is_left(&desk);
}
