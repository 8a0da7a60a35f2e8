//! What nothing needs is deleted, and nothing else is.

use proctor::{
    domain::{Digest, Tree},
    store::{Store, migrate},
};
use serde_json::json;
use sqlx::{AssertSqlSafe, Executor};

use crate::{
    coverage::weekly_support::store,
    harness::{Server, fixtures::*, outcome},
    trials::batches::{hold_queue, release_queue},
};

pub async fn count(server: &Server, rows: &str) -> i64 {
    sqlx::query_scalar(AssertSqlSafe(format!("SELECT count(*) FROM {rows}")))
        .fetch_one(&mut server.sql().await)
        .await
        .unwrap()
}

async fn stored<const N: usize>(server: &Server, contents: [&str; N]) -> [bool; N] {
    let query = sqlx::query_scalar("SELECT digest FROM blobs");
    let digests: Vec<Digest> = query.fetch_all(&mut server.sql().await).await.unwrap();
    contents.map(|content| digests.contains(&Digest::of(content)))
}

async fn two_days_pass(server: &Server) {
    let age = "UPDATE blob_pins SET pinned_at = pinned_at - interval '2 days';
        UPDATE seals SET created_at = created_at - interval '2 days'";
    server.sql().await.execute(age).await.unwrap();
}

#[tokio::test]
async fn a_refused_seals_files_go_unless_a_version_or_another_seal_shares_them() {
    let server = Server::start().await;
    let (role, url) = server.database().role("collector").await;
    migrate(&server.database_url(), Some(&role)).await.unwrap();
    let store = Store::open(&url).await.unwrap();
    let contents = ["only refused", "also sealed", "also sealing", "also being uploaded"];
    let refused = contents.iter().fold(quiz("refused"), |task, text| task.file(&format!("workspace/{text}"), *text));
    let refused = refused.keys("require = ['absent']");
    assert_eq!(server.author().try_seal(&refused).await["state"], "refused");
    server.seal(&quiz("sealed").file("workspace/a", "also sealed")).await;
    store.collect_garbage().await.unwrap();
    assert_eq!(stored(&server, contents).await, [true; 4]);

    hold_queue(&server).await;
    let sealing = quiz("sealing").file("workspace/a", "also sealing").packed();
    let sealing = server.author().upload("/v1/tasks", "application/gzip", sealing).await.expect(202);
    // As a worker does before it records the version.
    let tests = store.put_json(&"tests of a slow seal").await.unwrap();
    two_days_pass(&server).await;
    store.put_tree(&Tree::of(&[("a", "also being uploaded")])).await.unwrap();
    store.collect_garbage().await.unwrap();
    assert_eq!(stored(&server, contents).await, [false, true, true, true]);
    store.json::<String>(tests).await.unwrap();

    release_queue(&server).await;
    let path = format!("/v1/seals/{}?wait=300", sealing["seal"].as_str().unwrap());
    assert_eq!(server.author().get(&path).await.expect(200)["state"], "sealed");
    two_days_pass(&server).await;
    store.collect_garbage().await.unwrap();
    assert_eq!(stored(&server, contents).await, [false, true, true, false]);
    assert_eq!(count(&server, "blobs").await, count(&server, "kept_blobs").await);
    for task in ["sealed", "sealing"] {
        assert_eq!(outcome(&server.agent().submit(task, &quiz_right()).await), "strict pass");
        assert_eq!(server.agent().get(&format!("/v1/tasks/{task}/workspace")).await.status, 200);
    }
    let mut as_role = <sqlx::PgConnection as sqlx::Connection>::connect(&url).await.unwrap();
    for statement in ["DELETE FROM kept_blobs", "UPDATE kept_versions SET through = 99"] {
        assert!(as_role.execute(statement).await.unwrap_err().to_string().contains("permission denied"));
    }
}

#[tokio::test]
async fn old_deliveries_batch_keys_and_task_tokens_go_and_a_late_retry_is_still_safe() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let batch = async |key| {
        let keyed = server.agent().header("idempotency-key", key);
        keyed.post("/v1/trials/batch", json!([quiz_right().to("quiz")])).await.json["items"][0]["trial"]["id"].take()
    };
    let first = batch("old").await;
    server.agent().post("/v1/tasks/quiz/tokens", json!({})).await.expect(201);
    let webhook = json!({"url": format!("{}/healthz", server.url), "events": ["report.weekly"]});
    server.admin().post("/v1/webhooks", webhook).await.expect(201);
    let age = "UPDATE batch_keys SET created_at = now() - interval '8 days'; UPDATE task_tokens SET expires_at = now();
        INSERT INTO webhook_deliveries (webhook, event, subject, state, last_attempt_at, next_attempt_at)
        SELECT id, 'report.weekly', state || days, state, now() - days * interval '1 day',
            CASE state WHEN 'pending' THEN now() + interval '1 day' END
        FROM webhooks, unnest('{pending,delivered,failed}'::text[]) AS state, unnest('{1,8,31}'::int[]) AS days";
    server.sql().await.execute(age).await.unwrap();
    batch("new").await;
    server.agent().post("/v1/tasks/quiz/tokens", json!({})).await.expect(201);

    store(&server).await.collect_garbage().await.unwrap();
    let left =
        sqlx::query_scalar("SELECT string_agg(subject, ' ' ORDER BY subject COLLATE \"C\") FROM webhook_deliveries");
    let left: String = left.fetch_one(&mut server.sql().await).await.unwrap();
    assert_eq!(left, "delivered1 failed1 failed8 pending1 pending31 pending8");
    assert_eq!([count(&server, "batch_keys").await, count(&server, "task_tokens").await], [1, 1]);
    assert!(first.is_string() && batch("old").await == first);
}
