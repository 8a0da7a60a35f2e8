//! The GitHub Actions job and the stop hook, run as their hosts run them.

use std::{collections::BTreeMap, fs, process::Stdio};

use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::{BREAK_TOTAL, REWORD_TOTAL, Repo, shop};
use crate::harness::{Server, run_examples};

const WORKFLOW: &str = include_str!("../../../examples/github/proctor.yml");

/// Runs the workflow's step in a clone, with each `${{ ... }}` taken from `context`. Gives its status and its summary.
async fn run_job(server: &Server, origin: &Repo, context: &BTreeMap<&str, String>) -> (Option<i32>, String) {
    let (variables, script) = WORKFLOW.split_once("env:\n").unwrap().1.split_once("run: |\n").unwrap();
    assert!(!script.contains("${{"), "an expression in a script is code");
    let variables = variables.lines().filter_map(|line| line.trim().strip_suffix(" }}")?.split_once(": ${{ "));
    let runner = tempfile::tempdir().unwrap();
    let (clone, summary) = (runner.path().join("clone"), runner.path().join("summary"));
    origin.git(&["clone", "--quiet", "--no-local", ".", clone.to_str().unwrap()]);
    let mut bash = server.command("bash");
    bash.args(["-e", "-c", script]).current_dir(&clone).env("GITHUB_STEP_SUMMARY", &summary);
    let output = bash.envs(variables.map(|(name, expression)| (name, &context[expression]))).output().await.unwrap();
    assert!(!clone.join("ran").exists() && !clone.join("spy.py").exists(), "the change reached the runner's disk");
    (output.status.code(), fs::read_to_string(summary).unwrap_or(String::from_utf8_lossy(&output.stderr).into()))
}

#[tokio::test]
async fn the_github_job_checks_a_pull_request_and_registers_it_at_the_merge() {
    let (server, repo) = (Server::reusing().await, shop());
    repo.enrol(&server, &[]).await;
    let token = server.as_role("ci").token.unwrap();
    let spy = ("spy.py", "", "import os\nraise SystemError('``` <b>' + str(dict(os.environ)))\n");
    let pull_request = |head: &str, merged: bool| {
        repo.git(&["update-ref", "refs/pull/7/head", head]);
        let fields = [
            ("vars.PROCTOR_URL", server.url.as_str()),
            ("secrets.PROCTOR_CI_TOKEN", &token),
            ("github.event.repository.name", "shop"),
            ("github.event.pull_request.number", "7"),
            ("github.event.pull_request.base.sha", &repo.git(&["rev-parse", "main"])),
            ("github.event.pull_request.head.sha", head),
            ("github.event.pull_request.user.login", "helper[bot]"),
            ("github.event.pull_request.merged", &merged.to_string()),
            ("github.event.pull_request.title", "--json $(touch ran)"),
            ("github.event.pull_request.html_url", "https://example.com/shop/pull/7"),
        ];
        BTreeMap::from(fields.map(|(expression, value)| (expression, value.to_owned())))
    };

    let head = repo.branch("Spy", &[spy, ("shop.py", "    result = 0", "    import spy")]);
    let (status, summary) = run_job(&server, &repo, &pull_request(&head, false)).await;
    assert_eq!(status, Some(1), "{summary}");
    assert!(summary.starts_with("## Proctor: fail (tests failed)\n\n````text\n"), "{summary}");
    assert!(summary.contains("SystemError: ``` <b>{") && !summary.contains(&token), "{summary}");
    assert!(server.reviewer().list("/v1/deliverables").await.is_empty());

    let (status, summary) = run_job(&server, &repo, &pull_request(&repo.branch("Reword", &[REWORD_TOTAL]), true)).await;
    assert!(status == Some(0) && summary.contains("1 of 1 run"), "{summary}");
    let row = sqlx::query_as("SELECT key, agent, title FROM deliverables");
    let row: (String, String, String) = row.fetch_one(&mut server.sql().await).await.unwrap();
    assert_eq!(json!(row), json!(["shop#7", "helper[bot]", "--json $(touch ran)"]));
}

#[tokio::test]
async fn the_stop_hook_keeps_an_agent_working_but_not_for_ever() {
    let (server, repo, scratch) = (Server::reusing().await, shop(), tempfile::tempdir().unwrap());
    repo.enrol(&server, &[]).await;
    let stop = async |role: &str, flags: &str, is_active: bool| -> (Option<i32>, Value) {
        let mut hook = server.command("proctor");
        hook.args(["hook", "stop"]).args(flags.split(' ')).env("TMPDIR", scratch.path());
        hook.env("PROCTOR_TOKEN", server.as_role(role).token.unwrap()).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = hook.stderr(Stdio::null()).spawn().unwrap();
        let event = json!({"session_id": "../s1", "turn_id": "t1", "transcript_path": null, "hook_event_name": "Stop",
            "cwd": repo.path().join("tests"), "stop_hook_active": is_active});
        process.stdin.take().unwrap().write_all(event.to_string().as_bytes()).await.ok();
        let output = process.wait_with_output().await.unwrap();
        (output.status.code(), serde_json::from_slice(&output.stdout).unwrap_or_default())
    };
    let flags = "--repo shop --max-blocks 2";
    assert_eq!(stop("agent", flags, false).await, (Some(0), json!({})));

    // The agent's own commit is no base, so the check reaches back past it.
    repo.commit("Break the total", &[BREAK_TOTAL]);
    for is_active in [false, true] {
        let (status, reply) = stop("agent", flags, is_active).await;
        assert_eq!((status, &reply["decision"]), (Some(0), &json!("block")), "{reply}");
        assert!(reply["reason"].as_str().unwrap().contains("tests/test_shop.py::test_total"), "{reply}");
    }
    for (role, flags, said) in
        [("agent", flags, "tests_failed"), ("agent", "--repo absent", "absent"), ("ci", flags, "agent role")]
    {
        let (status, reply) = stop(role, flags, true).await;
        assert_eq!((status, &reply["decision"]), (Some(0), &json!(null)), "{reply}");
        assert!(reply["systemMessage"].as_str().unwrap().contains(said), "{reply}");
    }
    assert_eq!(stop("agent", "--no-such-flag", false).await.0, Some(1));

    repo.edit(&[("shop.py", "price + 1", "price + 0")]);
    assert_eq!(stop("agent", flags, false).await, (Some(0), json!({})));
}

#[tokio::test]
async fn the_manuals_example_runs() {
    assert_eq!(run_examples(&Server::start().await, "docs/checks.md").await.len(), 2);
}
