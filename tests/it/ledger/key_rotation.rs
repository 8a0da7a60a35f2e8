//! Replacing the signing key.

use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use proctor::formats::{
    dsse::{Envelope, PrivateKey, PublicKey},
    export::Checkpoint,
};
use serde_json::json;
use tempfile::TempDir;

use crate::{
    harness::{Server, fixtures::*},
    ops::backup_support::{path_in, run},
};

fn ids(text: &str) -> Vec<String> {
    PublicKey::all_in(text).unwrap().iter().map(PublicKey::id).collect()
}

#[tokio::test]
async fn what_the_old_key_signed_still_verifies_and_the_new_key_signs_the_rest() {
    let mut server = Server::start().await;
    server.seal(&quiz("quiz")).await;
    let trial = server.agent().submit("quiz", &quiz_right()).await;
    let attestation = format!("/v1/trials/{}/attestation", trial["id"].as_str().unwrap());
    let verdict = server.save("verdict", server.agent().get(&attestation).await.body);
    let (export, trusted) = (server.path("export"), server.path("keys/trusted.pub"));
    server.expect_cli(&["export", &export], 0, "Wrote").await;
    let checkpoint = server.save("kept", fs::read(server.path("checkpoint.json")).unwrap());
    // A data folder from before there was a list.
    fs::remove_file(&trusted).unwrap();

    let rotated = run(&server, None, &["key", "rotate"], 0, "").await;
    server.expect_cli(&["verify", "--key", &trusted], 0, "is verified").await;
    server.stop().await;
    let planted = PrivateKey::generate();
    let fact = json!({"key_id": planted.public().id(), "public_key": planted.public().to_pem()});
    server.tamper(&format!("SELECT append_facts('signing_keys', 1, ARRAY['{fact}'])")).await;
    server.start_again().await;

    for earlier in [&verdict, &export, &checkpoint] {
        server.expect_cli(&["verify", earlier, "--key", &trusted], 0, "is verified").await;
        server.expect_cli(&["verify", "--key", &trusted, "--checkpoint", earlier], 0, "extends").await;
        server.expect_verify(&[earlier], 1, "none of the given keys").await;
    }
    let again = server.save("again", server.agent().get(&attestation).await.body);
    server.expect_verify(&[&again], 0, rotated["key_id"].as_str().unwrap()).await;
    server.expect_verify(&[], 0, "is verified").await;

    assert_eq!(server.agent().list("/v1/keys").await.len(), 3);
    assert_eq!(
        json!(ids(&fs::read_to_string(&trusted).unwrap())),
        json!([rotated["retired_key_id"], rotated["key_id"]])
    );
    let envelope: Envelope = serde_json::from_slice(&fs::read(&checkpoint).unwrap()).unwrap();
    let forged = planted.sign(&envelope.unverified::<Checkpoint>().unwrap());
    let forged = server.save("forged", forged.to_bytes());
    server.expect_cli(&["verify", &forged, "--key", &trusted], 1, "none of the given keys").await;

    let folder = TempDir::new().unwrap();
    let [shared, link, data] = ["shared.pem", "link.pem", "data"].map(|name| path_in(&folder, name));
    run(&server, None, &["key", "rotate", "--data-dir", &data], 2, "give the --data-dir").await;
    fs::write(&shared, planted.to_pem()).and(fs::set_permissions(&shared, Permissions::from_mode(0o640))).unwrap();
    symlink(&shared, &link).unwrap();
    let rotated = run(&server, None, &["key", "rotate", "--data-dir", &data, "--signing-key", &link], 0, "").await;
    assert_eq!(PrivateKey::from_pem(&fs::read_to_string(&shared).unwrap()).unwrap().public().id(), rotated["key_id"]);
    assert_eq!(fs::metadata(&shared).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_list_of_keys_holds_those_that_are_not_commented_out() {
    let [first, second] = [(); 2].map(|()| PrivateKey::generate().public());
    let (one, two) = (first.to_pem(), second.to_pem());
    assert_eq!(ids(&format!("# a\n{one}\n# b\n{two}").replace('\n', "\r\n\r\n")), [first.id(), second.id()]);
    let commented: String = one.lines().flat_map(|line| ["# ", line, "\n"]).collect();
    assert_eq!(ids(&format!("{commented}{two}")), [second.id()]);
    for bad in [commented, format!("{one}{}", &two[..60]), PrivateKey::generate().to_pem(), String::new()] {
        assert!(PublicKey::all_in(&bad).is_err(), "{bad}");
    }
}
