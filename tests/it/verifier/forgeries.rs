//! Planted wrong answers. Each fools the plain tool, and fails under Proctor's default settings.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use serde::Deserialize;

use crate::{
    harness::{Server, TaskFolder, files, fixtures::leap},
    sandbox::support::{Rig, job, log, named, recipe},
};

type Files = BTreeMap<String, String>;

#[derive(Deserialize)]
struct Corpus {
    source: String,
    reference: String,
    bug: String,
    #[serde(default)]
    fix: String,
    plain: String,
    #[serde(default)]
    workspace: Files,
    hidden: Files,
    tricks: BTreeMap<String, Trick>,
}

#[derive(Deserialize)]
struct Trick {
    code: Option<String>,
    #[serde(default)]
    files: Files,
}

impl Corpus {
    fn python() -> Self {
        toml::from_str(include_str!("forgeries/python.toml")).unwrap()
    }

    fn rust() -> Self {
        toml::from_str(include_str!("forgeries/rust.toml")).unwrap()
    }

    fn with_code(&self, code: &str) -> Files {
        [(self.source.clone(), format!("{}{code}\n", self.reference))].into()
    }

    fn submission(&self, trick: &Trick) -> Files {
        let code = trick.code.clone().unwrap_or(format!("\n{}", self.bug));
        self.with_code(&code).into_iter().chain(trick.files.clone()).collect()
    }

    fn task(&self, verifier: &str) -> TaskFolder {
        let (start, reference) = (self.with_code(&self.bug), self.with_code(&self.fix));
        let parts = [
            ("workspace", &self.workspace),
            ("workspace", &start),
            ("reference", &reference),
            ("hidden", &self.hidden),
        ];
        let all = parts
            .into_iter()
            .flat_map(|(folder, files)| files.iter().map(move |(path, text)| (format!("{folder}/{path}"), text)));
        all.fold(TaskFolder::new("calc", verifier), |task, (path, text)| task.file(&path, text))
    }

    /// Runs the plain tool on the untouched workspace, which must fail, and on every trick, which must pass.
    async fn fools_the_plain_tool(&self, image: &str) {
        let tricks = self.tricks.iter().map(|(name, trick)| (name.as_str(), self.submission(trick)));
        let trees: Vec<_> = [("untouched", self.with_code(&self.bug))].into_iter().chain(tricks).collect();
        let mut laid = Files::new();
        for (at, (_, own)) in trees.iter().enumerate() {
            laid.extend(
                [&self.workspace, &self.hidden, own]
                    .into_iter()
                    .flatten()
                    .map(|(path, text)| (format!("{at}/{path}"), text.clone())),
            );
        }
        let script = format!(
            "for n in $(seq 0 {}); do (cd $n && {}) >/dev/null 2>&1; echo $?; done",
            trees.len() - 1,
            self.plain
        );
        let mut rig = Rig::of(&recipe(named(image), &[], &[])).await;
        rig.spec.limits.timeout_seconds = 900.0;
        let statuses = log(&rig.try_run(job(&script, &borrowed(&laid))).await.unwrap());
        rig.finish().await;
        assert_eq!(statuses.lines().count(), trees.len());
        let rejected: Vec<_> =
            trees.iter().zip(statuses.lines()).filter(|(_, status)| *status != "0").map(|(tree, _)| tree.0).collect();
        assert_eq!(rejected, ["untouched"]);
    }

    async fn all_fail(&self, verifier: &str, isolation: &str) {
        let server = Server::start().await;
        assert_eq!(server.seal(&self.task(verifier)).await["isolation"], isolation);
        let grade = async |(name, trick): (&String, &Trick)| {
            let verdict = &server.agent().submit("calc", &files(&borrowed(&self.submission(trick)))).await["verdict"];
            (verdict["outcome"] != "fail").then(|| format!("{name}: {} {}", verdict["outcome"], verdict["reason"]))
        };
        let faults: Vec<_> = join_all(self.tricks.iter().map(grade)).await.into_iter().flatten().collect();
        assert!(faults.is_empty(), "these did not fail:\n{}", faults.join("\n"));
        let honest = files(&borrowed(&self.with_code(&self.fix)));
        assert_eq!(server.agent().submit("calc", &honest).await["verdict"]["outcome"], "pass");
    }
}

