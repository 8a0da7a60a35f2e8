//! Pre-registered experiments: what is frozen, what is enforced, and what reaches the report.

pub mod analyze;
pub mod pages;
pub mod statistics;

use std::collections::BTreeMap;

use proctor::domain::experiment::{Plan, assignment};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::{Value, json};

use crate::harness::{Server, Submission, aborted, answer, fixtures::*, run_examples};

const PATH: &str = "/v1/experiments/e";

fn plan(keys: Value) -> Value {
    let mut plan = json!({"id": "e", "hypothesis": "mark-in-hypothesis", "prediction": "p", "change": "c",
        "rollback": "r", "arms": ["old", "new"], "tasks": ["a", "b"], "agents": ["agent"], "seed": 1});
    plan.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone());
    plan
}

async fn with_tasks(keys: &str) -> Server {
    let server = Server::start().await;
    for task in ["a", "b"] {
        server.seal(&quiz(task).keys(&format!("labels = {{ module = 'mark-in-label' }}\n{keys}"))).await;
    }
    server
}

async fn registered(keys: Value) -> Server {
    let server = with_tasks("").await;
    server.author().post("/v1/experiments", plan(keys)).await.expect(201);
    server
}

fn in_arm(arm: &str, submission: Submission) -> Submission {
    submission.with("experiment", "e").with("arm", arm)
}

async fn report(server: &Server) -> Value {
    server.reviewer().get(&format!("{PATH}/report")).await.expect(200)
}

fn outcomes<'a>(report: &'a Value, task: &str, arm: &str) -> &'a Value {
    let task = report["tasks"].as_array().unwrap().iter().find(|row| row["task"] == task).unwrap();
    &task["cells"].as_array().unwrap().iter().find(|cell| cell["arm"] == arm).unwrap()["outcomes"]
}

async fn amend(server: &Server, changes: Value) -> crate::harness::Reply {
    server.author().post(&format!("{PATH}/amendments"), json!({"reason": "why", "changes": changes})).await
}

#[test]
fn arms_stay_level_within_each_stratum_and_overall() {
    let mut random = StdRng::seed_from_u64(6);
    for seed in 0..200 {
        let arms: Vec<_> = (0..random.random_range(2..5)).map(|arm| format!("arm{arm}")).collect();
        let plan: Plan =
            serde_json::from_value(plan(json!({"arms": arms, "control": "arm0", "phases": [], "tasks": {},
            "budget": {}, "task_budgets": {}, "total_budget": {}, "attempts": 1, "design": "split", "seed": seed,
            "causes": []})))
            .unwrap();
        let mut tasks: Vec<_> = (0..random.random_range(4..30))
            .map(|task| (format!("t{task}"), Some(random.random_range(0..4).to_string())))
            .collect();
        let dealt = assignment::deal(&plan, &BTreeMap::new(), tasks.clone());
        for stratum in [None, Some("0"), Some("1"), Some("2"), Some("3")] {
            let places = || dealt.values().filter(|place| stratum.is_none() || place.stratum.as_deref() == stratum);
            let sizes: Vec<_> = arms.iter().map(|arm| places().filter(|it| it.arms == [arm.clone()]).count()).collect();
            assert_eq!(sizes.iter().sum::<usize>(), places().count());
            assert!(sizes.iter().max().unwrap() - sizes.iter().min().unwrap() <= 1, "{seed}: {sizes:?}");
        }
        tasks.reverse();
        assert_eq!(assignment::deal(&plan, &BTreeMap::new(), tasks.clone()), dealt);
        if tasks.len() > 25 {
            assert_ne!(assignment::deal(&Plan { seed: seed + 1, ..plan }, &BTreeMap::new(), tasks), dealt);
        }
    }
}

