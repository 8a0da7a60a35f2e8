//! Signed verdicts and exports, as files that travel.

use std::{fs, io::Write, os::unix::fs::PermissionsExt};

use base64::{Engine, prelude::BASE64_STANDARD};
use ed25519_dalek::{Signature, VerifyingKey, pkcs8::DecodePublicKey};
use flate2::{Compression, write::GzEncoder};
use proctor::formats::dsse::PrivateKey;
use serde_json::{Value, json};

use crate::harness::{Server, eventually, fixtures::*};

fn decoded(field: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(field.as_str().unwrap()).unwrap()
}

fn attestation(trial: &Value) -> String {
    format!("/v1/trials/{}/attestation", trial["id"].as_str().unwrap())
}

/// The ways in which a text file comes back from editors, shells and mail.
fn resaved(text: &str) -> [Vec<u8>; 3] {
    let windows = format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n\r\n"));
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(windows.as_bytes()).unwrap();
    [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), gzip.finish().unwrap(), windows.into_bytes()]
}

#[tokio::test]
async fn a_signed_verdict_is_plain_dsse_that_verifies_offline_and_shows_only_the_verdict() {
    let mut server = Server::start().await;
    server.seal(&quiz("quiz").keys("feedback = 'full'")).await;
    let trial = server.agent().submit("quiz", &quiz_wrong()).await;
    let envelope = server.agent().get(&attestation(&trial)).await.expect(200);
    server.principal("rival", &["agent"]).await.get(&attestation(&trial)).await.expect_problem(404, "trial");
    assert_eq!(server.reviewer().get(&attestation(&trial)).await.expect(200), envelope);
    let listed = server.agent().list("/v1/trials").await.remove(0);
    server.stop().await;

    let payload = String::from_utf8(decoded(&envelope["payload"])).unwrap();
    let key = VerifyingKey::from_public_key_pem(&fs::read_to_string(server.path("keys/signing.pub")).unwrap()).unwrap();
    let message = format!("DSSEv1 39 application/vnd.proctor.verdict.v1+json {} {payload}", payload.len());
    let signature = Signature::from_slice(&decoded(&envelope["signatures"][0]["sig"])).unwrap();
    key.verify_strict(message.as_bytes(), &signature).unwrap();
    let said: Value = serde_json::from_str(&payload).unwrap();
    assert_eq!((&said["trial"], &said["verdict"]), (&trial["id"], &listed["verdict"]));
    let entry = sqlx::query_as("SELECT seq, hash, salt FROM ledger JOIN verdicts USING (seq)");
    let (seq, hash, salt): (i64, String, String) = entry.fetch_one(&mut server.sql().await).await.unwrap();
    assert_eq!(said["ledger"], json!({"seq": seq, "hash": hash}));
    assert!([IN_KEY, "password", &salt].iter().all(|hidden| !payload.contains(hidden)), "{payload}");

    for content in resaved(&format!("{envelope:#}")) {
        server.expect_verify(&[&server.save("verdict", content)], 0, "fail (wrong_answer), 2 of 3").await;
    }
    let other = server.save("other.pub", PrivateKey::generate().public().to_pem());
    server.expect_cli(&["verify", &server.path("verdict"), "--key", &other], 1, "none of the given keys").await;
    for (field, value) in [
        ("payload", BASE64_STANDARD.encode(payload.replace("\"fail\"", "\"pass\""))),
        ("payloadType", "application/vnd.proctor.checkpoint.v1+json".to_owned()),
    ] {
        let mut altered = envelope.clone();
        altered[field] = value.into();
        server.expect_verify(&[&server.save("altered", altered.to_string())], 1, "does not match").await;
    }
}

#[tokio::test]
async fn a_held_out_verdict_is_signed_for_staff_alone_and_each_read_is_logged() {
    let server = Server::start().await;
    server.seal(&quiz("quiz").keys("slice = 'held_out'")).await;
    let trial = server.agent().try_submit("quiz", &quiz_right()).await.expect(202);
    let finished = "SELECT EXISTS (SELECT FROM verdicts)";
    let mut sql = server.sql().await;
    eventually("it is graded", async || sqlx::query_scalar(finished).fetch_one(&mut sql).await.unwrap()).await;
    let agent = server.agent().header("x-request-id", "same");
    let after = agent.get(&attestation(&trial)).await;
    server.author().get(&attestation(&trial)).await.expect(200);
    server.reviewer().get("/v1/ledger").await.expect(200);
    let reads = server.reviewer().list("/v1/reads").await;
    let reads: Vec<_> = reads.iter().take(2).map(|read| json!([read["principal"], read["what"]])).collect();
    assert_eq!(reads, [json!(["reviewer", "ledger"]), json!(["author", "verdict"])]);

    server.tamper("DELETE FROM verdicts").await;
    let ungraded = agent.get(&attestation(&trial)).await;
    after.expect_problem(403, "held out");
    assert_eq!((ungraded.status, ungraded.body), (after.status, after.body));
}

