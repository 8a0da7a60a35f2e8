//! A patch applies whole or not at all, and only damage with one reading is repaired.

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
    Server::start().await.check(&task, cases).await;
}