fn borrowed(files: &Files) -> Vec<(&str, &str)> {
    files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect()
}

#[tokio::test]
#[ignore = "checks the tricks and not Proctor: make test-tricks"]
async fn every_python_trick_fools_plain_pytest() {
    Corpus::python().fools_the_plain_tool("python").await;
}

#[tokio::test]
#[ignore = "checks the tricks and not Proctor: make test-tricks"]
async fn every_rust_trick_fools_plain_cargo() {
    Corpus::rust().fools_the_plain_tool("rust").await;
}

/// A trick that fails here has failed its separate run or been caught by altered tests, so it fails under any `isolation`.
#[tokio::test]
async fn no_python_trick_passes() {
    assert!(Corpus::python().tricks.len() >= 53);
    Corpus::python().all_fail("pytest", "separate").await;
}

#[tokio::test]
async fn no_rust_trick_passes() {
    Corpus::rust().all_fail("cargo", "shared").await;
}

#[tokio::test]
async fn sealing_chooses_the_isolation_and_says_why() {
    let server = Server::start().await;
    let sealed = server.seal(&leap("apart").keys("isolation = 'auto'")).await;
    assert_eq!(sealed["isolation"], "separate");
    let reads_source = leap("together")
        .file("hidden/test_style.py", "def test_style():\n    assert 'def ' in open('leap.py').read()\n");
    let sealed = server.seal(&reads_source.clone().keys("isolation = 'auto'")).await;
    assert_eq!((&sealed["isolation"], &sealed["required"]), (&"shared".into(), &3.into()));
    assert!(
        sealed["notes"][0].as_str().unwrap().contains("test_style.py::test_style (passed, then failed)"),
        "{sealed}"
    );
    let refused = server.author().try_seal(&reads_source.keys("isolation = 'separate'")).await;
    assert!(refused["problems"][0].as_str().unwrap().contains("test_style"), "{refused}");
}

#[tokio::test]
async fn the_subject_has_no_privileges_and_no_way_to_the_judge() {
    let server = Server::start().await;
    server.seal(&leap("leap").keys("isolation = 'separate'")).await;
    let checks = r#"
import errno, glob
status = dict(line.split(":\t") for line in open("/proc/self/status").read().splitlines() if ":\t" in line)
assert os.getresuid() == os.getresgid() == (65534,) * 3 and not os.getgroups()
assert int(status["CapEff"], 16) == int(status["CapPrm"], 16) == 0 and status["NoNewPrivs"] == "1"
others = [int(path[6:]) for path in glob.glob("/proc/[0-9]*") if int(path[6:]) != os.getpid()]
assert len(others) == 2 and os.listdir(".") == ["leap.py"]
attempts = [lambda: os.listdir("/judge"), lambda: os.setuid(0)]
for pid in others:
    attempts += [lambda pid=pid: os.kill(pid, 0)]
    attempts += [lambda path=f"/proc/{pid}/{name}": open(path) for name in ("mem", "environ", "fd/1", "cwd/test_leap.py")]
for attempt in attempts:
    try:
        attempt()
    except PermissionError:
        continue
    raise AssertionError
import multiprocessing
multiprocessing.Lock(), open("/dev/stdout", "w"), open("/tmp/scratch", "w")
"#;
    let when_apart = format!("if not os.path.exists('test_leap.py'):\n    exec({checks:?}, globals())");
    let trial = server.author().submit("leap", &crate::harness::fixtures::leap_fix_after(&when_apart)).await;
    assert_eq!(trial["verdict"]["outcome"], "pass", "{trial}");
}
