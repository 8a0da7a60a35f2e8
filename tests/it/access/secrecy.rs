//! What an agent can learn, at each feedback level.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::{Value, json};

use crate::harness::{Client, Server, Submission, fixtures::*, outcome, patch, untar};

const IN_LABELS: &str = "mark-in-labels";
const TEST_NAME: &str = "test_centuries";

fn leap_printing_its_tests() -> Submission {
    leap_source(
        "def is_leap(_):\n    tests = open('test_leap.py').read()\n    print(tests)\n    raise KeyError(tests)\n",
    )
}

/// All that a client gets from every route that reads a task or its trials, and from some that refuse.
async fn all_seen_by(client: &Client, task: &str, trials: &[&Value]) -> String {
    let mut paths = vec!["/v1/tasks".to_owned(), "/v1/reads".to_owned(), format!("/v1/trials?task={task}")];
    paths.extend(["", "?version=1", "?version=9", "/hidden"].map(|tail| format!("/v1/tasks/{task}{tail}")));
    for trial in trials {
        paths.extend(["", "?wait=1", "/log"].map(|tail| format!("/v1/trials/{}{tail}", trial["id"].as_str().unwrap())));
    }
    let mut seen = format!("{:?}", untar(&client.get(&format!("/v1/tasks/{task}/workspace")).await.body));
    for path in paths {
        let reply = client.get(&path).await;
        seen += &format!("\n{path}: {:?} {}", reply.headers, reply.text());
    }
    seen
}

#[track_caller]
fn assert_holds_only(seen: &str, allowed: &[&str]) {
    let markers = [TEST_NAME, IN_HIDDEN_TESTS, IN_REFERENCE, IN_KEY, IN_LABELS];
    let found: Vec<_> = markers.into_iter().filter(|marker| seen.contains(marker)).collect();
    assert_eq!(found, allowed, "in {seen}");
}

#[tokio::test]
async fn each_feedback_level_shows_what_it_promises_and_no_more() {
    let server = Server::builder().env("PROCTOR_LOG", "info,proctor=trace").start().await;
    let agent = server.agent();
    let probe = patch("--- a/test_leap.py\n+++ b/test_leap.py\n@@ -3 +3 @@\n-guess\n+pass\n");
    for (level, allowed) in [("verdict", &[][..]), ("tests", &[TEST_NAME]), ("full", &[TEST_NAME, IN_HIDDEN_TESTS])] {
        server.seal(&leap(level).keys(&format!("feedback = '{level}'\nlabels.family = '{IN_LABELS}'"))).await;
        let (first, second) =
            (agent.submit(level, &leap_printing_its_tests()).await, agent.submit(level, &probe).await);
        assert_eq!(outcome(&first), "strict fail tests_failed");

        let seen = format!("{first} {second} {}", all_seen_by(&agent, level, &[&first, &second]).await);
        assert_holds_only(&seen, allowed);
        assert_eq!(
            json!([first["after_full_feedback"], second["after_full_feedback"]]),
            json!([false, level == "full"])
        );
        assert_holds_only(
            &all_seen_by(&server.author(), level, &[&first]).await,
            &[TEST_NAME, IN_HIDDEN_TESTS, IN_LABELS],
        );
    }
    assert_holds_only(&server.log(), &[]);
}

#[tokio::test]
async fn no_feedback_level_gives_away_an_answer_key() {
    let server = Server::builder().env("PROCTOR_LOG", "info,proctor=trace").start().await;
    let agent = server.agent();
    for level in ["verdict", "counts", "tests", "full"] {
        server.seal(&quiz(level).keys(&format!("feedback = '{level}'"))).await;
        let trial = agent.submit(level, &quiz_wrong()).await;
        let refusal = agent.try_submit(level, &leap_right()).await.expect(422);
        assert_holds_only(&format!("{trial} {refusal} {}", all_seen_by(&agent, level, &[&trial]).await), &[]);
    }
    assert_holds_only(&server.log(), &[]);
}

/// A trial's verdict from each route that gives one.
async fn verdicts_of(client: &Client, trial: &Value) -> Vec<Value> {
    let id = trial["id"].as_str().unwrap();
    let envelope = client.get(&format!("/v1/trials/{id}/attestation")).await.expect(200);
    let views = [
        client.finished(id).await,
        client.list("/v1/trials").await.remove(0),
        client.post("/v1/trials/wait", json!({"ids": [id]})).await.expect(200)["items"][0]["trial"].take(),
        serde_json::from_slice(&STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap()).unwrap(),
    ];
    views.map(|mut view| view["verdict"].take()).into()
}

