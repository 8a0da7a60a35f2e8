//! Tables with many rows, for the tests and the benchmark of lists.

use serde_json::json;
use sqlx::AssertSqlSafe;

use crate::harness::{Server, fixtures::*};

/// Each list with a role that may read it. The rare filters match only the real rows, which are the oldest.
pub const LISTS: [(&str, &str); 20] = [
    ("agent", "tasks?"),
    ("author", "tasks?"),
    ("reviewer", "trials?"),
    ("agent", "trials?"),
    ("reviewer", "trials?principal=author"),
    ("reviewer", "trials?task=quiz"),
    ("agent", "trials?task=quiz"),
    ("reviewer", "trials?deliverable=PR"),
    ("reviewer", "trials?outcome=pass"),
    ("reviewer", "trials?outcome=fail"),
    ("agent", "trials?outcome=fail"),
    ("reviewer", "trials?task=quiz&outcome=error"),
    ("reviewer", "reads?"),
    ("admin", "principals?"),
    ("admin", "tokens?"),
    ("admin", "webhooks/00000000-0000-4000-8000-000000000000/deliveries?"),
    ("reviewer", "gates?"),
    ("agent", "gates?"),
    ("reviewer", "experiments?"),
    ("reviewer", "keys?"),
];

const COPIES: &str = "
    CREATE TEMP TABLE copies AS SELECT n, 'copy-' || lpad(n::text, 7, '0') AS name, gen_random_uuid() AS id,
        now() + n * interval '1 millisecond' AS at FROM generate_series({from}, {to} - 1) n;
    CREATE TEMP VIEW originals AS SELECT DISTINCT ON (kind) kind, body::jsonb FROM ledger WHERE seq < 20 ORDER BY kind, seq;
    INSERT INTO principals (name, roles) SELECT name, '{agent}' FROM copies;
    INSERT INTO tokens (id, principal, hash) SELECT id, name, uuid_send(id) FROM copies;
    INSERT INTO hidden_reads (principal, task, version, what) SELECT name, 'held', 1, 'task' FROM copies;
    INSERT INTO webhook_deliveries (webhook, event, subject, state, last_attempt_at, next_attempt_at)
        SELECT webhooks.id, 'report.weekly', name, 'delivered', now(), NULL FROM copies, webhooks;
    INSERT INTO trials OVERRIDING SYSTEM VALUE SELECT copy.* FROM copies, trials t, jsonb_populate_record(t, jsonb_build_object(
        'id', copies.id, 'number', n + 100, 'attempt', n + 100, 'submitted_at', at, 'deliverable', 'PR')) copy WHERE t.number = 1;
    SELECT append_facts(kind, 1, ARRAY(SELECT (body || CASE kind
        WHEN 'task_versions' THEN jsonb_build_object('task', name)
        WHEN 'verdicts' THEN jsonb_build_object('trial', id, 'submitted_at', at, 'deliverable', 'PR')
        WHEN 'annotations' THEN jsonb_build_object('id', id, 'trial', id)
        WHEN 'deliverables' THEN jsonb_build_object('key', name, 'closed_at', at)
        WHEN 'experiments' THEN jsonb_build_object('id', name)
        WHEN 'gates' THEN jsonb_build_object('id', name, 'agent', name,
            'held_out', jsonb_build_array(jsonb_build_object('task', name, 'version', 1, 'items', 3)))
        END)::text FROM copies ORDER BY n))
    FROM (SELECT * FROM originals WHERE kind <> 'signing_keys' OFFSET 0) AS each_kind;
    DROP VIEW originals; DROP TABLE copies";

/// Makes the real rows that `grow` copies.
pub async fn seed(server: &Server) {
    server.seal(&quiz("quiz")).await;
    server.seal(&quiz("held").keys("slice = 'held_out'")).await;
    let (agent, author) = (server.agent(), server.author());
    let passed = agent.submit("quiz", &quiz_right()).await;
    agent.submit("quiz", &quiz_wrong()).await;
    author.submit("quiz", &quiz_wrong()).await;
    let annotations = format!("/v1/trials/{}/annotations", passed["id"].as_str().unwrap());
    agent.post(&annotations, json!({"comment": "noted"})).await.expect(201);
    agent.post("/v1/deliverables", json!({"key": "PR"})).await.expect(201);
    author
        .post("/v1/gates", json!({"id": "g", "agent": "agent", "seen": ["quiz"], "held_out": ["held"]}))
        .await
        .expect(201);
    let plan = json!({"id": "e", "hypothesis": "h", "prediction": "p", "change": "c", "rollback": "r",
        "arms": ["a"], "tasks": ["quiz"], "agents": ["agent"]});
    author.post("/v1/experiments", plan).await.expect(201);
    let webhook = "INSERT INTO webhooks (id, url, events, secret, created_by)
        VALUES ('00000000-0000-4000-8000-000000000000', 'http://127.0.0.1:9/', '{}', '', 'admin')";
    sqlx::query(webhook).execute(&mut server.sql().await).await.unwrap();
}

/// Takes every listed table from `from` rows to `to`.
pub async fn grow(server: &Server, from: usize, to: usize) {
    let mut sql = server.sql().await;
    for start in (from..to).step_by(10_000) {
        let statements =
            COPIES.replace("{from}", &start.to_string()).replace("{to}", &to.min(start + 10_000).to_string());
        sqlx::raw_sql(AssertSqlSafe(statements.as_str())).execute(&mut sql).await.unwrap();
    }
    sqlx::raw_sql("ANALYZE").execute(&mut sql).await.unwrap();
}