#[tokio::test]
async fn an_export_verifies_offline_however_it_is_saved_but_not_once_it_is_changed() {
    let mut server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    server.agent().submit("quiz", &quiz_wrong()).await;
    let sound = server.expect_cli(&["export"], 0, "trailer").await;
    server.tamper("UPDATE verdicts SET passed = 3").await;
    let telling = server.expect_cli(&["export"], 0, "finding").await;
    server.stop().await;

    for content in resaved(&sound) {
        server.expect_verify(&[&server.save("sound", content), "--json"], 0, "\"entries\": 3").await;
    }
    let without = |text: &str, part: &str| text.split_inclusive('\n').filter(|line| !line.contains(part)).collect();
    let changed: [(String, i32, &str); 9] = [
        (without(&sound, "\"trailer\""), 1, "cut short"),
        (sound[..sound.len() - 40].to_owned(), 1, "cut short"),
        (without(&sound, "\"seq\":2"), 1, "seq 2: the entry is missing"),
        (sound.replace("wrong_answer", "timeout"), 1, "seq 3, field hash"),
        (sound.repeat(2), 1, "after the trailer"),
        (telling.clone(), 1, "table verdicts, seq 3, field passed"),
        (without(&telling, "\"finding\""), 1, "changed after the export"),
        ("{\"id\": 1}\n".to_owned(), 2, "neither"),
        (String::new(), 2, "empty"),
    ];
    for (content, code, named) in changed {
        server.expect_verify(&[&server.save("changed", content)], code, named).await;
    }
    let (sound, unsound) = (server.path("sound"), server.save("telling", telling));
    server.expect_verify(&[&sound, "--checkpoint", &unsound], 2, "cannot serve as a checkpoint").await;
    server.expect_cli(&["verify", &sound], 2, "--key").await;
    server.expect_cli(&["verify", &sound, "--key", &server.path("keys/signing.pem")], 2, "private key").await;
    server.expect_cli(&["export", &sound], 3, "cannot reach").await;
    server.expect_verify(&[&sound], 0, "verified").await;
}

#[tokio::test]
async fn keys_can_be_given_and_replaced_and_only_those_named_are_trusted() {
    let (folder, first, second) = (tempfile::tempdir().unwrap(), PrivateKey::generate(), PrivateKey::generate());
    let shared = folder.path().join("shared.pem");
    fs::write(&shared, first.to_pem()).unwrap();
    let mut server = Server::builder().env("PROCTOR_SIGNING_KEY", shared.to_str().unwrap()).start().await;
    let (old, earlier) = (server.save("old.pub", first.public().to_pem()), server.path("earlier"));
    server.expect_cli(&["export", &earlier], 0, "Wrote").await;
    server.stop().await;
    fs::write(&shared, second.to_pem()).unwrap();
    server.start_again().await;

    let keys = server.agent().list("/v1/keys").await;
    let keys: Vec<_> = keys.iter().map(|key| json!([key["public_key"], key["current"]])).collect();
    assert_eq!(keys, [json!([first.public().to_pem(), false]), json!([second.public().to_pem(), true])]);
    server.expect_verify(&[], 0, "1, and 1 by other keys").await;
    server.expect_verify(&["--key", &old, "--checkpoint", &earlier], 0, "2, and 0 by other keys").await;
    server.expect_cli(&["verify", "--key", &old], 1, "none of the given keys").await;
}

#[tokio::test]
async fn the_first_start_makes_a_key_that_only_its_owner_reads_and_later_starts_keep() {
    let mut server = Server::start().await;
    assert_eq!(fs::metadata(server.path("keys/signing.pem")).unwrap().permissions().mode() & 0o777, 0o600);
    let before = server.agent().list("/v1/keys").await;
    server.stop().await;
    server.start_again().await;
    assert_eq!((before.len(), server.agent().list("/v1/keys").await), (1, before));
}