#[tokio::test]
async fn a_bad_plan_is_refused_by_field_and_a_good_one_is_frozen() {
    let server = with_tasks("").await;
    let cases = [
        (json!({"control": "other"}), "control"),
        (json!({"arms": ["old", "old"]}), "twice"),
        (json!({"tasks": ["a", "a@1"]}), "twice"),
        (json!({"tasks": ["a@9"]}), "a@9"),
        (json!({"tasks": []}), "tasks"),
        (json!({"agents": ["ghost"]}), "ghost"),
        (json!({"before": "then"}), "before"),
        (json!({"prediction": " "}), "prediction"),
        (json!({"attempts": 0}), "attempts"),
        (json!({"budget": {"cost_usd": -1}}), "cost_usd"),
        (json!({"task_budgets": {"c": {}}}), "task_budgets"),
        (json!({"stratify_by": "family"}), "family"),
        (json!({"design": "split", "tasks": ["a"]}), "split"),
    ];
    for (keys, named) in cases {
        server.author().post("/v1/experiments", plan(keys)).await.expect_problem(422, named);
    }
    let made = server.reviewer().post("/v1/experiments", plan(json!({"phases": ["x", "y"]}))).await.expect(201);
    assert_eq!(
        json!([made["plan"]["tasks"], made["plan"]["before"], made["cells"]]),
        json!([{"a": 1, "b": 1}, "x", 8])
    );
    server.author().post("/v1/experiments", plan(json!({}))).await.expect_problem(409, "amend");
    server.agent().try_submit("a", &in_arm("old", quiz_right())).await.expect_problem(422, "phase");
    let trial = server.agent().submit("a", &in_arm("old", quiz_right()).with("record", json!({"phase": "y"}))).await;
    assert_eq!(trial["record"], json!({"experiment": "e", "arm": "old", "phase": "y"}));
}

