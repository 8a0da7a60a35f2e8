//! Engines other than the local default: one behind TLS, another runtime, and one that lacks a task's image.

use std::{env, fs, os::unix::fs::PermissionsExt, path::Path};

use proctor::domain::Digest;
use rustix::process::Signal;
use serde_json::json;
use tokio::process::Child;

use super::listener::listener;
use crate::harness::{Database, Server, Worker, docker, eventually, fixtures::*, outcome, small_image};

/// The user `ci`, with a bcrypt hash of `secret`.
const LOGIN: &str = "ci:$2b$04$0dBPsqNidYd.RR8/19eHy.ZotCrS.MIadvnn2RF5D6a9gqf7bxewe\n";

async fn grade(server: &Server, script: &str) -> String {
    outcome(&server.agent().submit("t", &shell_script(script)).await)
}

/// A registry that only [`LOGIN`] opens, with its files in `kept`.
async fn private_registry(folder: &Path) -> (Child, u16) {
    fs::write(folder.join("logins"), LOGIN).unwrap();
    let line = "echo \"{version: 0.1, http: {addr: '127.0.0.1:$PORT'}, storage: {filesystem: {rootdirectory: $PWD/kept}}, \
        auth: {htpasswd: {realm: test, path: logins}}}\" >config.yml; exec docker-registry serve config.yml";
    listener(folder, line).await
}

