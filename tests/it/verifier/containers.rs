//! The pytest and cargo verifiers in real containers. `tests/runner` holds the runners' finer cases.

use proctor::{
    domain::{
        Tree,
        task::{self, Manifest, Verifier},
        verdict::{Reason, Results, Status},
    },
    execution::{Executor, RunContext},
    images::{BaseImage, ImageBuilder, Recipe},
    sandbox::{Docker, Sandbox},
    verifier::Purpose,
};

struct Task {
    docker: Docker,
    manifest: Manifest,
    image_id: String,
    workspace: Tree,
    hidden: Tree,
}

impl Task {
    async fn prepare(toml: &str, workspace: Tree, hidden: Tree) -> Self {
        let manifest = Manifest::parse(format!("id = 't'\n{toml}").as_bytes()).unwrap();
        let image = if manifest.verifier == Verifier::Cargo { "rust" } else { "python" };
        let docker = Docker::connect(&uuid::Uuid::new_v4().to_string()).await.unwrap();
        let workdir = manifest.sandbox.workdir().to_owned();
        let recipe = Recipe {
            base: BaseImage::Named(image.into()),
            setup: manifest.sandbox.setup.clone(),
            env: manifest.sandbox.env.clone(),
            workdir,
            workspace: workspace.clone(),
        };
        let image_id = ImageBuilder::new(docker.clone()).prepare(&recipe, &|_| {}).await.unwrap();
        Self { docker, manifest, image_id, workspace, hidden }
    }

    async fn grade(&self, submission: &[(&str, &str)]) -> (Results, Vec<u8>) {
        let mut tree = self.workspace.clone();
        tree.overlay(&Tree::of(submission));
        let mut folder = self.hidden.under("hidden").unwrap();
        folder.overlay(&self.workspace.under("workspace").unwrap());
        let task = &task::Task::assemble(self.manifest.clone(), &folder).unwrap();
        let (engine, image_id) = (&self.docker, &self.image_id);
        let mut executor =
            Executor::new(RunContext { engine, task, image_id, attempt: "verifiers", log_limit: 1 << 16 });
        let run = executor.run(&Default::default(), &tree, Purpose::Plain).await.unwrap();
        (run.results, run.log)
    }

