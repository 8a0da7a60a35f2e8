//! A small pytest task through Proctor and through a hardened `docker run` of the same image.

use std::{fs, ops::Range, os::unix::fs::PermissionsExt};

use futures_util::{StreamExt, stream};

use crate::{
    harness::{Server, fixtures::*},
    isolation::{PAUSE, time_trial},
    timing::{Times, milliseconds, report},
};

const ROUNDS: usize = 15;
const TURNS: usize = 3;
const BASELINE_TRIALS: usize = 12;
const SUSTAINED_TRIALS: usize = 100;
const HARDENING: &str = "run --rm --network none --read-only --cap-drop ALL --security-opt no-new-privileges \
    --user 65534:65534 --memory 1g --memory-swap 1g --cpus 1 --pids-limit 256 --tmpfs /tmp --workdir /workspace";

async fn time_docker_run(image: &str, n: usize) -> f64 {
    let folder = tempfile::tempdir().unwrap();
    fs::set_permissions(&folder, fs::Permissions::from_mode(0o755)).unwrap();
    fs::write(folder.path().join("leap.py"), format!("{LEAP_FIX}# {n}\n")).unwrap();
    fs::write(folder.path().join("test_leap.py"), &leap("leap").files()["hidden/test_leap.py"]).unwrap();
    let mut command = tokio::process::Command::new("docker");
    command.args(HARDENING.split_whitespace()).arg(format!("--volume={}:/workspace:ro", folder.path().display()));
    command.args([image, "python3", "-m", "pytest", "-q", "-p", "no:cacheprovider"]);
    milliseconds(async { assert!(command.output().await.unwrap().status.success()) }).await
}

async fn seconds(numbers: Range<usize>, at_once: usize, trial: impl AsyncFn(usize) -> f64) -> f64 {
    let all = stream::iter(numbers).map(|n| trial(n + 1000)).buffer_unordered(at_once).for_each(async |_| ());
    milliseconds(all).await / 1e3
}

pub async fn run() {
    let server = Server::builder().flags("--pool-size 2").private_postgres().start().await;
    server.seal(&leap("leap").keys("isolation = 'auto'")).await;
    let task = server.author().get("/v1/tasks/leap").await.expect(200);
    let image = task["image_id"].as_str().unwrap();

    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for n in 0..ROUNDS {
        tokio::time::sleep(PAUSE).await;
        theirs.push(time_docker_run(image, n).await);
        tokio::time::sleep(PAUSE / 4).await;
        ours.push(time_trial(&server, "leap", n).await);
    }
    let (ours, theirs) = (Times::of(ours).median(), Times::of(theirs).median());
    report("docker run, median", theirs, "ms", None);
    report(&format!("POST to verdict under {}, median", task["isolation"]), ours, "ms", None);
    report("how many times as fast", theirs / ours, "times", Some(("at least 6", theirs / ours >= 6.0)));

    // The machine's speed drifts, so the sides take turns here too.
    let (mut ours, mut theirs) = (0.0, [(2, 0.0), (3, 0.0), (4, 0.0)]);
    for turn in 1..=TURNS {
        for (at_once, spent) in &mut theirs {
            tokio::time::sleep(PAUSE).await;
            *spent += seconds(0..BASELINE_TRIALS, *at_once, async |n| time_docker_run(image, n).await).await;
        }
        let distinct = turn * SUSTAINED_TRIALS..(turn + 1) * SUSTAINED_TRIALS;
        ours += seconds(distinct, 8, async |n| time_trial(&server, "leap", n).await).await;
    }
    let mut best = 0.0_f64;
    for (at_once, spent) in theirs {
        let rate = (TURNS * BASELINE_TRIALS) as f64 / spent;
        report(&format!("docker run, {at_once} at a time"), rate, "trials/s", None);
        best = best.max(rate);
    }
    let rate = (TURNS * SUSTAINED_TRIALS) as f64 / ours;
    report("Proctor, sustained", rate, "trials/s", None);
    report("how many times docker run's best", rate / best, "times", Some(("at least 1.5", rate / best >= 1.5)));
}
