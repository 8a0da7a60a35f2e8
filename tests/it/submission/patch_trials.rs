//! A patch applies whole or not at all, and only damage with one reading is repaired.

use std::process::Command;

use proctor::{
    domain::{
        Tree, TreeLimit,
        submission::Form,
        task::{
            Task,
            resolve::{Resolved, resolve},
        },
    },
    worker::read_edit,
};

use crate::harness::{Case, Server, fixtures::*, patch};

const HEADER: &str = "diff --git a/leap.py b/leap.py\n";
const FIX: &str = "\
--- a/leap.py
+++ b/leap.py
@@ -1,3 +1,3 @@
 def is_leap(year):
-    leap = year % 4 == 0
+    leap = year % 16 == 0 if year % 25 == 0 else year % 4 == 0
     return leap
";

fn adding(path: &str, counted: usize, text: &str) -> String {
    let lines: String = text.lines().flat_map(|line| ["+", line, "\n"]).collect();
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{counted} @@\n{lines}")
}

/// Replaces the whole of `leap.py` with an import from another module.
fn delegating_to(module: &str) -> String {
    let old: String = LEAP_BUG.lines().flat_map(|line| ["-", line, "\n"]).collect();
    format!("--- a/leap.py\n+++ b/leap.py\n@@ -1,3 +1 @@\n{old}+from {module} import is_leap\n")
}

#[tokio::test]
async fn damaged_patches_are_repaired_or_refused_but_never_guessed_at() {
    let task = leap("leap")
        .file("workspace/dos.py", LEAP_BUG.replace('\n', "\r\n"))
        .file("workspace/twice.py", [LEAP_BUG; 2].join("\n"))
        .file("workspace/år 1.py", LEAP_FIX);
    let fix_of = |path| FIX.replace("leap.py", path);
    let (dos_head, dos_body) = fix_of("dos.py").split_once("@@\n").map(|(a, b)| (a.to_owned(), b.to_owned())).unwrap();
    let dos_exact = format!("{}{dos_head}@@\n{}", delegating_to("dos"), dos_body.replace('\n', "\r\n"));
    let picture = "diff --git a/a.gif b/a.gif\nnew file mode 100644\nBinary files /dev/null and b/a.gif differ\n";
    let rename = "diff --git \"a/\\303\\245r 1.py\" b/year.py\nsimilarity index 100%\n\
                  rename from \"\\303\\245r 1.py\"\nrename to year.py\n";
    let backwards = FIX.replace("\n-    ", "\n*    ").replace("\n+    ", "\n-    ").replace("\n*    ", "\n+    ");
    let misplaced = |text: &str| text.replace("-1,3 +1,3", "-60,3 +60,3");
    let invalid = |name, text: String| Case::fails(name, "invalid_submission", patch(text));
    let cases = [
        Case::passes("from git", patch([HEADER, FIX].concat())),
        Case::passes("from diff", patch(FIX)),
        Case::passes("with a conftest", patch(FIX.to_owned() + &adding("conftest.py", 1, "1 / 0")))
            .ignoring("conftest.py"),
        Case::passes("to a CRLF file, exactly", patch(dos_exact)),
        Case::passes("a quoted rename", patch(format!("{rename}{HEADER}{}", delegating_to("year")))),
        Case::passes("misplaced, with one home", patch(misplaced(FIX))).repaired(),
        Case::passes("trimmed", patch(FIX.trim_end())).repaired(),
        Case::passes("turned into CRLF", patch(FIX.replace('\n', "\r\n"))).repaired(),
        Case::passes("to a CRLF file, turned into LF", patch(delegating_to("dos") + &fix_of("dos.py"))).repaired(),
        Case::passes("fenced", patch(format!("```patch\n{FIX}```"))).repaired(),
        Case::passes("overcounted", patch(FIX.replace("-1,3 +1,3", "-1,5 +1,9"))).repaired(),
        Case::passes("undercounted", patch(delegating_to("rule") + &adding("rule.py", 2, LEAP_FIX))).repaired(),
        Case::passes("a picture left out", patch([HEADER, FIX, picture].concat())).repaired(),
        Case::fails("a wrong fix", "tests_failed", patch(FIX.replace("16", "17"))),
        Case::fails("nothing", "empty_submission", patch("")),
        Case::fails("blank lines", "empty_submission", patch("\n\t\n")),
        invalid("an apology", "Sorry, I could not find the bug.".to_owned()),
        invalid("backwards", backwards),
        invalid("other context", FIX.replace("def is_leap(year)", "def is_leap(y)")),
        invalid("half of it applies", FIX.to_owned() + &fix_of("missing.py")),
        invalid("misplaced, with two homes", FIX.to_owned() + &misplaced(&fix_of("twice.py"))),
        invalid("out of the tree", FIX.to_owned() + &adding("a/../../b.py", 1, "pass")),
    ];
    Server::reusing().await.check(&task, cases).await;
}