    async fn expect(&self, submission: &[(&str, &str)], tests: &[(&str, Status)], fault: Option<Reason>) -> Results {
        let (results, log) = self.grade(submission).await;
        let found: Vec<_> = results.tests.iter().map(|(id, result)| (id.as_str(), result.status)).collect();
        let log = String::from_utf8_lossy(&log);
        assert_eq!((found.as_slice(), results.fault), (tests, fault), "{submission:?}\n{:?}\n{log}", results.notes);
        results
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn pytest_tells_right_from_wrong_from_unfinished() {
    const ID: &str = "tests/test_calc.py::test_doubles[a b]";
    const RIGHT: &str = "def double(n):\n    return n + n\n";
    let test = "import os, pytest, calc\n@pytest.mark.parametrize('n', [4], ids=['a b'])\n\
                def test_doubles(n, tmp_path):\n    assert calc.double(n) == int(os.environ['EXPECTED'])\n";
    let task = Task::prepare(
        "verifier = 'pytest'\nsandbox.env.EXPECTED = '8'",
        Tree::of(&[("src/calc.py", "def double(n):\n    return n\n"), ("pytest.ini", "[pytest]\naddopts = -n4 -x\n")]),
        Tree::of(&[("tests/test_calc.py", test)]),
    )
    .await;

    let right = [("src/calc.py", RIGHT), ("tests/test_mine.py", "import absent"), ("pytest.py", "raise OSError")];
    let results = task.expect(&right, &[(ID, Status::Passed)], None).await;
    assert_eq!(results.tests[ID].files, ["tests/test_calc.py"]);
    assert!(results.tools.keys().eq(["pytest", "python"]));

    let results = task.expect(&[], &[(ID, Status::Failed)], None).await;
    assert!(results.tests[ID].message.as_ref().unwrap().contains("4 == 8"));

    let results = task.expect(&[("src/calc.py", "def double(")], &[], Some(Reason::BuildFailed)).await;
    assert!(results.notes[0].contains("SyntaxError"));

    task.expect(&[("src/calc.py", "import os\ndef double(n):\n    os._exit(0)\n")], &[], Some(Reason::Crashed)).await;
    task.docker.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn cargo_rebuilds_the_submission_over_what_setup_built() {
    const ID: &str = "calc::api::doubles";
    let manifest = "[package]\nname = 'calc'\nversion = '0.1.0'\nedition = '2021'\n\
                    [[test]]\nname = 'plain'\nharness = false\n";
    let task = Task::prepare(
        "verifier = 'cargo'\nsandbox.setup = ['cargo build']",
        Tree::of(&[
            ("Cargo.toml", manifest),
            ("src/lib.rs", "pub fn double(n: u8) -> u8 { n }"),
            ("tests/plain.rs", "fn main() {}"),
        ]),
        Tree::of(&[
            ("tests/api.rs", "#[test] #[ignore] fn doubles() { assert_eq!(calc::double(4), 8); }"),
            ("tests/plain.rs", "fn main() { assert_eq!(calc::double(0), 0); }"),
        ]),
    )
    .await;
    let plain = ("calc::plain::main", Status::Passed);

    let right = [("src/lib.rs", "pub fn double(n: u8) -> u8 { n + n }"), ("tests/mine.rs", "broken")];
    let results = task.expect(&right, &[(ID, Status::Passed), plain], None).await;
    assert_eq!(results.tests[ID].files, ["tests/api.rs"]);
    assert!(results.tools.keys().eq(["cargo", "rustc"]));

    task.expect(&[], &[(ID, Status::Failed), plain], None).await;
    task.expect(&[("src/lib.rs", "pub fn double(")], &[], Some(Reason::BuildFailed)).await;
    let leaves = "pub fn double(n: u8) -> u8 { if n > 0 { std::process::exit(0) } n }";
    task.expect(&[("src/lib.rs", leaves)], &[plain], Some(Reason::Crashed)).await;
    task.docker.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn cargo_reuses_only_the_builds_of_what_nobody_changed() {
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let top = package("top") + "[workspace]\n[dependencies]\nbase.path = 'base'\nswapped.path = 'swapped'\n";
    let script = r#"fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=UNDECLARED={}", std::fs::read_to_string("src/word.rs").unwrap());
    }"#;
    let tests = r#"
        fn is_old(folder: &str, start: &str) -> bool {
            let time = |path: std::path::PathBuf| path.metadata().unwrap().modified().unwrap();
            let mut paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
            time(paths.find(|path| path.to_str().unwrap().contains(start)).unwrap()) < time("tests/t.rs".into())
        }
        #[test] fn base_is_reused() { assert!(is_old("target/debug/deps", "/libbase-")); }
        #[test] fn base_is_one() { assert_eq!(base::N, 1); }
        #[test] fn swapped_is_real() { assert_eq!(swapped::N, 1); }
        #[test] fn word_is_old() { assert_eq!(top::WORD, "old"); }
    "#;
    let task = Task::prepare(
        "verifier = 'cargo'\nsandbox.setup = ['cd swapped/code && mv src real && mkdir src && touch src/lib.rs \
         && (cd ../.. && cargo build) && rm -r src && mv real src']",
        Tree::of(&[
            ("Cargo.toml", &top),
            ("build.rs", script),
            ("src/lib.rs", "pub const WORD: &str = env!(\"UNDECLARED\");"),
            ("src/word.rs", "old"),
            ("base/Cargo.toml", &package("base")),
            ("base/src/lib.rs", "pub const N: u8 = 1;"),
            ("swapped/Cargo.toml", &(package("swapped") + "[lib]\npath = 'code/src/lib.rs'\n")),
            ("swapped/code/src/lib.rs", "pub const N: u8 = 1;"),
        ]),
        Tree::of(&[("tests/t.rs", tests)]),
    )
    .await;
    let failing = |names: &[&str]| {
        ["top::t::base_is_one", "top::t::base_is_reused", "top::t::swapped_is_real", "top::t::word_is_old"]
            .map(|id| (id, if names.iter().any(|name| id.ends_with(name)) { Status::Failed } else { Status::Passed }))
    };
    task.expect(&[("src/word.rs", "new")], &failing(&["word_is_old"]), None).await;
    let same_length = [("base/src/lib.rs", "pub const N: u8 = 2;")];
    task.expect(&same_length, &failing(&["base_is_one", "base_is_reused"]), None).await;
    task.docker.shutdown().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn cargo_compiles_an_edit_over_setups_incremental_state_and_never_depends_on_it() {
    let tests = r#"
        #[test] fn adds() { assert_eq!(calc::add(2, 3), 5); }
        #[test] fn reuses() {
            let cache = option_env!("PROCTOR_RUSTC_CACHE").unwrap();
            let links = format!("find {cache}/calc-* -type l -links +1 -name '*.o' | grep -q .");
            assert!(std::process::Command::new("sh").args(["-c", &links]).status().unwrap().success());
        }
    "#;
    let library =
        |sign: &str| format!("pub mod idle {{ pub fn idle() {{}} }}\npub fn add(a: u8, b: u8) -> u8 {{ a {sign} b }}");
    let task = Task::prepare(
        "verifier = 'cargo'\nsandbox.setup = ['cargo test --no-run']",
        Tree::of(&[("Cargo.toml", "package = { name = 'calc', edition = '2021' }"), ("src/lib.rs", &library("*"))]),
        Tree::of(&[("tests/t.rs", tests)]),
    )
    .await;
    let expected = |adds, reuses| [("calc::t::adds", adds), ("calc::t::reuses", reuses)];
    task.expect(&[("src/lib.rs", &library("+"))], &expected(Status::Passed, Status::Passed), None).await;
    task.expect(&[("src/lib.rs", &library("^"))], &expected(Status::Failed, Status::Passed), None).await;
    let fragile = library("+") + "\nconst _: () = assert!(option_env!(\"PROCTOR_RUSTC_CACHE\").is_none());";
    task.expect(&[("src/lib.rs", &fragile)], &expected(Status::Passed, Status::Failed), None).await;
    task.docker.shutdown().await;
}
