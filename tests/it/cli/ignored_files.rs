//! What git ignores stays on the user's machine.

use std::{fs, process::Command};

use proctor::{domain::TreeLimit, formats::folder};

use super::{Desk, mentions};
use crate::harness::TaskFolder;

fn git(desk: &Desk, dir: &str, words: &str) -> String {
    let output = Command::new("git").args(words.split(' ')).current_dir(desk.dir.path().join(dir)).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn unignored(desk: &Desk, dir: &str) -> Vec<String> {
    let (tree, _) =
        folder::read_unignored(&desk.dir.path().join(dir), TreeLimit { bytes: 1 << 20, files: 99 }).unwrap();
    tree.paths().map(ToString::to_string).collect()
}

#[test]
fn a_folder_is_read_as_git_lists_it() {
    let desk = Desk::alone();
    desk.write(".gitignore", b"# caf\xe9\r\n.env\r\n*.log\n!keep.log\nbuild/\n/top\n[bad\n");
    desk.write("app/.gitignore", "\u{feff}/local\n!app.log\n");
    desk.write("app/build/.gitignore", "!*\n");
    let files = ".env top keep.log app/.env app/top app/local app/sub/local app/app.log app/a.log app/tracked.log \
                 app/build/new app/build/deep/tracked app/build.rs app/private";
    files.split(' ').for_each(|path| desk.write(path, ""));
    git(&desk, "", "init --quiet");
    desk.write(".git/info/exclude", "private\n");
    git(&desk, "", "add --force app/tracked.log app/build/deep/tracked");
    for dir in ["", "app"] {
        let listed = git(&desk, dir, "ls-files --cached --others --exclude-standard");
        let mut listed: Vec<_> = listed.lines().collect();
        listed.sort();
        assert_eq!(unignored(&desk, dir), listed);
    }

    // The repository's settings may be an agent's.
    git(&desk, "", "config core.fsmonitor >ran;false");
    assert!(unignored(&desk, "").contains(&"app/tracked.log".to_owned()) && !desk.dir.path().join("ran").exists());
}

#[test]
fn a_folder_that_the_repository_around_it_ignores_is_still_read() {
    let desk = Desk::alone();
    git(&desk, "", "init --quiet");
    ["work/space/new.py", "work/space/.env"].into_iter().for_each(|path| desk.write(path, ""));
    desk.write(".git/info/exclude", ".env\n");
    for patterns in ["work/", "work/**", "*"] {
        desk.write(".gitignore", patterns);
        assert_eq!(unignored(&desk, "work/space"), ["new.py"], "{patterns}");
    }
}

#[tokio::test]
async fn submit_leaves_out_ignored_files_and_seal_does_not() {
    let desk = Desk::with_server().await;
    let task = TaskFolder::new("t", "command")
        .keys("command.run = 'sh check.sh'")
        .file(".gitignore", "hidden/\n")
        .file("hidden/check.sh", "test -e done && test ! -e .env && grep -qx task made.cfg\n")
        .file("workspace/.gitignore", ".env\n*.cfg\n")
        .file("workspace/made.cfg", "task\n")
        .file("reference/done", "");
    task.files().iter().for_each(|(path, text)| desk.write(&format!("task/{path}"), text));
    desk.text("author", "task seal task", 0).await;
    mentions(&desk.text("agent", "submit t task", 2).await, &["a task's own folder"]);

    desk.write("clone/.gitignore", ".env\n*.cfg\n");
    desk.write("clone/.env", "PASSWORD=mine\n");
    desk.write("clone/done", "");
    mentions(
        &desk.text("agent", "submit t clone", 0).await,
        &["git ignores them: .env.", "git ignores them: made.cfg."],
    );
    desk.write("clone/made.cfg", "mine\n");
    desk.text("agent", "submit t clone", 0).await;
    desk.write("clone/made.cfg", "task\n");
    desk.text("agent", "submit t clone --no-ignore", 1).await;

    desk.text("agent", "task checkout t", 0).await;
    desk.write("t/workspace/done", "");
    desk.write("t/workspace/made.cfg", "edited\n");
    desk.text("agent", "submit t t", 1).await;
    fs::remove_file(desk.dir.path().join("t/workspace/made.cfg")).unwrap();
    desk.text("agent", "submit t t", 0).await;
}

#[tokio::test]
async fn generate_does_not_see_ignored_files() {
    let desk = Desk::alone();
    desk.write("repo/.gitignore", "local/\n");
    desk.write("repo/local/settings.py", "PASSWORD = 'mine'\n");
    let said = desk.text("", "generate repo --out pool", 2).await;
    mentions(&said, &["git ignores them: local/.", "nor any Python file"]);
}