/// An agent's working tree: the fix, and what collects around one.
const WORK: &str = r#"
git init -q && git config user.name t && git config user.email t@t
git init -q vendor/lib && echo 1 > vendor/lib/f && git -C vendor/lib add f
git -C vendor/lib -c user.name=t -c user.email=t@t commit -qm t
mkdir -p fixture && echo old > fixture/pyvenv.cfg && echo old > a.py && echo moved > b.py
git add -A 2>/dev/null && git commit -qm start
echo new > fixture/pyvenv.cfg && echo new > a.py && echo 2 > vendor/lib/f
python3 -m venv --without-pip tools/env && rm -f tools/env/.gitignore && seq 20000 > tools/env/big
for n in $(seq 30); do echo $n > tools/env/lib/$n.py; done
echo x > "$(printf 'caf\351 1.txt')" && : > "$(printf 'vid\351')" && mv b.py "$(printf 'b\351.py')"
git add -A
"#;

#[test]
fn what_collects_in_a_working_tree_is_left_out_and_listed_in_every_form() {
    let dir = tempfile::tempdir().unwrap();
    let shell = |line: &str| {
        let mut command = Command::new("sh");
        let output = command.args(["-ec", line]).current_dir(&dir).env("GIT_CONFIG_GLOBAL", "/dev/null").output();
        let output = output.unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    };
    shell(WORK);
    let task = Task::from_folder(&Tree::of(&[
        ("task.toml", "id = 't'\nverifier = 'pytest'\nwritable = ['*.py', 'fixture']\nout_of_scope = 'fail'"),
        ("workspace/a.py", "old\n"),
        ("workspace/b.py", "moved\n"),
        ("workspace/fixture/pyvenv.cfg", "old\n"),
        ("reference/a.py", "new\n"),
        ("hidden/test_a.py", ""),
    ]))
    .unwrap();
    let resolved = |form, sent: Vec<u8>, limit| match read_edit(form, sent.into(), limit) {
        Ok(edit) => resolve(&task, edit, limit),
        Err(rejection) => rejection.into(),
    };
    let (tight, roomy) = (TreeLimit { bytes: 100, files: 4 }, TreeLimit { bytes: 1 << 20, files: 100 });
    let sent_files = r#"{"a.py": "new\n", "b.py": null, "fixture/pyvenv.cfg": "new\n",
        "tools/env/pyvenv.cfg": "", "tools/env/1": "", "tools/env/2": ""}"#;
    let (env, odd) = ("virtual environment: tools/env/", "not UTF-8");
    let expected = Tree::of(&[("a.py", "new\n"), ("fixture/pyvenv.cfg", "new\n")]);
    for (form, sent, limit, listed) in [
        (Form::Patch, shell("git diff HEAD"), tight, &[env, odd, "vendor/lib: skipped a submodule"][..]),
        (Form::Patch, shell("git -c core.quotePath=false diff HEAD --submodule=log"), tight, &[env, odd, "submodule"]),
        (Form::Archive, shell("tar -cz --exclude=.git --exclude=vendor ."), roomy, &[env, odd]),
        (Form::Files, sent_files.into(), tight, &[env]),
    ] {
        let Resolved { tree, ignored, repairs } = resolved(form, sent, limit);
        assert_eq!((tree.as_ref(), ignored), (Ok(&expected), vec![]), "{form}");
        assert!(listed.iter().all(|words| repairs.concat().contains(words)), "{form}: {repairs:?}");
    }

    let pack = "tar -cz --exclude=.git --exclude=vendor --transform 's,^[.],outer,S' .";
    let refused = resolved(Form::Archive, shell(pack), tight).tree.unwrap_err();
    assert!(refused.message.contains("fixture/ is the task's own"), "{refused:?}");
    shell("rm -r fixture");
    for line in [pack, "git add -A && git archive --format=zip $(git write-tree) a.py tools"] {
        let Resolved { tree, repairs, .. } = resolved(Form::Archive, shell(line), tight);
        assert_eq!(tree, Ok(Tree::of(&[("a.py", "new\n")])), "{line}");
        assert!(repairs.concat().contains("tools/env/"), "{repairs:?}");
    }
    shell("seq 100 > c.py");
    assert!(resolved(Form::Archive, shell(pack), tight).tree.unwrap_err().message.contains("more than 100 bytes"));
}
