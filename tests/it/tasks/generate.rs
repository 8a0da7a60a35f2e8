//! `proctor generate`, on a tiny Python project and a tiny crate.

use std::{fs, path::Path};

use proctor::{
    domain::{Tree, TreeLimit},
    formats::folder,
};
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Server, files};

const SHOP: &[(&str, &str)] = &[
    ("shop/__init__.py", ""),
    ("shop/_prices.py", "def fee(weight):\n    return weight + 7\n"),
    ("shop/prices.py", "from ._prices import fee\n\n\ndef total(net, weight) -> int:\n    return net + fee(weight)\n"),
    ("shop/unused.py", "def half(number):\n    return number // 2\n"),
    ("build/lib/shop/_prices.py", "def fee(weight):\n    return weight + 7\n"),
    (
        "tests/test_prices.py",
        "import os, pytest\nfrom shop.prices import total\n\ndef test_order():\n    assert total(10, 3) == 20\n\n\
         def test_broken():\n    assert total(0, 0) == 1\n\n\
         @pytest.mark.parametrize('noise', [os.urandom(8).hex()])\ndef test_restless(noise):\n    assert noise\n",
    ),
];

const CRATE: &[(&str, &str)] = &[
    ("Cargo.toml", "[package]\nname = 'tiny'\nversion = '0.1.0'\nedition = '2021'\n"),
    (
        "src/lib.rs",
        "pub fn sum(a: u8, b: u8) -> u8 {\n    a + b\n}\n\npub fn unused(a: u8, b: u8) -> bool {\n    a < b\n}\n\n\
         #[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(crate::sum(5, 3), 8);\n    }\n}\n",
    ),
];

fn desk(project: &[(&str, &str)]) -> TempDir {
    let dir = TempDir::new().unwrap();
    folder::write(&Tree::of(project), &dir.path().join("repo")).unwrap();
    dir
}

async fn generate(dir: &TempDir, args: &str) -> (i32, Value) {
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_proctor"));
    let output = command.args(["generate", "--json"]).args(args.split(' ')).current_dir(dir).output().await.unwrap();
    (output.status.code().unwrap(), serde_json::from_slice(&output.stdout).unwrap())
}

/// A server on which all of the pool in `a` has sealed.
async fn seal(dir: &TempDir) -> Server {
    let server = Server::start().await;
    let output = server.cli("author", &["task", "seal", dir.path().join("a").to_str().unwrap()]).await;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    server
}

fn read(dir: &Path) -> Tree {
    folder::read(dir, TreeLimit { bytes: 1 << 20, files: 1000 }).unwrap()
}

fn text<'a>(tree: &'a Tree, path: &str) -> &'a str {
    str::from_utf8(tree.get(path).unwrap_or_else(|| panic!("{path} is missing")).content()).unwrap()
}

#[tokio::test]
async fn a_python_pool_seals_gives_nothing_away_and_is_the_same_after_a_resume() {
    let dir = desk(SHOP);
    let (code, pool) = generate(&dir, "repo --out a --count 2 --seed 5 --stratify module").await;
    assert_eq!(code, 0, "{pool:#}");
    assert_eq!(pool["modules"], serde_json::json!({"shop/_prices.py": 1, "shop/prices.py": 1}));
    let made = read(&dir.path().join("a"));
    assert!(made.paths().all(|path| !path.as_str().contains("/build/")));
    assert_eq!(text(&made, "base/workspace/shop/_prices.py"), "def fee(weight):\n    raise NotImplementedError\n");
    for task in pool["tasks"].as_array().unwrap() {
        let file = |name| text(&made, &format!("{}/{name}", task["folder"].as_str().unwrap()));
        assert!(file("prompt.md").contains("`test_order`") && !file("prompt.md").contains("prices"));
        assert!(file("task.toml").contains("::test_broken") && file("task.toml").contains("::test_restless\""));
        assert_eq!((&task["required"], &task["failing"]), (&1.into(), &1.into()));
    }

    assert_eq!(generate(&dir, "repo --out b --count 1 --seed 5 --stratify module --jobs 1").await.0, 0);
    let (_, again) = generate(&dir, "repo --out b --count 2 --seed 5 --stratify module --compare a").await;
    assert_eq!(read(&dir.path().join("b")), made);
    assert_eq!(again["overlap"][0]["same_bug"].as_array().unwrap().len(), 2);
    let (code, refused) = generate(&dir, "repo --out b --count 2 --seed 6 --stratify module").await;
    assert!(code == 2 && refused.to_string().contains("other sources, options or seed"), "{refused}");

    let server = seal(&dir).await;
    let (id, module) = (pool["tasks"][0]["id"].as_str().unwrap(), pool["tasks"][0]["module"].as_str().unwrap());
    let original = SHOP.iter().find(|(path, _)| *path == module).unwrap();
    assert_eq!(server.agent().submit(id, &files(&[*original])).await["verdict"]["outcome"], "pass");
}

#[tokio::test]
async fn cross_module_tells_a_private_module_from_its_namesake_and_a_short_pool_says_so() {
    let dir = desk(SHOP);
    let (code, pool) = generate(&dir, "repo --out a --count 3 --cross-module --blind --hidden-tests").await;
    assert_eq!((code, &pool["modules"]), (1, &serde_json::json!({"shop/_prices.py": 1})), "{pool:#}");
    let made = read(&dir.path().join("a"));
    assert!(!text(&made, &format!("{}/prompt.md", pool["tasks"][0]["folder"].as_str().unwrap())).contains("test_"));
    let tests: Vec<_> = made.paths().map(|path| path.as_str()).filter(|path| path.contains("test_prices")).collect();
    assert_eq!(tests, ["base/hidden/tests/test_prices.py"]);
}

#[tokio::test]
async fn a_crate_with_only_inline_tests_gives_a_task_that_seals() {
    let dir = desk(CRATE);
    let (code, pool) = generate(&dir, "repo --out a --count 1 --hidden-tests --jobs 1").await;
    assert_eq!((code, &pool["tasks"][0]["function"]), (0, &"sum".into()), "{pool:#}");
    assert_eq!(pool["notes"], serde_json::json!([]));
    let made = read(&dir.path().join("a"));
    assert!(
        made.iter()
            .all(|(path, _)| path.as_str().contains("/hidden/") || !text(&made, path.as_str()).contains("assert_eq"))
    );
    let tasks = seal(&dir).await.author().list("/v1/tasks").await;
    assert_eq!(tasks.len(), 2);
}

#[tokio::test]
async fn bad_input_is_refused_by_its_cause_and_nothing_is_written_over() {
    let dir = desk(SHOP);
    fs::create_dir(dir.path().join("empty")).unwrap();
    let before = read(dir.path());
    for (args, cause) in [
        ("missing --out a", "cannot read the folder"),
        ("empty --out a", "neither a Cargo.toml"),
        ("repo/shop --out a", "--tests"),
        ("repo --out a --source nowhere", "--source"),
        ("repo --out a --verifier answer", "pytest or cargo"),
        ("repo --out a --compare empty", "not the record of a pool"),
        ("repo --out repo/shop", "is not empty"),
    ] {
        let (code, error) = generate(&dir, args).await;
        assert!(code == 2 && error.to_string().contains(cause), "{args}: {error}");
    }
    assert_eq!(read(dir.path()), before);
}
