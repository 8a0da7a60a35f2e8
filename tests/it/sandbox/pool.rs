//! The pool of started containers, and the clock that load cannot run down.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use futures_util::future::join_all;
use proctor::sandbox::{Pool, PoolConfig, Sandbox};

use super::support::{Rig, eventually, job, log};
use crate::harness::{Server, docker, fixtures::*};

fn pool(rig: &Rig, size: usize, idle_seconds: u64) -> Pool {
    Pool::new(
        Arc::new(rig.docker.clone()),
        PoolConfig { size, idle: Duration::from_secs(idle_seconds), trials_per_container: 1 },
    )
}

async fn says(pool: &Pool, rig: &Rig, command: &str) -> String {
    log(&pool.run(&rig.spec, job(command, &[("secret", "42")]), "trial.1").await.unwrap())
}

fn waiting(rig: &Rig) -> Vec<String> {
    let own = format!("--filter=label=proctor.installation={}", rig.installation);
    docker(&["ps", "--quiet", "--no-trunc", &own, "--filter=label=proctor.attempt=pool"]).unwrap()
}

/// Runs a kind twice, which is what makes the pool stock it, and gives the container that then waits.
async fn stock(pool: &Pool, rig: &Rig) -> String {
    for _ in 0..2 {
        says(pool, rig, "true").await;
    }
    eventually("one container waits", async || waiting(rig).len() == 1 && rig.containers().await.len() == 1).await;
    waiting(rig).remove(0)
}

#[tokio::test]
async fn a_waiting_container_holds_no_material_and_serves_one_run() {
    let rig = Rig::on_docker().await;
    let pool = pool(&rig, 2, 600);
    let first = stock(&pool, &rig).await;
    assert_eq!(docker(&["exec", &first, "find", "/workspace", "/tmp", "-type", "f"]).unwrap(), [""; 0]);
    docker(&["exec", &first, "touch", "/tmp/first"]).unwrap();
    assert_eq!(says(&pool, &rig, "ls /tmp/first").await, "/tmp/first");

    let report = "ls /tmp; touch /tmp/used; cat /proc/self/cgroup /proc/1/stat | md5sum";
    let mut seen = BTreeSet::new();
    for _ in 0..4 {
        let said = says(&pool, &rig, report).await;
        assert!(said.starts_with("home\n") && said.lines().count() == 2 && seen.insert(said.clone()), "{said}");
    }
    eventually("the used ones are gone", async || matches!(rig.containers().await.len(), 1 | 2)).await;
    assert!(!rig.containers().await.contains(&first));
    pool.shutdown().await;
    rig.finish().await;
}

#[tokio::test]
async fn other_limits_never_get_a_waiting_container_and_one_that_died_costs_nothing() {
    let mut rig = Rig::on_docker().await;
    let pool = pool(&rig, 1, 600);
    let first = stock(&pool, &rig).await;
    rig.spec.limits.disk_mb = 7;
    assert_eq!(says(&pool, &rig, "df -m --output=size /tmp | tail -1").await, "7");
    assert_eq!(waiting(&rig), [first.as_str()]);

    rig.spec.limits = Default::default();
    docker(&["kill", &first]).unwrap();
    assert_eq!(says(&pool, &rig, "cat secret").await, "42");
    pool.shutdown().await;
    rig.finish().await;
}

#[tokio::test]
async fn the_pool_empties_when_demand_ends() {
    let rig = Rig::on_docker().await;
    let pool = pool(&rig, 2, 5);
    stock(&pool, &rig).await;
    eventually("the pool is empty", async || pool.sweep().await.is_ok() && rig.containers().await.is_empty()).await;
    rig.finish().await;
}

#[tokio::test]
async fn a_right_cpu_heavy_submission_passes_alone_and_on_a_crowded_worker_and_a_slow_one_does_not() {
    // Each trial asks for a CPU, so this worker runs twice what a machine with two can.
    let server = Server::builder().flags("--worker-cpus 4 --pool-size 2").start().await;
    server
        .seal(
            &leap("leap")
                .keys("isolation = 'separate'\nsandbox = { timeout_seconds = 3, memory_mb = 256, disk_mb = 64 }"),
        )
        .await;
    let burning = |seconds: f64, processes: usize| {
        leap_fix_after(&format!(
            "for _ in range({processes}):\n if not os.fork():\n  while time.process_time() < {seconds}: pass\n  os._exit(0)\n\
             for _ in range({processes}): os.wait()"
        ))
    };
    let reason = async |submission| server.agent().submit("leap", &submission).await["verdict"]["reason"].clone();
    assert!(reason(burning(1.6, 1)).await.is_null());
    let crowd = join_all((0..6).map(|n| reason(burning(1.6 + f64::from(n) / 1e4, 1)))).await;
    assert!(crowd.iter().all(|reason| reason.is_null()), "{crowd:?}");
    // Crowding its own CPU buys a submission no time, and neither does sleep.
    let sleeping = leap_fix_after("time.sleep(30)");
    assert_eq!(join_all([burning(1.0, 5), sleeping].map(reason)).await, ["timeout", "timeout"]);
}

#[tokio::test]
async fn modules_from_an_earlier_containers_bytecode_behave_like_any_other() {
    let server = Server::start().await;
    server.seal(&leap("leap")).await;
    let checks = "import importlib, importlib.machinery, inspect, re, textwrap, unittest.mock, xml.dom\n\
        assert type(textwrap.__loader__) is importlib.machinery.SourceFileLoader\n\
        assert 'def dedent' in inspect.getsource(importlib.reload(textwrap))\n\
        assert textwrap.wrap('a well-kept secret', 8) == ['a well-', 'kept', 'secret']\n\
        assert re._compiler.compile.__module__ == 're._compiler'";
    let trial = server.author().submit("leap", &leap_fix_after(checks)).await;
    assert_eq!(trial["verdict"]["outcome"], "pass", "{trial}");
}

#[tokio::test]
async fn a_module_that_setup_changed_is_the_one_that_trials_import() {
    let setup = "sandbox.setup = ['echo MARK = 7 >> $(python -c \"import pluggy; print(pluggy.__file__)\")', \
        'python -c \"import pluggy\"']";
    let test = "import pluggy\n\ndef test_mark():\n    assert pluggy.MARK == 7\n";
    let server = Server::start().await;
    server.seal(&leap("leap").keys(setup).file("hidden/test_mark.py", test)).await;
    let verdict = &server.author().submit("leap", &leap_right()).await["verdict"];
    assert_eq!((&verdict["outcome"], &verdict["required"]), (&"pass".into(), &3.into()));
}

#[tokio::test]
async fn a_full_pool_gives_a_container_of_the_kind_with_most_to_another_kind() {
    let mut rig = Rig::on_docker().await;
    let pool = pool(&rig, 2, 600);
    let burst = async |rig: &Rig| drop(join_all((0..3).map(|_| says(&pool, rig, "true"))).await);
    eventually("the pool is full", async || {
        burst(&rig).await;
        waiting(&rig).len() == 2
    })
    .await;
    rig.spec.limits.disk_mb = 7;
    let is_small = |id: &String| {
        docker(&["inspect", "--format={{.HostConfig.Tmpfs}}", id]).is_ok_and(|said| said.concat().contains("size=7m"))
    };
    burst(&rig).await;
    eventually("each kind has one", async || {
        let waiting = waiting(&rig);
        waiting.len() == 2 && waiting.iter().filter(|id| is_small(id)).count() == 1
    })
    .await;
    pool.shutdown().await;
    rig.finish().await;
}
