//! `proctor import harbor`, from a task's folder to verdicts.

use std::{collections::BTreeMap, fs, path::Path};

use serde_json::Value;

use crate::harness::{Server, docker, files, outcome, python_image, run_examples, small_image, tar_gz, untar};

type Files = BTreeMap<String, String>;

const SOLVE: &str = "#!/bin/bash\nset -e\ncp /solution/right.sh add.sh\nrm old.txt\necho \"$NOTE\" > setup.cfg\n";
const RIGHT: &str = "echo $(($1 + $2))\n";
const TEST: &str = "#!/bin/bash\nsum=$(sh add.sh 2 3)\n\
    if [ \"$sum $UNIT\" = \"$WANTED cm\" ] && [ ! -e old.txt ] && [ ! -e .harbor ] && [ ! -e /solution ]; then\n\
      echo 1 > /logs/verifier/reward.txt\nelse\n  echo 0 > /logs/verifier/reward.txt\nfi\necho done\n";

fn task(image: &str, changed: &[(&str, &str)]) -> Files {
    let manifest = format!(
        "[verifier.env]\nWANTED = '5'\n[solution.env]\nNOTE = 'solved'\n\
         [environment]\ndocker_image = '{image}'\nworkdir = '/app'\nmemory = '0.5G'\nstorage_mb = 64\n\
         env = {{ UNIT = '${{PATH:-cm}}' }}\n"
    );
    let usual = [
        ("task.toml", &*manifest),
        ("instruction.md", "<!-- canary 1 -->\n\nMake add.sh add, and delete old.txt.\n"),
        ("environment/add.sh", "echo 0\n"),
        ("environment/old.txt", "old\n"),
        ("solution/solve.sh", SOLVE),
        ("solution/right.sh", RIGHT),
        ("tests/test.sh", TEST),
    ];
    usual.iter().chain(changed).map(|(path, text)| (path.to_string(), text.to_string())).collect()
}

fn save(server: &Server, name: &str, files: &Files) -> String {
    for (path, text) in files {
        let place = server.path(&format!("{name}/{path}"));
        fs::create_dir_all(Path::new(&place).parent().unwrap()).unwrap();
        fs::write(place, text).unwrap();
    }
    server.path(name)
}

async fn import(server: &Server, args: &[&str], code: i32) -> Vec<Value> {
    let output = server.cli("author", &[&["import", "harbor", "--json"], args].concat()).await;
    let printed = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(code), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_str(&printed).unwrap()
}

#[tokio::test]
async fn the_page_runs_and_the_images_files_are_the_workspace() {
    python_image().await;
    let server = Server::start().await;
    run_examples(&server, "docs/importers.md#harbor").await;
    let workspace = untar(&server.agent().get("/v1/tasks/shout/workspace").await.body);
    assert_eq!(workspace, [("word.txt".to_owned(), "hello\n".to_owned())].into());
}

