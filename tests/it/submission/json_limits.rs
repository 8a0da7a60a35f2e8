//! JSON is bounded at the door, and what is already stored is read a little at a time.

use serde_json::{Value, json};
use sqlx::AssertSqlSafe;

use crate::harness::{Server, Visitor, answer, files, fixtures::*};

fn nested(depth: usize) -> String {
    format!("{}\"]\"{}", "[".repeat(depth), "]".repeat(depth))
}

fn objects(count: usize) -> String {
    format!("[{}]", vec![r#"{"":0}"#; count].join(","))
}

/// Adds an annotation as a release with no limits would have.
async fn store_annotation(server: &Server, trial: &str, fields: &str) {
    let body = format!(r#"{{"id":"{}","trial":"{trial}","author":"agent","fields":{fields}}}"#, uuid::Uuid::now_v7());
    let append = sqlx::query("SELECT append_facts('annotations', 1, ARRAY[$1])").bind(body);
    append.execute(&mut server.sql().await).await.unwrap();
}

#[tokio::test]
async fn json_past_a_limit_is_refused_on_every_route_and_spends_no_attempt() {
    let server = Server::builder().flags("--max-submission-files 10").start().await;
    server.seal(&quiz("quiz")).await;
    let agent = server.agent();
    let id = agent.enqueue("quiz", &quiz_right()).await;
    let post = async |path: &str, body: String| agent.upload(path, "application/json", body).await;
    let zeros = |count| format!("[{}0]", "0,".repeat(count));
    let records = [
        (nested(64), "64 deep"),
        (objects(5000), "lists and objects"),
        (zeros(20_000), "values"),
        (format!("{:?}", "r".repeat(257 << 10)), "256 KiB"),
    ];
    for (value, named) in records {
        let trial = format!(r#"{{"task":"quiz","answer":{{}},"record":{{"a":{value}}}}}"#);
        post("/v1/trials", trial.clone()).await.expect_problem(422, named);
        assert_eq!(post("/v1/trials/batch", format!("[{trial}]")).await.expect(200)["items"][0]["status"], 422);
        post(&format!("/v1/trials/{id}/annotations"), format!(r#"{{"a":{value}}}"#)).await.expect_problem(422, named);
    }
    let smuggled = r#"{"task":"quiz","answer":{"$serde_json::private::RawValue":"[]"}}"#;
    post("/v1/trials", smuggled.to_owned()).await.expect_problem(422, "reserved");
    for (value, status, named) in
        [(nested(65), 422, "64 deep"), (objects(25_000), 422, "lists and objects"), (objects(40_000), 413, "values")]
    {
        let trial = format!(r#"{{"task":"quiz","answer":{value}}}"#);
        post("/v1/trials", trial.clone()).await.expect_problem(status, named);
        post("/v1/gates/g/generations", format!(r#"{{"submissions":[{trial}]}}"#)).await.expect_problem(status, named);
        assert_eq!(post("/v1/trials/batch", format!("[{trial}]")).await.expect(200)["items"][0]["status"], status);
    }
    post("/v1/trials", format!(r#"{{"task":"quiz","files":{{"a":{}}}}}"#, zeros(300_001)))
        .await
        .expect_problem(413, "values");
    let crowd = (0..1001).fold(files(&[]), |all, name| all.and(&name.to_string(), ""));
    agent.try_submit("quiz", &crowd).await.expect_problem(413, "entries");
    post("/v1/deliverables", format!("[{}{{}}]", r#"{"key":"k"},"#.repeat(2001))).await.expect_problem(413, "values");

    let deepest: Value = serde_json::from_str(&format!(r#"{{"a":{},"b":[-1,1.5,null,true]}}"#, nested(63))).unwrap();
    let trial = agent.submit("quiz", &answer(deepest.clone()).with("record", deepest.clone())).await;
    assert_eq!((&trial["attempt"], &trial["record"]), (&json!(2), &deepest));
    let unanswerable = quiz("deep").file("hidden/key.json", format!(r#"{{"a":{}}}"#, nested(64)));
    assert!(server.author().try_seal(&unanswerable).await["problems"].to_string().contains("never be answered"));
}

#[tokio::test]
async fn a_stored_record_of_any_depth_can_be_listed_exported_and_reported() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let plan = json!({"id": "e", "hypothesis": "h", "prediction": "p", "change": "c", "rollback": "r",
        "arms": ["a"], "tasks": ["quiz"], "agents": ["agent"]});
    server.author().post("/v1/experiments", plan).await.expect(201);
    let trial = server.agent().submit("quiz", &quiz_right().with("experiment", "e")).await;
    let id = trial["id"].as_str().unwrap();
    let deep = format!(r#"{{"model_settings":{},"z":1}}"#, nested(126));
    let store = format!("SET session_replication_role = replica; UPDATE trials SET record = '{deep}'");
    sqlx::raw_sql(AssertSqlSafe(store.as_str())).execute(&mut server.sql().await).await.unwrap();
    store_annotation(&server, id, &deep).await;

    server.expect_cli(&["trial", "list"], 0, id).await;
    server.reviewer().get("/v1/experiments/e/report").await.expect(200);
    let row: Value = serde_json::from_slice(&server.cli("reviewer", &["trial", "export"]).await.stdout).unwrap();
    for fields in [&row["record"], &row["annotations"][0]["fields"]] {
        let quoted = (0..99).fold(&fields["model_settings"], |value, _| &value[0]);
        assert_eq!((quoted, &fields["z"]), (&json!(nested(27)), &json!(1)));
    }
}

#[tokio::test]
async fn annotations_have_a_quota_and_large_ones_stay_out_of_lists() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let (agent, reviewer) = (server.agent(), server.reviewer());
    let id = agent.enqueue("quiz", &quiz_right()).await;
    let (path, long) = (format!("/v1/trials/{id}/annotations"), json!({"comment": "c".repeat(259_000)}));
    for _ in 0..4 {
        agent.post(&path, long.clone()).await.expect(201);
    }
    agent.post(&path, long.clone()).await.expect_problem(409, "1024 KiB");
    reviewer.post(&path, json!({"comment": "short"})).await.expect(201);

    let shown = |trial: &Value| json!([trial["annotations"].as_array().map(Vec::len), trial["more_annotations"]]);
    assert_eq!(shown(&reviewer.list("/v1/trials").await[0]), json!([1, true]));
    assert_eq!(shown(&agent.list("/v1/trials").await[0]), json!([null, true]));
    assert_eq!(shown(&reviewer.finished(&id).await), json!([3, true]));
    let row: Value = serde_json::from_slice(&server.cli("reviewer", &["trial", "export"]).await.stdout).unwrap();
    assert_eq!(shown(&row)[0], 5);

    for _ in 0..99 {
        reviewer.post(&path, json!({"comment": "short"})).await.expect(201);
    }
    reviewer.post(&path, json!({"comment": "short"})).await.expect_problem(409, "100 annotations");
    assert_eq!(reviewer.list(&path).await.len(), 104);

    // The page of trials shows no annotation, so it must not read one.
    let mut holder = server.sql().await;
    sqlx::raw_sql("BEGIN; LOCK annotations").execute(&mut holder).await.unwrap();
    assert!(Visitor::signed_in(&server.url, &reviewer).await.read("/ui/trials").await.contains(&id));
}

#[tokio::test]
async fn a_page_of_large_rows_ends_early_and_loses_none() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let agent = server.agent();
    let record: Value =
        serde_json::from_str(&format!(r#"{{"a":{},"b":"{}"}}"#, objects(4900), "b".repeat(200_000))).unwrap();
    let mut ids = Vec::new();
    for _ in 0..5 {
        ids.insert(0, agent.enqueue("quiz", &quiz_right().with("record", record.clone())).await);
        store_annotation(&server, ids.last().unwrap(), &record.to_string()).await;
    }
    for path in ["/v1/trials".to_owned(), format!("/v1/trials/{}/annotations", ids[4])] {
        assert_eq!(agent.get(&path).await.json["items"].as_array().unwrap().len(), 3, "{path}");
        assert_eq!(agent.list(&path).await.len(), 5, "{path}");
    }
    let asked: Vec<_> = ids.iter().cycle().take(10).collect();
    let reply = agent.post("/v1/trials/wait", json!({"ids": asked})).await.expect(200);
    let trials: Vec<_> = reply["items"].as_array().unwrap().iter().map(|item| &item["trial"]).collect();
    assert_eq!(trials.iter().map(|trial| trial["id"].as_str().unwrap()).collect::<Vec<_>>(), asked);
    assert!(trials.iter().all(|trial| trial["record"] == record));
}
