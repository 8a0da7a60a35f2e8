//! What the database's superuser changes, `proctor verify` names.

use std::fs;

use serde_json::Value;

use crate::harness::{Server, eventually, fixtures::*};

const TABLES: [&str; 7] = ["ledger", "ledger_head", "checkpoints", "verdicts", "trials", "task_versions", "sightings"];

const PASS_THE_ROW: &str = "UPDATE verdicts SET outcome = 'pass', reason = NULL WHERE seq = 3;";
const PASS_THE_ENTRY: &str =
    r#"UPDATE ledger SET body = (body::jsonb || '{"outcome": "pass", "reason": null}')::text WHERE seq = 3;"#;
const RECOMPUTE: &str = r#"DO $$ DECLARE entry ledger; link text := repeat('0', 64); BEGIN
    FOR entry IN SELECT * FROM ledger ORDER BY seq LOOP
        link := encode(sha256(convert_to(concat_ws(E'\n', link, entry.seq,
            to_char(entry.recorded_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'),
            entry.kind, entry.schema_version, entry.body), 'UTF8')), 'hex');
        UPDATE ledger SET hash = link WHERE seq = entry.seq;
        UPDATE ledger_head SET hash = link, seq = entry.seq;
    END LOOP; END $$;"#;
const FORGET: &str = "DELETE FROM checkpoints;";
const CUT: &str = "DELETE FROM ledger WHERE seq = 5; DELETE FROM sightings; DELETE FROM checkpoints WHERE seq = 5;";

/// Entries 1 to 5: the key, the task, a fail, a pass, and a kind of fact that the service has never heard of.
async fn five_facts() -> (Server, Value) {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let failed = server.agent().submit("quiz", &quiz_wrong()).await;
    // This puts a checkpoint at entry 3, so what is still signed after a later entry is edited is not up to the timer.
    server.agent().get(&format!("/v1/trials/{}/attestation", failed["id"].as_str().unwrap())).await.expect(200);
    server.agent().submit("quiz", &quiz_right()).await;
    let new_kind = r#"CREATE TABLE sightings (seq bigint, recorded_at timestamptz, t text, birds integer);
        GRANT SELECT ON sightings TO PUBLIC;
        SELECT append_facts('sightings', 1, ARRAY['{"t": "wren", "birds": 2}'])"#;
    server.tamper(new_kind).await;
    server.expect_verify(&[], 0, "seq 5").await;
    (server, failed)
}

#[tokio::test]
async fn each_edit_by_the_superuser_fails_verification_and_is_named() {
    let (server, failed) = five_facts().await;
    let attestation = format!("/v1/trials/{}/attestation", failed["id"].as_str().unwrap());
    let each_table = |sql: &str| TABLES.map(|table| sql.replace('@', table)).concat();
    server.tamper(&format!("CREATE SCHEMA kept; {}", each_table("CREATE TABLE kept.@ AS TABLE @;"))).await;
    // The statements, what must be named, and whether the failed trial's verdict is still signed.
    let edits: &[(&[&str], &str, bool)] = &[
        (&[PASS_THE_ROW], "table verdicts, seq 3, field outcome, field reason: the row differs", false),
        (
            &["UPDATE verdicts SET recorded_at = '2020-01-01' WHERE seq = 3"],
            "verdicts, seq 3, field recorded_at",
            false,
        ),
        (&["UPDATE verdicts SET seq = 9 WHERE seq = 3"], "table verdicts, seq 9: the row has no ledger entry", false),
        (&["DELETE FROM verdicts WHERE seq = 3"], "table verdicts, seq 3: the row was deleted", false),
        (&["UPDATE task_versions SET required = 1"], "table task_versions, seq 2, field required", true),
        (&["UPDATE sightings SET birds = NULL"], "table sightings, seq 5, field birds", true),
        (&["INSERT INTO sightings TABLE sightings"], "table sightings, seq 5: the row has no ledger entry", true),
        (&["INSERT INTO sightings (t) VALUES ('owl')"], "table sightings: the row has no ledger entry", true),
        (&["UPDATE trials SET class = 'self' WHERE attempt = 2"], "table trials, seq 4, field class", true),
        (&["DELETE FROM trials WHERE attempt = 2"], "table trials, seq 4: the trial", true),
        (&[PASS_THE_ROW, PASS_THE_ENTRY], "table ledger, seq 3, field hash: the entry was edited", false),
        (&["UPDATE ledger SET body = 'not JSON' WHERE seq = 3"], "table ledger, seq 3, field hash", false),
        (&["UPDATE ledger SET kind = 'no\"such' WHERE seq = 3"], "table ledger, seq 3, field hash", false),
        (&["DELETE FROM ledger WHERE seq = 3"], "table ledger, seq 3: the entry is missing", false),
        (&["UPDATE ledger_head SET hash = 'x'"], "table ledger, seq 5, field hash", true),
        (&["UPDATE checkpoints SET envelope = 'x' WHERE seq = 5"], "table checkpoints, seq 5", true),
        (&[PASS_THE_ROW, PASS_THE_ENTRY, RECOMPUTE], "was rewritten", false),
        (&[PASS_THE_ROW, PASS_THE_ENTRY, RECOMPUTE, FORGET], "one of entries 1 to 5 was rewritten", false),
        (&[CUT, RECOMPUTE], "table ledger, seq 5: the entry is missing", true),
    ];
    for (statements, named, signed) in edits {
        server.tamper(&statements.concat()).await;
        server.expect_verify(&[], 1, named).await;
        assert_eq!(server.agent().get(&attestation).await.status, if *signed { 200 } else { 409 }, "{statements:?}");
        server.tamper(&each_table("DELETE FROM @; INSERT INTO @ OVERRIDING SYSTEM VALUE TABLE kept.@;")).await;
    }
    server.expect_verify(&[], 0, "The ledger is verified").await;
    server.tamper("DROP TABLE sightings").await;
    server.expect_verify(&[], 1, "table sightings: it cannot be compared").await;
}

#[tokio::test]
async fn a_rewritten_history_is_never_signed_and_an_earlier_export_outlasts_the_data_folder() {
    let (mut server, failed) = five_facts().await;
    let (earlier, kept) = (server.path("earlier.jsonl"), server.path("checkpoint.json"));
    server.expect_cli(&["export", &earlier], 0, "Wrote").await;
    let envelope = server.expect_cli(&["trial", "attest", failed["id"].as_str().unwrap()], 0, "payloadType").await;
    let envelope = server.save("verdict.json", envelope);
    server.agent().submit("quiz", &quiz_right()).await;
    server.expect_verify(&["--checkpoint", &earlier, "--checkpoint", &envelope], 0, "extends").await;

    server.agent().submit("quiz", &quiz_right()).await;
    server.stop().await;
    server.expect_verify(&[&kept], 0, "seq 7").await;
    server.tamper(&[PASS_THE_ROW, PASS_THE_ENTRY, RECOMPUTE, FORGET].concat()).await;
    server.start_again().await;
    server.agent().submit("quiz", &quiz_right()).await;
    server.expect_verify(&[], 1, "one of entries 1 to 7 was rewritten").await;
    eventually("the log says so", async || server.log().contains("not being signed")).await;
    server.stop().await;
    let signed = sqlx::query_scalar::<_, i64>("SELECT count(*) FROM checkpoints");
    assert_eq!(signed.fetch_one(&mut server.sql().await).await.unwrap(), 0);

    fs::remove_file(kept).unwrap();
    server.start_again().await;
    server.expect_verify(&[], 0, "verified").await;
    for (file, seq) in [(earlier, 5), (envelope, 3)] {
        server
            .expect_verify(&["--checkpoint", &file], 1, &format!("seq {seq}, field hash: it is not the earlier"))
            .await;
    }
}

#[tokio::test]
async fn the_head_is_signed_unasked_and_exports_verify_while_others_write() {
    let server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let write = async {
        for _ in 0..20 {
            server.agent().submit("quiz", &quiz_right()).await;
        }
    };
    let verify = async {
        for _ in 0..4 {
            server.expect_verify(&[], 0, "verified").await;
        }
    };
    tokio::join!(write, verify);
    server.agent().submit("quiz", &quiz_right()).await;
    let mut sql = server.sql().await;
    let signed = "SELECT EXISTS (SELECT FROM checkpoints JOIN ledger_head USING (seq))";
    eventually("the head is signed", async || sqlx::query_scalar(signed).fetch_one(&mut sql).await.unwrap()).await;
}