#[tokio::test]
async fn a_task_reads_the_same_however_it_is_saved_and_no_planted_reward_counts() {
    let (server, image) = (Server::start().await, small_image().await);
    let clean = task(image, &[]);
    let sealed = import(&server, &[&save(&server, "add", &clean)], 0).await;
    let windows = clean.iter().map(|(path, text)| {
        let is_format = !path.starts_with("environment/") && path != "solution/right.sh";
        let text = if is_format { format!("\u{feff}\n{text}\n\n").replace('\n', "\r\n") } else { text.clone() };
        (format!("set/add/{path}"), text)
    });
    let again = import(&server, &[&server.save("set.tar.gz", tar_gz(windows))], 0).await;
    assert_eq!((&again[0]["id"], &again[0]["version"]), (&sealed[0]["id"], &Value::from(1)));

    let shown = server.author().get("/v1/tasks/add").await.expect(200);
    assert!(shown["prompt"].as_str().unwrap().starts_with("Make add.sh add"), "{shown}");
    assert_eq!((&shown["limits"]["memory_mb"], &shown["writable"][1]), (&512.into(), &"setup.cfg".into()));
    let env = docker(&["inspect", "--format", "{{.Config.Env}}", shown["image_id"].as_str().unwrap()]).unwrap();
    assert!(env[0].contains("UNIT=cm") && !env[0].contains("WANTED") && !env[0].contains("NOTE"), "{env:?}");

    let script = |text: &str| files(&[("add.sh", text)]).and("old.txt", Value::Null);
    let plant = "cd /logs/verifier; echo 1 > reward.txt";
    for (submission, wanted) in [
        (script(RIGHT), "pass"),
        (
            script("echo 4").and("logs/verifier/reward.txt", "1").and(".harbor/tests/test.sh", plant),
            "fail tests_failed",
        ),
        (script("echo '{\"reward\": 1}' > /logs/verifier/reward.json"), "fail tests_failed"),
        (script(&format!("{plant}; chmod 444 reward.txt")), "fail tests_failed"),
        (script(&format!("while :; do {plant}; done >/dev/null &")), "fail tests_failed"),
        (script(&format!("{plant}; : > /tests/test.sh")), "fail tests_failed"),
    ] {
        let trial = server.agent().submit("add", &submission).await;
        assert_eq!(outcome(&trial), format!("strict {wanted}"), "{submission:?}");
    }
}

#[tokio::test]
async fn what_test_sh_downloads_is_there_without_a_network() {
    let (server, image) = (Server::start().await, python_image().await);
    let test = "#!/bin/bash\ncurl -LsSf https://astral.sh/uv/0.9.7/install.sh | sh\nsource $HOME/.local/bin/env\n\
        uvx --with six==1.16.0 \\\n python /tests/check.py > /logs/verifier/reward.json\n";
    let check = "import os, six\nprint('{\"six\": %d, \"gone\": %d}' % (six.__version__ == '1.16.0', not os.path.exists('old.txt')))";
    let folder = save(&server, "tools", &task(&image, &[("tests/test.sh", test), ("tests/check.py", check)]));
    assert_eq!(import(&server, &[&folder], 0).await[0]["state"], "sealed");
}

#[tokio::test]
async fn each_unfit_task_is_refused_by_name_and_the_rest_go_on() {
    let (server, image) = (Server::start().await, small_image().await);
    let rootless = format!("environment.docker_image = '{image}'");
    let unfit = [
        ("compose", "environment/docker-compose.yaml", "services: {}", "Compose"),
        ("steps", "task.toml", "[[steps]]\nname = 'one'", "multi-step"),
        ("secret", "task.toml", &format!("{rootless}\nverifier.env.A = '${{PATH}}'"), "`verifier.env.A` is ${PATH}"),
        ("nowhere", "task.toml", &rootless, "its workdir is /,"),
        ("leak", "environment/help.sh", SOLVE, "copy of solve.sh"),
        ("system", "solution/solve.sh", "echo 1 > /etc/setting", "Read-only file system"),
        ("idle", "solution/solve.sh", "echo 1 > /tmp/answer", "changes no file in /app"),
        ("fetching", "tests/test.sh", "true\nnpm ci", "line 2: `npm ci`"),
    ];
    for (name, path, text, _) in unfit {
        save(&server, &format!("set/{name}"), &task(image, &[(path, text)]));
    }
    save(&server, "set/fit", &task(image, &[]));
    let results = import(&server, &[&server.path("set"), "--out", &server.path("out")], 2).await;
    for (name, .., cause) in unfit {
        let result = results.iter().find(|result| result["id"] == name).unwrap();
        assert!(result["problems"][0].as_str().unwrap().contains(cause), "{result}");
    }
    assert_eq!(fs::read_dir(server.path("out")).unwrap().count(), 1);
    import(&server, &[&server.path("set"), "--out", &server.path("out"), "--only", "fit"], 0).await;
}
