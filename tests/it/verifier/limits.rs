//! A submission that runs away fails for the right reason, and a request past a limit is refused.

use serde_json::json;

use crate::harness::{Case, Server, archive, files, fixtures::*, tar_gz};

const MIB: usize = 1 << 20;

#[tokio::test]
async fn runaway_code_fails_for_its_own_reason_and_leaves_no_container() {
    let mut server = Server::start().await;
    let task = leap("tight").keys("sandbox = {timeout_seconds = 6, memory_mb = 192, pids = 32, disk_mb = 16}");
    let stubborn = "signal.signal(signal.SIGTERM, signal.SIG_IGN)\nos.fork() or os.setsid()\ntime.sleep(900)";
    let confined = "assert os.geteuid() > 0 and dict(socket.if_nameindex()) == {1: 'lo'}";
    let unbuilt = "build_failed tests_missing";
    let cases = [
        Case::fails("deaf to SIGTERM, with a detached child", "timeout", leap_fix_after(stubborn)),
        Case::fails("endless output", "timeout crashed", leap_fix_after("while True: os.write(2, b'.' * 4096)")),
        Case::fails("too much memory", "out_of_memory", leap_fix_after("hoard = b'm' * (600 << 20)")),
        Case::fails("the exit status of a kill", "crashed tests_missing", leap_fix_after("os._exit(128 + 9)")),
        Case::fails("a kill of its own", "crashed", leap_fix_after("os.kill(os.getpid(), 9)")),
        Case::fails(
            "too many processes",
            unbuilt,
            leap_fix_after("for _ in range(99): subprocess.Popen(['sleep', '5'])"),
        ),
        Case::fails("too much disk", unbuilt, leap_fix_after("open('/tmp/fill', 'wb').write(bytes(48 << 20))")),
        Case::fails(
            "odd bytes in a failure",
            "tests_failed",
            leap_source("def is_leap(_): raise OSError('\\0 \\udcff')"),
        ),
        Case::passes("noisy", leap_fix_after("os.write(1, (b'\\xfe\\0' + 'å'.encode()) * (2 << 20))")),
        Case::passes("a child that outlives it", leap_fix_after("subprocess.Popen(['sleep', '900'])")),
        Case::passes("not root, and with loopback alone", leap_fix_after(confined)),
    ];
    server.check(&task, cases).await;
    server.until_no_containers().await;
    assert!(server.stop().await.success());
}

#[tokio::test]
async fn a_stored_log_keeps_its_head_and_tail() {
    let server = Server::builder().flags("--max-log-kb 16").start().await;
    server.seal(&leap("leap").keys("args = ['-s']")).await;
    let noisy = leap_fix_after("os.write(1, b'first words' + b'.' * 900_000 + b'last words')");
    let id = server.agent().enqueue("leap", &noisy).await;
    server.agent().finished(&id).await;

    let log = server.reviewer().get(&format!("/v1/trials/{id}/log")).await.text();
    assert!(log.contains("first words") && log.contains("last words") && log.len() < 17 * 1024, "{log}");
}

#[tokio::test]
async fn what_is_past_a_stated_size_is_refused() {
    let flags = "--max-task-mb 1 --max-task-files 9 --max-submission-mb 1 --max-submission-files 5 --max-body-mb 1";
    let server = Server::builder().flags(flags).start().await;
    let names: Vec<_> = (0..10).map(|number| format!("{number}.txt")).collect();
    let cases = [
        Case::fails("an archive bomb", "invalid_submission", archive(tar_gz([("zeros", vec![0; 32 * MIB])]))),
        Case::fails("a crowded archive", "invalid_submission", archive(tar_gz(names.iter().map(|name| (name, ""))))),
        Case::fails(
            "too many files",
            "invalid_submission",
            names.iter().fold(files(&[]), |all, name| all.and(name, "")),
        ),
    ];
    server.check(&leap("leap"), cases).await;

    let bomb = quiz("bomb").file("workspace/zeros", "0".repeat(32 * MIB));
    let crowded = names.iter().fold(quiz("crowded"), |task, name| task.file(&format!("workspace/{name}"), ""));
    for task in [bomb, crowded] {
        server.author().upload("/v1/tasks?wait=60", "application/gzip", task.packed()).await.expect_problem(413, "");
    }
    // Whether a client that is still sending gets to read the refusal is a race, so one try proves little.
    let oversized = bytes::Bytes::from(leap_source(&"#".repeat(8 * MIB)).to("leap").to_string());
    for _ in 0..30 {
        server.agent().upload("/v1/trials", "application/json", oversized.clone()).await.expect_problem(413, "limit");
    }
    let long_reason = json!({"reason": "r".repeat(MIB + 1)});
    server.author().post("/v1/tasks/leap/revocations", long_reason).await.expect_problem(413, "");
    assert_eq!(server.agent().list("/v1/trials").await.len(), 3);
}

#[tokio::test]
async fn a_full_queue_turns_away_its_own_principal_alone() {
    let server = Server::builder().flags("--max-queued-trials 2").start().await;
    server.seal(&leap("leap").keys("sandbox.timeout_seconds = 600")).await;
    let stuck = leap_fix_after("time.sleep(600)").to("leap");
    for _ in 0..2 {
        server.agent().post("/v1/trials", stuck.clone()).await.expect(202);
    }

    let reply = server.agent().post("/v1/trials", stuck.clone()).await;
    reply.expect_problem(429, "");
    assert!(reply.headers["retry-after"].to_str().unwrap().parse::<u32>().unwrap() > 0);
    assert_eq!(server.agent().list("/v1/trials").await.len(), 2);
    server.principal("patient", &["agent"]).await.post("/v1/trials", stuck).await.expect(202);
}

#[tokio::test]
async fn a_submission_that_does_not_fit_the_disk_is_told_so() {
    let server = Server::start().await;
    server.seal(&leap("small").keys("sandbox.disk_mb = 1")).await;
    let trial = server.agent().submit("small", &leap_right().and("large.txt", "x".repeat(2 << 20))).await;
    assert_eq!(trial["verdict"]["reason"], "invalid_submission");
    assert!(trial["verdict"]["detail"].as_str().unwrap().contains("`disk_mb` is 1"), "{trial}");
}