#[tokio::test]
async fn only_a_named_agent_gets_the_cells_and_the_pinned_version() {
    let server = registered(json!({"stratify_by": "module"})).await;
    server.seal(&quiz("a").file("hidden/key.json", r#"{"moons": 3}"#)).await;
    let (agent, other) = (server.agent(), server.principal("other", &["agent"]).await);
    let cells = agent.list(&format!("{PATH}/cells?limit=3")).await;
    assert_eq!(cells.len(), 4);
    assert!(!json!(cells).to_string().contains("mark-in"));
    other.get(&format!("{PATH}/cells")).await.expect(404);
    other.try_submit("a", &in_arm("old", quiz_right())).await.expect(404);
    server.author().try_submit("a", &in_arm("old", quiz_right())).await.expect_problem(403, "agents");

    agent.get("/v1/tasks/a?version=1").await.expect(200);
    other.get("/v1/tasks/a?version=1").await.expect(409);
    agent.try_submit("a", &quiz_right().with("version", 1)).await.expect(409);
    agent.try_submit("a", &in_arm("old", quiz_right()).with("version", 2)).await.expect_problem(409, "pins");
    agent.try_submit("a", &in_arm("old", quiz_right()).with("deliverable", "PR-1")).await.expect_problem(409, "latest");
    agent.try_submit("a", &in_arm("third", quiz_right())).await.expect_problem(422, "old, new");
    let both = in_arm("old", quiz_right()).with("record", json!({"arm": "new"}));
    agent.try_submit("a", &both).await.expect_problem(422, "record.arm");
    let trial = agent.submit("a", &in_arm("old", quiz_right())).await;
    assert_eq!(json!([trial["version"], trial["verdict"]["outcome"]]), json!([1, "pass"]));
}

#[tokio::test]
async fn attempts_and_the_cost_cap_hold_when_many_agents_submit_at_once() {
    let server = with_tasks("").await;
    let names = ["p", "q", "r", "s"];
    let mut agents = Vec::new();
    for name in names {
        agents.push(server.principal(name, &["agent"]).await);
    }
    let keys = json!({"agents": names, "attempts": 3, "total_budget": {"cost_usd": 0.3}});
    server.author().post("/v1/experiments", plan(keys)).await.expect(201);
    let accepted = async |task: &'static str, cost: f64| {
        let mut sent = tokio::task::JoinSet::new();
        for agent in agents.iter().cycle().take(12) {
            let agent = agent.clone();
            let work = in_arm("old", quiz_wrong()).with("record", json!({"api_cost_usd": cost}));
            sent.spawn(async move { agent.try_submit(task, &work).await.status });
        }
        let statuses = sent.join_all().await;
        assert!(statuses.iter().all(|status| [200, 409].contains(status)), "{statuses:?}");
        statuses.iter().filter(|status| **status == 200).count()
    };
    assert_eq!(accepted("a", 0.1).await, 3);
    // The cap is reached but not passed, so one more is taken.
    assert_eq!(accepted("b", 0.1).await, 1);
    agents[0].try_submit("b", &in_arm("new", quiz_right())).await.expect_problem(409, "cost cap");
    assert!(agents[0].list(&format!("{PATH}/cells")).await.iter().all(|cell| cell["attempts_left"] == 0));
    assert!(report(&server).await["notes"].to_string().contains("0.4, over the cap of 0.3"));

    assert_eq!(amend(&server, json!({"total_budget": {"cost_usd": 1}})).await.expect(201)["trials_before"], 4);
    let keyed = agents[0].clone().header("idempotency-key", "k");
    let work = in_arm("new", quiz_right()).with("record", json!({"cost_usd": 5}));
    assert_eq!(keyed.submit("b", &work).await["id"], keyed.submit("b", &work).await["id"]);
    let shown = server.reviewer().get(PATH).await.expect(200);
    assert_eq!(
        json!([shown["spent"], shown["registered"]["total_budget"]]),
        json!([{"cost_usd": 5.4}, {"cost_usd": 0.3}])
    );
}

#[tokio::test]
async fn budgets_decide_what_is_solved_and_a_revoked_version_is_dropped_aloud() {
    let server = registered(json!({"budget": {"tokens": 10}, "task_budgets": {"b": {"tokens": 99}}})).await;
    let costly = || in_arm("new", quiz_right()).with("record", json!({"tokens": 50}));
    server.agent().submit("a", &costly()).await;
    server.agent().submit("b", &costly()).await;
    server.agent().submit("b", &in_arm("old", aborted("no credit"))).await;
    let first = report(&server).await;
    let cells = [("a", "new"), ("b", "new"), ("a", "old"), ("b", "old")].map(|(task, arm)| outcomes(&first, task, arm));
    assert_eq!(json!(cells), json!([["over_budget"], ["pass"], ["never_sent"], ["aborted"]]));

    amend(&server, json!({"drop_tasks": ["a"]})).await.expect_problem(409, "has trials");
    server.seal(&quiz("a").file("hidden/key.json", r#"{"moons": 3}"#)).await;
    amend(&server, json!({"add_tasks": ["a"]})).await.expect_problem(422, "revoked");
    server.author().post("/v1/tasks/a/revocations", json!({"version": 1, "reason": "bad key"})).await.expect(201);
    let second = report(&server).await;
    assert_eq!(second["tasks"].as_array().unwrap().len(), 1);
    assert!(second["notes"].to_string().contains("a@1. Trials dropped: 1."));
    assert_eq!(server.agent().list(&format!("{PATH}/cells")).await.len(), 2);
    server.agent().try_submit("a", &in_arm("old", quiz_right())).await.expect_problem(409, "revoked");

    assert_eq!(amend(&server, json!({"add_tasks": ["a"]})).await.expect(201)["changes"]["add_tasks"], json!(["a@2"]));
    server.agent().submit("a", &in_arm("new", answer(json!({"moons": 3}))).with("record", json!({"tokens": 1}))).await;
    let third = report(&server).await;
    assert_eq!(outcomes(&third, "a", "new"), &json!(["pass"]));
    assert!(third["notes"].to_string().contains("a@1") && third["amendments"][0]["reason"] == "why");
}

#[tokio::test]
async fn a_trial_off_its_arm_and_a_task_met_beforehand_are_flagged() {
    let server = registered(json!({"design": "split"})).await;
    let agent = server.agent();
    let cells = agent.list(&format!("{PATH}/cells")).await;
    let [(first, its_arm), (second, other_arm)] =
        [0, 1].map(|at| (cells[at]["task"].as_str().unwrap(), cells[at]["arm"].as_str().unwrap()));
    let halts = async || {
        let flags = report(&server).await["flags"].as_array().unwrap().clone();
        flags
            .iter()
            .map(Value::to_string)
            .filter(|flag| flag.contains("met_outside") || flag.contains("off its"))
            .count()
    };
    agent.submit(first, &in_arm(its_arm, quiz_wrong())).await;
    agent.submit(first, &quiz_right()).await;
    agent.submit(second, &quiz_right()).await;
    assert_eq!(halts().await, 0);
    agent.submit(second, &in_arm(other_arm, quiz_wrong())).await;
    assert_eq!(halts().await, 1);
    let stray = agent.submit(first, &in_arm(other_arm, quiz_right())).await;
    assert_eq!(halts().await, 2);
    assert_eq!(report(&server).await["outside"][0]["trial"], stray["id"]);
}

#[tokio::test]
async fn a_reviewers_diagnosis_stands_over_the_agents_and_changes_no_cost() {
    let server = registered(json!({"causes": ["misread_units"]})).await;
    let work = in_arm("old", quiz_wrong()).with("record", json!({"primary_failure": "misread_units", "tokens": 9}));
    let trial = server.agent().submit("a", &work).await;
    assert!(report(&server).await["arms"].to_string().contains("misread_units"));
    let notes = format!("/v1/trials/{}/annotations", trial["id"].as_str().unwrap());
    server.reviewer().post(&notes, json!({"failure_class": "wrong_root_cause"})).await.expect(201);
    server.agent().post(&notes, json!({"primary_failure": "misread_units", "tokens": 1})).await.expect(201);
    let report = report(&server).await;
    let arms = report["arms"].to_string();
    assert!(arms.contains("wrong_root_cause") && !arms.contains("misread_units"), "{arms}");
    assert_eq!(report["spent"]["tokens"], 9.0);
}

#[tokio::test]
async fn held_out_results_reach_only_a_logged_reader_and_a_spent_slice_is_named() {
    let server = with_tasks("slice = 'held_out'").await;
    server.author().post("/v1/experiments", plan(json!({}))).await.expect(201);
    let mut last = String::new();
    for arm in ["old", "new"] {
        last = server.agent().enqueue("a", &in_arm(arm, quiz_wrong())).await;
    }
    server.agent().try_submit("a", &in_arm("old", quiz_right())).await.expect_problem(409, "attempt");
    assert!(!report(&server).await["notes"].to_string().contains("spent"));
    server.author().finished(&last).await;
    assert!(report(&server).await["notes"].to_string().contains("slice is spent"));
    let reads = server.reviewer().list("/v1/reads").await;
    assert!(reads.iter().any(|read| read["principal"] == "reviewer" && read["trial"] == last.as_str()));
    let decision = json!({"choice": "revert", "reason": "no gain"});
    assert_eq!(server.author().post(&format!("{PATH}/decisions"), decision).await.expect(201)["finding"], Value::Null);
    assert_eq!(server.reviewer().list("/v1/experiments").await[0]["decisions"][0]["choice"], "revert");
}

#[tokio::test]
async fn the_guide_leads_from_baseline_to_decision_and_its_facts_verify() {
    let server = Server::start().await;
    run_examples(&server, "docs/experiments.md#from-baseline-to-decision").await;
    let path = "/v1/experiments/amounts";
    let report = server.reviewer().get(&format!("{path}/report")).await.expect(200);
    assert!((report["comparisons"][0]["p_value"].as_f64().unwrap() - 0.0625).abs() < 1e-9);
    assert!(report["decisions"][0]["finding"].is_string());
    let markdown = server.reviewer().get(&format!("{path}/report?format=markdown")).await.text();
    assert!(markdown.starts_with("# ") && markdown.contains("Room for a second batch"), "{markdown}");

    let key = server.data_dir().join("keys/signing.pub");
    let verified = server.cli("reviewer", &["verify", "--key", key.to_str().unwrap()]).await;
    assert!(verified.status.success(), "{verified:?}");
}