#[tokio::test]
async fn an_agent_learns_how_many_tests_passed_only_if_the_task_says_so() {
    let server = Server::start().await;
    server.seal(&quiz("default")).await;
    server.seal(&quiz("counts").keys("feedback = 'counts'")).await;
    let counts = |verdict: &Value| json!([verdict["passed"], verdict["required"], verdict["counts_withheld"]]);
    for (task, submission, told, real) in [
        ("default", quiz_wrong(), json!([0, 1, true]), json!([2, 3, null])),
        ("default", quiz_right(), json!([1, 1, true]), json!([3, 3, null])),
        ("counts", quiz_wrong(), json!([2, 3, null]), json!([2, 3, null])),
    ] {
        let batch = server.agent().post("/v1/trials/batch?wait=300", json!([submission.to(task)])).await.expect(200);
        let trial = server.agent().submit(task, &submission).await;
        let mut verdicts = verdicts_of(&server.agent(), &trial).await;
        verdicts.extend([trial["verdict"].clone(), batch["items"][0]["trial"]["verdict"].clone()]);
        for verdict in verdicts {
            assert_eq!((counts(&verdict), verdict.get("tests")), (told.clone(), None), "{task}");
        }
        for verdict in verdicts_of(&server.reviewer(), &trial).await {
            assert_eq!(counts(&verdict), real, "{task}");
        }
    }
}

#[tokio::test]
async fn the_hashes_of_a_key_and_an_answer_cannot_be_made_elsewhere() {
    let provenance = async || {
        let server = Server::start().await;
        server.seal(&quiz("quiz")).await;
        server.agent().submit("quiz", &quiz_right()).await["verdict"]["provenance"].take()
    };
    let (here, there) = tokio::join!(provenance(), provenance());
    for hash in ["verifier_hash", "submission_hash"] {
        assert_ne!(here[hash], there[hash]);
    }
}

#[tokio::test]
async fn on_a_held_out_task_a_pass_and_a_failure_look_the_same() {
    let server = Server::builder().env("PROCTOR_LOG", "info,proctor=trace").start().await;
    server.seal(&quiz("held").keys("slice = 'held_out'\nfeedback = 'full'")).await;
    let other = server.principal("other", &["agent"]).await;
    let tries = [(server.agent(), quiz_right(), "strict pass"), (other, quiz_wrong(), "strict fail wrong_answer")];
    for (agent, submission, graded) in tries {
        let accepted = agent.try_submit("held", &submission).await.expect(202);
        let id = accepted["id"].as_str().unwrap();
        assert_eq!(outcome(&server.reviewer().finished(id).await), graded);

        assert_eq!((&accepted["state"], accepted.get("verdict")), (&json!("accepted"), None));
        assert_eq!(agent.finished(id).await, accepted);
        assert_eq!(agent.list("/v1/trials").await, std::slice::from_ref(&accepted));
        for filter in ["pass", "fail", "error"] {
            assert!(agent.list(&format!("/v1/trials?outcome={filter}")).await.is_empty(), "{filter}");
        }
        agent.get(&format!("/v1/trials/{id}/log")).await.expect(403);
        agent.try_submit("held", &submission).await.expect_problem(409, "attempt");
    }
    assert!(!server.log().contains("wrong_answer"), "{}", server.log());
}

#[tokio::test]
async fn another_agents_trial_looks_like_none_at_all() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("feedback = 'full'")).await;
    let id = server.agent().enqueue("quiz", &quiz_right()).await;
    let (rival, unused) = (server.principal("rival", &["agent"]).await, uuid::Uuid::new_v4().to_string());
    let rival = rival.header("x-request-id", "the-same");

    for tail in ["", "?wait=5", "/log"] {
        let real = rival.get(&format!("/v1/trials/{id}{tail}")).await.expect(404).to_string();
        let unreal = rival.get(&format!("/v1/trials/{unused}{tail}")).await.expect(404).to_string();
        assert_eq!(real.replace(&id, &unused), unreal);
    }
    for query in ["", "?principal=agent", "?task=quiz"] {
        assert!(!rival.get(&format!("/v1/trials{query}")).await.text().contains(&id), "{query}");
    }
    assert_eq!(rival.submit("quiz", &quiz_wrong()).await["attempt"], 1);
}

#[tokio::test]
async fn each_read_of_hidden_material_is_logged() {
    let server = Server::start().await;
    server.seal(&quiz("open")).await;
    server.seal(&quiz("held").keys("slice = 'held_out'")).await;
    let open = server.agent().submit("open", &quiz_wrong()).await["id"].as_str().unwrap().to_owned();
    let held = server.agent().enqueue("held", &quiz_wrong()).await;
    server.admin().finished(&held).await;

    let reads = [
        ("/v1/tasks/open".to_owned(), "open", "task"),
        (format!("/v1/trials/{open}"), "open", "tests"),
        (format!("/v1/trials/{open}/log"), "open", "log"),
        ("/v1/trials?task=held".to_owned(), "held", "verdict"),
    ];
    for (path, task, what) in reads {
        server.principal(what, &["author"]).await.get(&path).await.expect(200);
        let logged = server.reviewer().list("/v1/reads").await;
        let by_reader = logged.iter().filter(|read| read["principal"] == what);
        assert_eq!(
            by_reader.map(|read| json!([read["task"], read["what"]])).collect::<Vec<_>>(),
            [json!([task, what])]
        );
        assert!(logged.iter().all(|read| read["principal"] != "agent"));
    }
}
