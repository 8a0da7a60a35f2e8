//! A check beside one plain run of its suite in a fresh container, and what many checks leave behind.

use std::time::Duration;

use crate::{
    harness::{Server, docker},
    repo::{Edit, Repo},
    timing::{Times, milliseconds, report, scaled},
};

const ROUNDS: usize = 3;
const SOURCE: &str = "def total(count):\n    return sum(number % 7 for number in range(count))\n";

/// Ten files of four tests, which compute for about 3 s in all.
fn tests() -> Vec<(String, String)> {
    let test =
        |n: usize| format!("def test_{n}():\n    assert total({}) == {}\n", 7 * (150_000 + n), 21 * (150_000 + n));
    let file = |file: usize| {
        (
            format!("tests/test_{file}.py"),
            (0..4).map(test).fold("from work import total\n".to_owned(), |all, one| all + &one),
        )
    };
    (0..10).map(file).collect()
}

pub async fn run() {
    let server = Server::builder().flags("--pool-size 2").start().await;
    let tests = tests();
    let files = tests.iter().map(|(path, text)| (path.as_str(), text.as_str())).chain([("work.py", SOURCE)]);
    let repo = Repo::new("work", &Vec::from_iter(files));
    repo.enrol(&server, &[]).await;
    let task = server.author().get("/v1/tasks/repo:work").await.expect(200);
    let mount = format!("--volume={}:/project:ro", repo.path().display());
    let plain =
        ["run", "--rm", "--network=none", "--cpus=1", &mount, "--workdir=/project", task["image_id"].as_str().unwrap()];
    let plain = [&plain[..], &["python3", "-m", "pytest", "-q", "-p", "no:cacheprovider"]].concat();

    let new_test = ("tests/test_0.py", "def test_0", "def test_new():\n    assert total(0) == 0\ndef test_0");
    let kinds: [(&str, &str, &[Edit]); 3] = [
        ("a passing change", "% 7", &[]),
        ("a passing change with a new test", "% 7", &[new_test]),
        ("a change that breaks every test", "% 6", &[]),
    ];
    for (what, text, more) in kinds {
        let (mut checks, mut runs) = (Vec::new(), Vec::new());
        for round in 0..ROUNDS {
            let edit = format!("{text} + 0 * {round}");
            let head = repo.branch(what, &[&[("work.py", "% 7", &*edit)], more].concat());
            tokio::time::sleep(Duration::from_secs(2)).await;
            let check = async {
                assert_eq!(repo.check(&server, &head, &[]).await["verdict"]["outcome"] == "pass", text == "% 7")
            };
            checks.push(milliseconds(check).await);
            runs.push(milliseconds(async { drop(docker(&plain).unwrap()) }).await);
        }
        let (check, run) = (Times::of(checks).median(), Times::of(runs).median());
        report(
            &format!("{what}, against a plain run of {run:.0} ms"),
            check / run,
            "times",
            Some(("at most 6", check <= 6.0 * run)),
        );
    }
    many_checks(&server).await;
}

/// Each check has a base of its own, and a tree of 2 MB.
async fn many_checks(server: &Server) {
    let data = (0..200)
        .map(|n| (format!("data/{n}.txt"), hex::encode(Vec::from_iter((0..5000).map(|_| rand::random::<u8>())))));
    let data = Vec::from_iter(data);
    let files = data.iter().map(|(path, text)| (path.as_str(), text.as_str()));
    let repo = Repo::new(
        "many",
        &Vec::from_iter(files.chain([("test_a.py", "def test_a(): pass\n"), ("requirements.txt", "pytest\n")])),
    );
    repo.enrol(server, &[]).await;
    let stored = async || -> (i64, i64) {
        let sizes = "SELECT (SELECT count(*) FROM repo_images),
            pg_total_relation_size('blobs') + pg_total_relation_size('trial_files') + pg_total_relation_size('repo_surveys')";
        sqlx::query_as(sizes).fetch_one(&mut server.sql().await).await.unwrap()
    };
    let (before, count) = (stored().await, scaled(1000));
    (0..count).for_each(|n| drop(repo.commit("Note", &[("README.md", "", &n.to_string())])));
    assert_eq!(repo.check_as(server, "ci", &["--history", &count.to_string()]).await["counts"]["unexercised"], count);
    let after = stored().await;
    report(
        &format!("images added by {count} checks"),
        (after.0 - before.0) as f64,
        "images",
        Some(("none", after.0 == before.0)),
    );
    report("stored for each check of a 2,000 kB tree", (after.1 - before.1) as f64 / 1000.0 / count as f64, "kB", None);
}
