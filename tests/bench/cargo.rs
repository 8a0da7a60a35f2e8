//! A trial of the `semver` crate beside `cargo test` in a fresh container. The sides take turns.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use crate::{
    harness::{Server, TaskFolder, docker, files},
    timing::{Times, milliseconds, report},
};

const ROUNDS: usize = 3;
const EDITED: &str = "src/eval.rs";
/// Lets the server remove one container and start the next before anything else is timed.
const PAUSE: Duration = Duration::from_secs(3);
/// The confinement and default limits of a trial's container.
const HARDENED: &str = "run --rm --network=none --cap-drop=ALL --security-opt=no-new-privileges --read-only \
    --user=65534:65534 --cpus=1 --memory=2g --memory-swap=2g --pids-limit=256 --env=HOME=/tmp/home \
    --tmpfs=/tmp:exec,mode=1777 --tmpfs=/workspace:exec,uid=65534,gid=65534";
/// Only the edited file is newer than what setup built, so cargo builds no more than it must.
const LAY: &str = "cd /workspace && cp -a /.proctor/seed/. . && cp -r /crate/. . \
    && find . -path ./target -prune -o -exec touch -d @1 {} + && touch src/eval.rs";

pub async fn run() {
    let folder = tempfile::tempdir().unwrap();
    let source = fetch_semver(folder.path());
    let right = fs::read_to_string(source.join(EDITED)).unwrap();
    let server = Server::builder().flags("--pool-size 2").private_postgres().start().await;
    server.seal(&task(&source, &right)).await;
    let sealed = server.author().get("/v1/tasks/semver").await.expect(200);
    let image = sealed["image_id"].as_str().unwrap();
    let mount = format!("--volume={}:/crate:ro", source.display());

    let mut trials = Vec::new();
    let mut plain = [("cargo test", Vec::new()), ("mold -run cargo test --test '*'", Vec::new())];
    for n in 0..ROUNDS {
        let edit = format!("{right}\n#[allow(dead_code)]\nfn edit_{n}() {{}}\n");
        fs::write(source.join(EDITED), &edit).unwrap();
        let (agent, submission) = (server.agent(), files(&[(EDITED, &edit)]));
        tokio::time::sleep(PAUSE).await;
        let trial = async { assert_eq!(agent.submit("semver", &submission).await["verdict"]["outcome"], "pass") };
        trials.push(milliseconds(trial).await);
        tokio::time::sleep(PAUSE).await;
        for (command, times) in &mut plain {
            let script = format!("{LAY} && {command} --offline");
            let args: Vec<_> = HARDENED.split(' ').chain([&mount, "--entrypoint=sh", image, "-c", &script]).collect();
            times.push(milliseconds(async { drop(docker(&args).unwrap()) }).await);
        }
    }
    let trial = Times::of(trials).median();
    let [usual, tuned] = plain.map(|(_, times)| Times::of(times).median());
    report("a semver trial, median", trial, "ms", None);
    report("cargo test in a fresh container, median", usual, "ms", None);
    report("the same with mold and only the trial's targets, median", tuned, "ms", None);
    report("a trial's speed against cargo test", usual / trial, "times", None);
    report("a trial's speed against the tuned cargo test", tuned / trial, "times", None);
}

/// The published crate's folder.
fn fetch_semver(folder: &Path) -> PathBuf {
    let manifest = "package.name = 'fetch'\nlib.path = 'lib.rs'\ndependencies.semver = '=1.0.26'\n[workspace]\n";
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("lib.rs"), "").unwrap();
    let done = Command::new("cargo").arg("vendor").current_dir(folder).output().unwrap();
    assert!(done.status.success(), "cannot fetch semver: {}", String::from_utf8_lossy(&done.stderr));
    folder.join("vendor/semver")
}

/// The crate with `<` comparing major versions backwards. All its test targets are hidden tests and all count.
fn task(source: &Path, right: &str) -> TaskFolder {
    let mut task =
        TaskFolder::new("semver", "cargo").keys("[sandbox]\nsetup = ['cargo test --no-run']\ntimeout_seconds = 600");
    for (path, text) in read_all(source, source) {
        let part = if path.starts_with("tests/") { "hidden" } else { "workspace" };
        task = task.file(&format!("{part}/{path}"), text);
    }
    let bug = right.replace("ver.major < cmp.major", "ver.major > cmp.major");
    assert_ne!(bug, right);
    task.file(&format!("workspace/{EDITED}"), bug).file(&format!("reference/{EDITED}"), right)
}

fn read_all(top: &Path, folder: &Path) -> BTreeMap<String, String> {
    let mut found = BTreeMap::new();
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            found.extend(read_all(top, &path));
        } else {
            found.insert(path.strip_prefix(top).unwrap().display().to_string(), fs::read_to_string(&path).unwrap());
        }
    }
    found
}