#[tokio::test]
async fn a_remote_engine_is_used_only_over_tls_that_both_sides_trust() {
    let folder = tempfile::tempdir().unwrap();
    let socket = proctor::sandbox::engine_address().unwrap().replace("unix://", "");
    let proxy = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/tls_proxy.py");
    let line = format!(
        "new='openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256'
        for name in right wrong; do
            mkdir $name
            $new -subj /CN=$name -keyout $name/ca.key -out $name/ca.pem
            $new -subj /CN=leaf -keyout $name/key.pem -out $name/cert.pem -CA $name/ca.pem -CAkey $name/ca.key \
                -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
        done
        cp -r right doubting; cp wrong/ca.pem doubting; cp right/ca.pem wrong; mkdir empty
        exec python3 '{proxy}' 127.0.0.1 $PORT right {socket}"
    );
    let (_proxy, port) = listener(folder.path(), &line).await;
    let env = |certificates: &str| {
        let path = folder.path().join(certificates).display().to_string();
        [
            ("DOCKER_HOST", format!("tcp://127.0.0.1:{port}")),
            ("DOCKER_TLS_VERIFY", "1".into()),
            ("DOCKER_CERT_PATH", path),
        ]
    };
    let server = env("right").iter().fold(Server::builder(), |builder, (name, value)| builder.env(name, value));
    let server = server.start().await;
    server.seal(&shell_task("t")).await;
    assert_eq!(grade(&server, "true").await, "strict pass");

    for (certificates, cause) in [("doubting", "UnknownIssuer"), ("wrong", "unavailable"), ("empty", "ca.pem")] {
        let mut doctor = server.command(env!("CARGO_BIN_EXE_proctor"));
        let output = doctor.envs(env(certificates)).arg("doctor").output().await.unwrap();
        let said = String::from_utf8_lossy(&output.stdout);
        assert!(!output.status.success() && said.contains(cause), "{certificates}: {said}");
    }

    // The same engine as a context of the `docker` command, which keeps one under the hash of its name.
    let (config, hash) = (folder.path().join("config"), Digest::of("far").to_string());
    let [meta, tls] = ["meta", "tls"].map(|part| config.join("contexts").join(part).join(&hash));
    [&meta, &tls].iter().for_each(|place| fs::create_dir_all(place).unwrap());
    let context = json!({"Name": "far", "Endpoints": {"docker": {"Host": format!("tcp://127.0.0.1:{port}")}}});
    fs::write(meta.join("meta.json"), context.to_string()).unwrap();
    fs::write(config.join("config.json"), r#"{"currentContext": "far"}"#).unwrap();
    for (certificates, named, finding) in [
        ("right", "", "it enforces"),
        ("doubting", "", "UnknownIssuer"),
        ("doubting", "default", "it enforces"),
        ("right", "typo", "typo"),
    ] {
        let _ = fs::remove_file(tls.join("docker"));
        std::os::unix::fs::symlink(folder.path().join(certificates), tls.join("docker")).unwrap();
        let mut doctor = server.command(env!("CARGO_BIN_EXE_proctor"));
        doctor.env_remove("DOCKER_HOST").env("DOCKER_CONFIG", &config).env("DOCKER_CONTEXT", named);
        let said = String::from_utf8(doctor.arg("doctor").output().await.unwrap().stdout).unwrap();
        assert!(said.contains(finding), "{certificates}, {named:?}: {said}");
    }
}

#[tokio::test]
async fn a_login_that_docker_saved_opens_a_private_registry_for_pulls_builds_and_pushes() {
    let folder = tempfile::tempdir().unwrap();
    let (_registry, port) = private_registry(folder.path()).await;
    let (helper, host) = (folder.path().join("docker-credential-test"), format!("127.0.0.1:{port}"));
    fs::write(&helper, "#!/bin/sh\nread -r _; echo '{\"Username\": \"ci\", \"Secret\": \"secret\"}'\n").unwrap();
    fs::set_permissions(helper, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.path().join("config.json"), json!({"credHelpers": {&host: "test"}}).to_string()).unwrap();
    let config = folder.path().to_str().unwrap();
    let server = Server::builder().flags(&format!("--registry http://{host}/tasks")).env("DOCKER_CONFIG", config);
    let server = server.env("PATH", &format!("{config}:{}", env::var("PATH").unwrap())).start().await;

    server.seal(&shell_task("pushed").keys(&format!("sandbox.image = '{}'", small_image().await))).await;
    let task = server.author().get("/v1/tasks/pushed").await.expect(200);
    let private = format!("{host}/tasks:{}", task["image_id"].as_str().unwrap().replace("sha256:", "image-"));
    let named = shell_task("named").keys(&format!("sandbox.image = '{private}'")).keys("sandbox.setup = ['exit 42']");
    let built = shell_task("built").keys("sandbox.dockerfile = 'Dockerfile'");
    // Each fails at its first step, which comes after the pull.
    for task in [named, built.file("Dockerfile", format!("FROM {private}\nRUN exit 42"))] {
        docker(&["rmi", &private]).unwrap();
        let seal = server.author().try_seal(&task).await.to_string();
        assert!(seal.contains("exit 42"), "{seal}");
    }
    docker(&["rmi", &private]).unwrap();
}

#[tokio::test]
async fn trials_get_the_named_runtime_and_an_unknown_one_takes_no_work() {
    const RUNTIME: &str = "io.containerd.runc.v2";
    let server = Server::builder().flags(&format!("--runtime {RUNTIME} --pool-size 0 --drain-seconds 0")).start().await;
    server.seal(&shell_task("t")).await;
    server.until_no_containers().await;
    server.agent().enqueue("t", &shell_script("sleep 50")).await;
    eventually("the trial has a container", async || !server.containers().is_empty()).await;
    assert_eq!(docker(&["inspect", "--format={{.HostConfig.Runtime}}", &server.containers()[0]]).unwrap(), [RUNTIME]);

    let database = Database::create().await;
    let worker = Worker::start(&database.url, "--runtime absent", None).await;
    eventually("the worker says why it waits", async || worker.log().contains("no runtime named absent")).await;
}

#[tokio::test]
async fn a_worker_pulls_a_missing_image_by_digest_and_never_takes_another_for_it() {
    let folder = tempfile::tempdir().unwrap();
    let (mut registry, port) = private_registry(folder.path()).await;
    let flags = format!("--pool-size 0 --registry http://ci:secret@127.0.0.1:{port}/tasks");
    let database = Database::create().await;
    let mut builder = Worker::start(&database.url, &flags, None).await;
    let server = Server::builder().database(&database.url).flags("--no-worker").start().await;
    let small = format!("sandbox.image = '{}'", small_image().await);
    server
        .seal(&shell_task("t").keys(&small).keys(&format!("sandbox.setup = ['echo {} >/own']", uuid::Uuid::new_v4())))
        .await;
    let id = server.author().get("/v1/tasks/t").await.expect(200)["image_id"].as_str().unwrap().to_owned();
    let forget = async || {
        server.until_no_containers().await;
        docker(&["rmi", "--force", &id]).unwrap();
    };

    // Twice, since a worker that has run an image remembers it.
    for _ in 0..2 {
        forget().await;
        assert_eq!(grade(&server, "test -s /own").await, "strict pass");
    }
    assert!(builder.end(Signal::TERM).await && !builder.log().contains("secret"));

    // Whoever can write to the registry moves the tag to another image.
    let _other = Worker::start(&database.url, &flags, None).await;
    server.seal(&shell_task("plain").keys(&small)).await;
    let plain = server.author().get("/v1/tasks/plain").await.expect(200)["image_id"].as_str().unwrap().to_owned();
    let tags = folder.path().join("kept/docker/registry/v2/repositories/tasks/_manifests/tags");
    let link = |id: &str| tags.join(id.replace("sha256:", "image-")).join("current/link");
    fs::copy(link(&plain), link(&id)).unwrap();
    forget().await;
    assert_eq!(grade(&server, "true").await, "strict error infrastructure");

    // With the registry down a trial waits, ever longer between tries, and spends no retry.
    registry.kill().await.unwrap();
    server.agent().enqueue("t", &shell_script("exit 0")).await;
    let rests =
        "SELECT attempt, failures FROM jobs WHERE worker IS NULL AND available_at > now() + interval '1 second'";
    let resting =
        async || sqlx::query_as::<_, (i32, i32)>(rests).fetch_optional(&mut server.sql().await).await.unwrap();
    eventually("the trial rests", async || resting().await.is_some_and(|(tries, failures)| tries > 3 && failures == 0))
        .await;
    docker(&["rmi", &format!("127.0.0.1:{port}/tasks:{}", plain.replace("sha256:", "image-"))]).unwrap();
}
