//! What is particular to Kubernetes. These need the cluster of `make test-kubernetes`, which passes `--include-ignored`.

use std::time::Duration;

use proctor::{
    domain::run::Runner,
    sandbox::{Pool, PoolConfig, Sandbox, SandboxError},
};
use serde_json::{Value, json};

use super::{
    cluster::{Namespace, configured},
    support::{Rig, eventually, job, log, named, recipe},
};

fn usual() -> Namespace {
    configured().expect("PROCTOR_TEST_ENGINE=kubernetes")
}

async fn rig_in(namespace: Namespace) -> Rig {
    Rig::within(Some(namespace), &recipe(named("python"), &[], &[])).await
}

async fn kubectl(args: &[&str]) -> String {
    usual().kubectl(args).await.unwrap()
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_restricted_namespace_admits_a_pod_of_one_user_and_names_the_cure_for_two() {
    let mut rig = rig_in(Namespace { name: format!("{}-restricted", usual().name), ..usual() }).await;
    assert!(rig.sandbox.check().await.unwrap().description.starts_with("Kubernetes v1."));
    assert_eq!(rig.says("echo admitted", &[]).await, "admitted");
    rig.spec.runner = Runner::Separate;
    let error = rig.try_run(job("true", &[])).await.unwrap_err();
    assert!(matches!(&error, SandboxError::Refused(why) if why.contains("baseline profile")), "{error}");
    rig.finish().await;
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_job_sees_nothing_of_the_cluster_and_cannot_write_to_its_node() {
    let recipe = recipe(named("python"), &[], &[]);
    let env = [("LC_ALL".to_owned(), "POSIX".to_owned())].into();
    let rig = Rig::of(&proctor::images::Recipe { env, ..recipe }).await;
    let look = "env | grep -e KUBERNETES -e LC_ALL; ls /var/run/secrets 2>/dev/null; ulimit -Hc; \
        for f in $(cut -d' ' -f2 /proc/mounts); do [ -f $f -a -w $f ] && echo $f; done";
    assert_eq!(rig.says(look, &[]).await, "0");
    assert_ne!(rig.says("id -u", &[]).await, rig.says("id -u", &[]).await);
    rig.finish().await;
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn two_users_get_closed_disks_and_their_supervisor_gives_up_chown() {
    let mut rig = Rig::new().await;
    rig.spec.runner = Runner::Separate;
    let ready = rig.sandbox.start(&rig.spec, "t", Duration::from_secs(60)).await.unwrap();
    let look = "stat -c '%a %u' /workspace /tmp /dev/shm /judge; grep ^CapPrm /proc/1/status | cut -f2";
    let said = kubectl(&["exec", &rig.containers().await[0], "--", "sh", "-c", look]).await;
    let user: u32 = said.split_whitespace().nth(1).unwrap().parse().unwrap();
    // KILL, SETGID and SETUID are bits 5 to 7.
    assert_eq!(said, format!("700 {user}\n700 {user}\n700 {user}\n700 {}\n00000000000000e0", user + 1));
    drop(ready);
    rig.finish().await;
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_pod_runs_a_job_only_once_it_has_proved_that_its_network_is_closed() {
    let firewalled = Namespace { runtime_class: Some("firewalled".to_owned()), ..usual() };
    let rig = rig_in(firewalled.clone()).await;
    assert_eq!(rig.says("ls /sys/class/net | grep -x eth0", &[]).await, "eth0");
    rig.finish().await;

    let (open, unprovable) = (Namespace { runtime_class: None, ..usual() }, Namespace { probe: None, ..firewalled });
    for (namespace, cure) in [(open, "NetworkPolicy"), (unprovable, "--kube-probe-address")] {
        let rig = rig_in(namespace).await;
        let error = rig.try_run(job("true", &[])).await.unwrap_err();
        assert!(matches!(&error, SandboxError::Unavailable(why) if why.contains(cure)), "{error}");
        assert!(rig.sandbox.check().await.unwrap_err().to_string().contains(cure));
        rig.finish().await;
    }
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_missing_namespace_or_runtime_class_fails_the_check_by_name() {
    let absent = || "absent".to_owned();
    for namespace in [Namespace { name: absent(), ..usual() }, Namespace { runtime_class: Some(absent()), ..usual() }] {
        let error = rig_in(namespace).await.sandbox.check().await.unwrap_err();
        assert!(error.to_string().contains("\"absent\" not found"), "{error}");
    }
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_pod_that_is_evicted_or_deleted_is_an_error() {
    for way in ["evict", "--grace-period=1", "--force"] {
        let rig = Rig::new().await;
        let (result, _) = tokio::join!(rig.try_run(job("sleep 60", &[])), async {
            let pod = rig.sleeper().await;
            if way != "evict" {
                return kubectl(&["delete", "pod", &pod, "--wait=false", way]).await;
            }
            let (body, namespace) = (tempfile::NamedTempFile::new().unwrap(), usual().name);
            let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
            std::fs::write(&body, eviction.to_string()).unwrap();
            let route = format!("/api/v1/namespaces/{namespace}/pods/{pod}/eviction");
            kubectl(&["create", "--raw", &route, "-f", body.path().to_str().unwrap()]).await
        });
        assert!(matches!(result, Err(SandboxError::Failed(_))), "{way}: {result:?}");
        rig.finish().await;
    }
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_full_quota_or_cluster_is_unavailable() {
    let namespace = Namespace { name: format!("quota-{}", uuid::Uuid::new_v4()), ..usual() };
    kubectl(&["create", "namespace", &namespace.name]).await;
    namespace.kubectl(&["create", "quota", "none", "--hard=pods=0"]).await.unwrap();
    let rig = rig_in(namespace.clone()).await;
    eventually("the quota is in force", async || {
        matches!(rig.try_run(job("true", &[])).await, Err(SandboxError::Unavailable(why)) if why.contains("exceeded quota"))
    })
    .await;
    rig.sandbox.check().await.unwrap();
    kubectl(&["delete", "namespace", &namespace.name, "--wait=false"]).await;

    let mut rig = Rig::new().await;
    rig.spec.limits.cpus = 4096.0;
    let error = rig.try_run(job("true", &[])).await.unwrap_err();
    assert!(matches!(&error, SandboxError::Unavailable(why) if why.contains("Insufficient cpu")), "{error}");
    rig.finish().await;
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_pooled_pod_serves_one_run_and_takes_its_attempt() {
    let rig = Rig::new().await;
    let pool =
        Pool::new(rig.sandbox.clone(), PoolConfig { size: 1, idle: Duration::from_secs(600), trials_per_container: 1 });
    for _ in 0..2 {
        assert_eq!(log(&pool.run(&rig.spec, job("ls /tmp; touch /tmp/used", &[]), "t.1").await.unwrap()), "home");
    }
    let of = async |attempt: &str| {
        usual().pods(&format!("proctor.installation={},proctor.attempt={attempt}", rig.installation)).await
    };
    eventually("one pod waits", async || of("pool").await.len() == 1).await;
    let waiting = of("pool").await;
    let pod: Value = serde_json::from_str(&kubectl(&["get", "pod", &waiting[0], "-o=json"]).await).unwrap();
    let limits = json!({"cpu": "1", "memory": "2Gi"});
    assert_eq!(pod["spec"]["containers"][0]["resources"], json!({"requests": limits, "limits": limits}));
    assert!(pod["spec"]["activeDeadlineSeconds"].as_u64().unwrap() > 600);
    tokio::select! {
        ended = pool.run(&rig.spec, job("sleep 60", &[]), "t.2") => panic!("{ended:?}"),
        () = eventually("it takes the attempt", async || of("t.2").await == waiting) => {}
    }
    pool.shutdown().await;
    rig.finish().await;
}

#[tokio::test]
#[ignore = "needs a cluster"]
async fn a_sweep_takes_only_its_own_installations_overdue_pods() {
    let (ours, theirs) = (Rig::new().await, Rig::new().await);
    let mut names = Vec::new();
    for (rig, deadline) in [(&ours, "1"), (&ours, "99999999999"), (&theirs, "1")] {
        let name = format!("left-{}", uuid::Uuid::new_v4());
        let labels = format!("--labels=proctor.installation={},proctor.deadline={deadline}", rig.installation);
        let unscheduled = r#"--overrides={"apiVersion": "v1", "spec": {"schedulerName": "none"}}"#;
        kubectl(&["run", &name, "--image=none", &labels, unscheduled]).await;
        names.push(name);
    }
    assert_eq!(ours.sandbox.sweep().await.unwrap(), 1);
    assert_eq!([ours.containers().await, theirs.containers().await].concat(), names[1..]);
    kubectl(&["delete", "pod", &names[1], &names[2]]).await;
}
