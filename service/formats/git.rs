//! Reading a git repository's objects with git's plumbing. Nothing is checked out, so no hook or filter runs.

use std::{
    fs,
    io::{ErrorKind, Seek, Write},
    os::unix::{ffi::OsStringExt, fs::PermissionsExt},
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;

use crate::domain::{File, FileKind, Tree, TreeLimit, TreePath, task::without_caches};

/// A folder of a repository. Trees hold only what is below it.
pub struct Git(PathBuf);

pub struct Commit {
    pub id: String,
    pub first_parent: Option<String>,
    pub subject: String,
}

/// A file as `git ls-tree` lists it.
pub struct Blob<'a> {
    pub path: &'a str,
    pub mode: &'a str,
    pub id: &'a str,
}

impl Git {
    pub fn open(dir: &Path) -> Result<Self> {
        let git = Self(dir.to_owned());
        git.text(&["rev-parse", "--git-dir"])
            .with_context(|| format!("{} is not in a git repository", dir.display()))?;
        Ok(git)
    }

    /// The top of the work tree that holds this folder.
    pub fn top(&self) -> Result<Self> {
        Ok(Self(self.text(&["rev-parse", "--show-toplevel"])?.into()))
    }

    fn run(&self, args: &[&str], input: Stdio) -> Result<Bytes> {
        let mut git = Command::new("git");
        git.arg("-C").arg(&self.0).args(["-c", "core.fsmonitor=false", "--no-replace-objects"]).args(args);
        let output = git.stdin(input).output().context("cannot run git; is it installed?")?;
        ensure!(output.status.success(), "git {}: {}", args[0], String::from_utf8_lossy(&output.stderr).trim());
        Ok(output.stdout.into())
    }

    fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.run(args, Stdio::null())?).trim_end().to_owned())
    }

    pub fn commit(&self, revision: &str) -> Result<Commit> {
        self.first_parents(revision, 1)?.pop().ok_or_else(|| anyhow!("{revision} names no commit"))
    }

    /// A commit and its first-parent ancestors, the newest first.
    pub fn first_parents(&self, revision: &str, most: usize) -> Result<Vec<Commit>> {
        let id =
            self.text(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")]);
        let id = id.map_err(|_| anyhow!("{revision} names no commit here; fetch it first"))?;
        let listed =
            self.text(&["rev-list", "--first-parent", &format!("--max-count={most}"), "--format=%P%x09%s", &id])?;
        let lines = Vec::from_iter(listed.split('\n'));
        let commits = lines.chunks(2).map(|pair| {
            let (parents, subject) = pair.get(1).map_or(("", ""), |line| line.split_once('\t').unwrap_or((line, "")));
            let first_parent = parents.split_whitespace().next().map(str::to_owned);
            Commit { id: pair[0].trim_start_matches("commit ").to_owned(), first_parent, subject: subject.to_owned() }
        });
        Ok(commits.collect())
    }

    pub fn merge_base(&self, one: &Commit, other: &Commit) -> Result<String> {
        self.text(&["merge-base", &one.id, &other.id]).map_err(|_| {
            anyhow!(
                "{:.12} and {:.12} have no common ancestor here; a shallow clone needs `git fetch --unshallow`",
                one.id,
                other.id
            )
        })
    }

    /// The version that the nearest tag names, such as `1.4.2` for `v1.4.2`.
    pub fn tagged_version(&self, commit: &Commit) -> Option<String> {
        let tag = self.text(&["describe", "--tags", "--abbrev=0", "--match=*[0-9]*", &commit.id]).ok()?;
        let numbers =
            tag.split(|letter: char| letter != '.' && !letter.is_ascii_digit()).map(|part| part.trim_matches('.'));
        numbers.rev().max_by_key(|part| part.matches('.').count() + part.len().min(1)).map(str::to_owned)
    }

    /// A commit's files, with the paths of its submodules, whose files it does not hold.
    pub fn tree(&self, commit: &str, limit: TreeLimit) -> Result<(Tree, Vec<String>)> {
        let listed = self.run(&["ls-tree", "-r", "-z", "--long", commit], Stdio::null())?;
        let (mut entries, mut submodules, mut bytes) = (Vec::new(), Vec::new(), 0);
        for entry in names(&listed)? {
            let (about, path) = entry.split_once('\t').context("git lists a file with no name")?;
            let [mode, _, id, size] = Vec::from_iter(about.split_whitespace())[..] else {
                bail!("git lists {entry:?}")
            };
            if mode == "160000" {
                submodules.push(path.to_owned());
                continue;
            }
            let size: u64 = size.parse().with_context(|| format!("the clone lacks the content of {path}"))?;
            bytes += size;
            entries.push(Blob { path, mode, id });
        }
        ensure!(bytes <= limit.bytes, "the commit's files hold over {} MiB", limit.bytes >> 20);
        let tree = read_blobs(&entries, |args, input| self.run(args, input))?;
        Ok((without_caches(tree), submodules))
    }

    /// The files on disk that git tracks, or would add.
    pub fn working_tree(&self, limit: TreeLimit) -> Result<Tree> {
        let listed = self.run(&["ls-files", "-z", "--cached", "--others", "--exclude-standard"], Stdio::null())?;
        let (mut tree, mut bytes) = (Tree::default(), 0);
        for path in names(&listed)? {
            let (place, unreadable) = (self.0.join(path), || format!("cannot read {path}"));
            let about = match fs::symlink_metadata(&place) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => continue,
                about => about.with_context(unreadable)?,
            };
            bytes += about.len();
            ensure!(
                bytes <= limit.bytes,
                "the working tree holds over {} MiB that git does not ignore",
                limit.bytes >> 20
            );
            let file = if about.is_symlink() {
                File::new(FileKind::Link, fs::read_link(&place).with_context(unreadable)?.into_os_string().into_vec())
            } else if about.is_file() {
                let kind =
                    if about.permissions().mode() & 0o100 == 0 { FileKind::Regular } else { FileKind::Executable };
                File::new(kind, fs::read(&place).with_context(unreadable)?)
            } else {
                continue;
            };
            tree.insert(TreePath::new(path)?, file);
        }
        Ok(without_caches(tree))
    }
}

/// Reads them all with one call of `git`, which takes the arguments and the input.
pub fn read_blobs(blobs: &[Blob], git: impl FnOnce(&[&str], Stdio) -> Result<Bytes>) -> Result<Tree> {
    let mut wanted = tempfile::tempfile()?;
    blobs.iter().try_for_each(|blob| writeln!(wanted, "{}", blob.id))?;
    wanted.rewind()?;
    let mut rest = git(&["cat-file", "--batch=%(objectsize)"], wanted.into())?;
    let file = |&Blob { path, mode, .. }: &Blob| {
        let kind = match mode {
            "120000" => FileKind::Link,
            "100755" => FileKind::Executable,
            _ => FileKind::Regular,
        };
        let header = rest.split_to(rest.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        let size = str::from_utf8(&header)?.trim().parse().ok().filter(|&size: &usize| size < rest.len());
        let size = size.with_context(|| format!("it lacks the content of {path}; clone it without --filter"))?;
        Ok((TreePath::new(path)?, File::new(kind, rest.split_to(size + 1).slice(..size))))
    };
    blobs.iter().map(file).collect()
}

fn names(listed: &[u8]) -> Result<Vec<&str>> {
    let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names
        .map(|name| {
            str::from_utf8(name)
                .with_context(|| format!("the name in {:?} is not UTF-8", String::from_utf8_lossy(name)))
        })
        .collect()
}
