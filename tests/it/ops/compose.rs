//! The Compose file grades, and a container that plays the agent reaches only the API.

use crate::harness::{Compose, docker, eventually, fixtures::*, python_image};

/// They hold what would break a URL or an SQL string.
const PASSWORDS: &str = r#"PROCTOR_SUPERUSER_PASSWORD="mark-super'user"
PROCTOR_OWNER_PASSWORD="mark-owner's @:/?"
PROCTOR_SERVICE_PASSWORD="service's @:/?%41""#;

const TOKENS: &str = "find / /var/lib/proctor -xdev -path '*/tokens/admin' -readable | grep -q .";
/// `find` takes a mounted socket for the plain file under it.
const ENGINE: &str = "test -S /var/run/docker.sock || find / -xdev -type s | grep -q .";

fn connects(host: &str, port: u16) -> String {
    format!("timeout 5 bash -c ': </dev/tcp/{host}/{port}'")
}

/// Whether the probe succeeded. A container that fails to run it is no answer.
fn answer(command: &[&str], probe: &str) -> bool {
    let script = format!("if {probe}; then echo yes; else echo no; fi");
    docker(&[command, &["bash", "-c", &script]].concat()).unwrap() == ["yes"]
}

#[tokio::test]
async fn compose_grades_a_trial_and_an_agent_reaches_only_the_api() {
    // The worker's container lacks this machine's proxy settings, so the task's image is made out here.
    python_image().await;
    let compose = Compose::prepare(PASSWORDS).await;
    for password in ["PROCTOR_SUPERUSER_PASSWORD", "PROCTOR_OWNER_PASSWORD", "PROCTOR_SERVICE_PASSWORD"] {
        compose.run_with(&[(password, "")], &["config"]).expect_err(password);
    }
    compose.run(&["up", "--detach", "--no-build"]).unwrap();
    let [api, worker, database] = ["api", "worker", "database"].map(|service| compose.container(service));
    eventually("the API listens", async || answer(&["exec", &api], &connects("127.0.0.1", 7780))).await;
    eventually("the API is ready", async || compose.client(None).get("/readyz").await.status == 200).await;
    assert_eq!(compose.as_role("author").try_seal(&leap("leap")).await["state"], "sealed");
    let agent = compose.as_role("agent");
    assert_eq!(agent.submit("leap", &leap_wrong()).await["verdict"]["outcome"], "fail");
    let verdict = agent.submit("leap", &leap_right()).await["verdict"].take();
    assert!(verdict["outcome"] == "pass" && verdict["class"] == "strict", "{verdict}");

    // The agent is root, and has the service's image. Its resolver is its own loopback, so no question leaves the project.
    let network = format!("--network={}_agents", compose.name);
    let playing =
        ["run", "--rm", "--user=0", "--entrypoint=", "--dns=127.0.0.1", "--dns-search=.", &network, &compose.name];
    let listing =
        format!("proctor task list --url http://api:7780 --token={} | grep -q leap", agent.token.as_ref().unwrap());
    assert!(answer(&playing, &format!("{} && {listing}", connects("api", 7780))));
    let inspect = |container: &str, format: &str| docker(&["inspect", "--format", format, container]).unwrap().concat();
    let address = inspect(&database, "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}");
    // Each probe, and a container from which it must succeed.
    let probes = [
        (connects("database", 5432), &worker),
        (connects(&address, 5432), &worker),
        (ENGINE.to_owned(), &worker),
        (TOKENS.to_owned(), &api),
    ];
    for (probe, control) in &probes {
        eventually(probe, async || answer(&["exec", control.as_str()], probe)).await;
        assert!(!answer(&playing, probe), "the agent succeeded at {probe}");
    }
    for path in ["/tokens/admin", "/..%2Ftokens%2Fadmin", "/var/lib/proctor/tokens/admin", "/containers/json"] {
        assert_eq!(agent.get(path).await.status, 404, "{path}");
    }

    // Nor does taking over one service give the rest.
    assert!(!answer(&["exec", &api], ENGINE) && !answer(&["exec", &worker], TOKENS));
    assert!(
        !inspect(&api, "{{.Config.Env}}").contains("mark-") && !inspect(&worker, "{{.Config.Env}}").contains("mark-")
    );
    let ports = [&api, &worker, &database].map(|container| docker(&["port", container]).unwrap()).concat();
    assert!(ports.len() == 1 && ports[0].starts_with("7780/tcp -> 127.0.0.1:"), "{ports:?}");
    let roles = "PGPASSWORD=$PASSWORD psql -At -h 127.0.0.1 -U proctor -c \"SELECT DISTINCT usename,
        has_table_privilege(usename, 'ledger', 'INSERT, UPDATE') FROM pg_stat_activity WHERE application_name = 'proctor'\"";
    assert_eq!(docker(&["exec", &database, "sh", "-c", roles]).unwrap(), ["proctor_service|f"]);
}
