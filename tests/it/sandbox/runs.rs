//! What goes into a run, and how it can end.

use proctor::domain::{
    File, FileKind, TreePath,
    run::{Ending, Limits},
};

use super::support::{Rig, job, log};

fn python(code: &str) -> String {
    format!("exec python -c '{code}'")
}

#[tokio::test]
async fn files_and_environment_go_in_and_events_stay_apart_from_the_log() {
    let rig = Rig::new().await;
    let mut job = job("./run; wc -c <link; cat 'é/a b' >&3", &[("é/a b", &"event".repeat(50_000)), ("empty", "")]);
    job.tree.insert(TreePath::new("run").unwrap(), File::new(FileKind::Executable, "echo $WORD >&2; cat empty"));
    job.tree.insert(TreePath::new("link").unwrap(), File::new(FileKind::Link, "é/a b"));
    job.env.insert("WORD".to_owned(), "값".to_owned());
    let output = rig.try_run(job).await.unwrap();
    assert_eq!((output.ending, log(&output).as_str()), (Ending::Exited(0), "값\n250000"));
    assert!(output.events == "event".repeat(50_000).as_bytes());
    rig.finish().await;
}

#[tokio::test]
async fn each_ending_is_told_apart_and_leaves_no_container() {
    let mut rig = Rig::new().await;
    let limits = |memory_mb, disk_mb| Limits { memory_mb, disk_mb, ..Limits::default() };
    let (usual, brief) = (Limits::default(), Limits { timeout_seconds: 0.5, ..Limits::default() });
    let shared = "import mmap, time; m = mmap.mmap(-1, 99 << 20); m.write(bytes(99 << 20)); time.sleep(9)";
    let mapped = "import mmap; f = open(\"big\", \"r+b\"); m = mmap.mmap(f.fileno(), 0); m[::4096]";
    let cases = [
        ("exit 3".to_owned(), usual, Ending::Exited(3)),
        ("exit 137".to_owned(), usual, Ending::Exited(137)),
        ("kill -SEGV $$".to_owned(), usual, Ending::Exited(139)),
        ("setsid sleep 600 & exit 0".to_owned(), usual, Ending::Exited(0)),
        ("trap '' TERM; setsid yes >/dev/null & yes".to_owned(), brief, Ending::Timeout),
        (python("b\"x\" * (1 << 30)"), limits(256, 1024), Ending::OutOfMemory),
        (python("b\"x\" * (80 << 20)"), limits(64, 1024), Ending::OutOfMemory),
        (python("b\"x\" * (1 << 30)"), limits(64, 1), Ending::OutOfMemory),
        (python(shared), limits(64, 1024), Ending::OutOfMemory),
        (format!("head -c 300M /dev/zero >big; {}", python(mapped)), limits(128, 512), Ending::Exited(0)),
        // A cluster cannot tell this kill from one for memory.
        (
            "prlimit --pid 1 --cpu=0:0; yes".to_owned(),
            usual,
            if rig.namespace.is_some() { Ending::OutOfMemory } else { Ending::Lost },
        ),
    ];
    for (command, limits, expected) in cases {
        rig.spec.limits = limits;
        let output = rig.try_run(job(&command, &[])).await;
        assert_eq!(output.map(|output| output.ending).map_err(|error| error.to_string()), Ok(expected), "{command}");
    }
    rig.becomes_empty().await;
}

#[tokio::test]
async fn the_start_of_the_log_outlives_the_supervisor() {
    let rig = Rig::new().await;
    let output = rig.run("echo so far; sleep 1; prlimit --pid 1 --cpu=0:0; sleep 30").await;
    assert!(matches!(output.ending, Ending::Lost | Ending::OutOfMemory), "{:?}", output.ending);
    assert_eq!(log(&output), "so far");
    rig.finish().await;
}

#[tokio::test]
async fn a_long_log_keeps_its_head_and_tail_within_the_limit() {
    let rig = Rig::new().await;
    let output = rig.run("echo first; head -c 20M /dev/zero; echo last").await;
    let text = log(&output);
    assert_eq!(output.log.len(), 4096);
    assert!(text.starts_with("first") && text.contains("cut here; 20971531 bytes") && text.ends_with("last"));
    rig.finish().await;
}

#[tokio::test]
async fn endless_events_stop_the_job_at_the_cap() {
    let rig = Rig::new().await;
    let output = rig.run("cat /dev/zero >&3").await;
    assert_eq!(output.ending, Ending::Exited(137));
    assert!((255 << 20..=256 << 20).contains(&output.events.len()));
    rig.finish().await;
}

#[tokio::test]
async fn a_tree_too_large_for_the_disk_is_a_failed_run() {
    let mut rig = Rig::new().await;
    rig.spec.limits.disk_mb = 1;
    let output = rig.try_run(job("true", &[("big", &"x".repeat(3 << 20)), ("next", "")])).await.unwrap();
    assert_eq!(output.ending, Ending::TooLarge);
    assert!(log(&output).contains("do not fit"));
    rig.finish().await;
}
