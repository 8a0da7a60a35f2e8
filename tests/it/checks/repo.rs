use std::{fs, path::Path, process::Command};

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::Server;

/// One file's change: its path, and some of its text with what takes its place. Empty old text stands for the whole
/// file, which is deleted if the new text is empty too.
pub type Edit<'a> = (&'a str, &'a str, &'a str);

/// A git repository whose first commit is on `main`.
pub struct Repo {
    pub name: String,
    folder: TempDir,
}

impl Repo {
    pub fn new(name: &str, files: &[(&str, &str)]) -> Self {
        let repo = Self { name: name.to_owned(), folder: TempDir::new().unwrap() };
        repo.git(&["init", "--quiet", "--initial-branch=main"]);
        repo.commit("Start", &Vec::from_iter(files.iter().map(|(path, text)| (*path, "", *text))));
        repo
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Tests", "-c", "user.email=tests@example.com"]).args(args).current_dir(self.path());
        let output = git.env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// Changes the working tree.
    pub fn edit(&self, edits: &[Edit]) {
        for (path, old, new) in edits {
            let place = self.path().join(path);
            fs::create_dir_all(place.parent().unwrap()).unwrap();
            match (*old, *new) {
                ("", "") => fs::remove_file(place).unwrap(),
                ("", text) => fs::write(place, text).unwrap(),
                _ => {
                    let text = fs::read_to_string(&place).unwrap();
                    assert!(text.contains(old), "{path} lacks {old:?}");
                    fs::write(place, text.replacen(old, new, 1)).unwrap();
                }
            }
        }
    }

    /// Commits on the current branch, and gives the commit's id.
    pub fn commit(&self, subject: &str, edits: &[Edit]) -> String {
        self.edit(edits);
        self.git(&["add", "--all"]);
        self.git(&["commit", "--quiet", "--allow-empty", "--message", subject]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Commits on top of `main`, which stays where it is.
    pub fn branch(&self, subject: &str, edits: &[Edit]) -> String {
        self.git(&["switch", "--quiet", "--detach", "main"]);
        let id = self.commit(subject, edits);
        self.git(&["switch", "--quiet", "main"]);
        id
    }

    /// Runs `proctor repo add`, and gives its notes.
    pub async fn enrol(&self, server: &Server, flags: &[&str]) -> String {
        let output =
            server.cli("author", &[&["repo", "add", &self.name, self.path().to_str().unwrap()], flags].concat()).await;
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{said}");
        said
    }

    /// What `proctor check --json` prints for a role.
    pub async fn check_as(&self, server: &Server, role: &str, flags: &[&str]) -> Value {
        let command = ["check", self.path().to_str().unwrap(), "--json", "--repo", &self.name];
        serde_json::from_slice(&server.cli(role, &[&command, flags].concat()).await.stdout).unwrap()
    }

    /// Checks a commit against `main` as `ci`, for the agent `agent`.
    pub async fn check(&self, server: &Server, head: &str, flags: &[&str]) -> Value {
        self.check_as(server, "ci", &[&["--base", "main", "--head", head, "--agent", "agent"], flags].concat()).await
    }
}
