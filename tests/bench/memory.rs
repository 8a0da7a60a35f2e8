//! The server's peak memory through many trials, and while it refuses what is too large.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use futures_util::{StreamExt, stream};
use serde_json::json;

use crate::{
    harness::{Raw, Server, answer, archive, fixtures::*, outcome, patch},
    timing::report,
};

const TRIALS: usize = 5000;
/// Unless `PROCTOR_BENCH_FULL` is set, one trial in this many runs in a container.
const CONTAINER_EVERY: usize = 25;
const MIB: usize = 1 << 20;
const BOMB_MIB: usize = 10 << 10;

/// The most that the process has had resident since it started.
pub fn peak_mb(server: &Server) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{}/status", server.pid().as_raw_nonzero())).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    line.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
}

/// From now on the peak counts from what is resident.
pub fn reset_peak(server: &Server) {
    std::fs::write(format!("/proc/{}/clear_refs", server.pid().as_raw_nonzero()), "5").unwrap();
}

/// Reports the peak, and restarts the server so that the next one stands alone.
async fn settle(server: &mut Server, what: &str) {
    let peak = peak_mb(server);
    report(&format!("peak memory {what}"), peak, "MB", Some(("under 150 MB", peak < 150.0)));
    server.stop().await;
    server.start_again().await;
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// A tar.gz of 10 GiB of zeros. gzip members can be joined, so one compressed mebibyte serves for all.
fn bomb(files: usize) -> Vec<u8> {
    let (zeros, each, mut packed) = (gzip(&vec![0; MIB]), BOMB_MIB / files, Vec::new());
    for n in 0..files {
        let mut header = tar::Header::new_gnu();
        header.set_path(format!("workspace/{n}")).unwrap();
        header.set_size((each * MIB) as u64);
        header.set_mode(0o644);
        header.set_cksum();
        packed.extend(gzip(header.as_bytes()));
        packed.extend(zeros.repeat(each));
    }
    [packed, gzip(&[0; 1024])].concat()
}

async fn many_trials(server: &Server, container_every: usize) {
    let agent = &server.agent();
    let trials = stream::iter(0..TRIALS).for_each_concurrent(8, async |n| {
        let (task, submission, graded) = if n % container_every == 0 {
            ("leap", leap_source(&format!("{LEAP_FIX}# {n}\n")), "strict pass")
        } else if n % 2 == 0 {
            ("quiz", answer(json!({"moons": n})), "strict fail wrong_answer")
        } else {
            let stale = format!("--- a/leap.py\n+++ b/leap.py\n@@ -1 +1 @@\n-absent {n}\n+present\n");
            ("leap", patch(stale), "strict fail invalid_submission")
        };
        assert_eq!(outcome(&agent.submit(task, &submission).await), graded);
    });
    trials.await;
}

pub async fn run() {
    let mut server = Server::start().await;
    server.seal(&leap("leap")).await;
    server.seal(&quiz("quiz")).await;

    let spaces = " ".repeat(MIB);
    for (what, framing, piece) in [
        ("declared", format!("Content-Length: {}", 400 * MIB), spaces.clone()),
        ("chunked", "Transfer-Encoding: chunked".to_owned(), format!("{MIB:x}\r\n{spaces}\r\n")),
    ] {
        let mut upload = Raw::submission(&server, &framing).await;
        for _ in 0..400 {
            upload.send(&piece).await;
        }
        assert_eq!(upload.status().await, Some(413));
        drop(upload);
        settle(&mut server, &format!("refusing a body of 400 MiB, {what}")).await;
    }
    for (what, packed) in [("one file", bomb(1)), ("10,240 files", bomb(BOMB_MIB))] {
        let trial = server.agent().submit("leap", &archive(&packed)).await;
        assert!(outcome(&trial) == "strict fail invalid_submission" && trial.to_string().contains("large"), "{trial}");
        settle(&mut server, &format!("refusing a submission of 10 GiB in {what}")).await;
        server.author().upload("/v1/tasks", "application/gzip", packed).await.expect_problem(413, "unpacks");
        settle(&mut server, &format!("refusing a task of 10 GiB in {what}")).await;
    }

    let full = std::env::var_os("PROCTOR_BENCH_FULL").is_some_and(|value| value == "1");
    let every = if full { 1 } else { CONTAINER_EVERY };
    many_trials(&server, every).await;
    settle(&mut server, &format!("through {TRIALS} trials, {} in containers", TRIALS / every)).await;
}
