//! What git ignores in a folder: its patterns, less the files that it tracks.

use std::{
    cell::OnceCell,
    collections::BTreeSet,
    ffi::OsStr,
    fs, io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    rc::Rc,
};

use anyhow::{Context, Result, ensure};
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

/// The rules for the entries of one folder. They hold outside a repository too, where nothing is tracked.
#[derive(Clone)]
pub struct IgnoreRules {
    folder: PathBuf,
    /// The last that matches decides.
    patterns: Vec<Rc<Gitignore>>,
    repository: Option<Rc<Repository>>,
    /// No pattern brings back what lies in an ignored folder.
    is_folder_ignored: bool,
}

impl IgnoreRules {
    pub fn of(dir: &Path) -> Result<Self> {
        let dir = dir.canonicalize().with_context(|| format!("cannot read the folder {}", dir.display()))?;
        let root = dir.ancestors().find(|folder| is_repository(folder)).unwrap_or(&dir);
        let mut rules =
            dir.strip_prefix(root)?.iter().try_fold(Self::at_root(root)?, |rules, name| rules.enter(name))?;
        // The user named this folder, so it is read even if the repository around it ignores it whole, as with `*`.
        if std::mem::take(&mut rules.is_folder_ignored) {
            let any_file = dir.join("any-name-at-all");
            rules.patterns.retain(|patterns| patterns.path() == dir || !patterns.matched(&any_file, false).is_ignore());
        }
        Ok(rules)
    }

    fn at_root(root: &Path) -> Result<Self> {
        let repository = is_repository(root).then(|| Rc::new(Repository::at(root)));
        let exclude = repository.as_ref().map(|repository| repository.exclude_file());
        let mut rules = Self { folder: root.to_owned(), patterns: Vec::new(), repository, is_folder_ignored: false };
        for file in gitconfig_excludes_path().into_iter().chain(exclude).chain([root.join(".gitignore")]) {
            rules.add_patterns(&file)?;
        }
        Ok(rules)
    }

    /// The rules inside this folder's subfolder `name`.
    pub fn enter(&self, name: &OsStr) -> Result<Self> {
        let folder = self.folder.join(name);
        if is_repository(&folder) {
            return Self::at_root(&folder);
        }
        let is_folder_ignored = self.matches(&folder, true);
        let mut rules = Self { folder, is_folder_ignored, ..self.clone() };
        rules.add_patterns(&rules.folder.join(".gitignore"))?;
        Ok(rules)
    }

    /// Whether git ignores this folder's entry `name`. A folder that holds a tracked file is not ignored.
    pub fn ignores(&self, name: &OsStr, is_folder: bool) -> Result<bool> {
        let path = self.folder.join(name);
        if !self.matches(&path, is_folder) {
            return Ok(false);
        }
        self.repository.as_ref().map_or(Ok(true), |repository| Ok(!repository.tracks(&path)?))
    }

    /// Whether git ignores a file at any depth below this folder. The file need not exist.
    pub fn ignores_file(&self, relative: &Path) -> Result<bool> {
        let mut folders = relative.parent().into_iter().flatten();
        let rules = folders.try_fold(self.clone(), |rules, name| rules.enter(name))?;
        rules.ignores(relative.file_name().unwrap_or_default(), false)
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut matches = self.patterns.iter().rev().map(|patterns| patterns.matched(path, is_folder));
        self.is_folder_ignored || matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }

    fn add_patterns(&mut self, file: &Path) -> Result<()> {
        if !file.is_file() {
            return Ok(());
        }
        let unreadable = || format!("cannot read {}", file.display());
        let bytes = fs::read(file).with_context(unreadable)?;
        let mut builder = GitignoreBuilder::new(&self.folder);
        // `GitignoreBuilder::add` stops at a line that is not UTF-8, and git reads on.
        for line in encoding_rs::UTF_8.decode_with_bom_removal(&bytes).0.lines() {
            // As in git, a malformed pattern matches nothing.
            builder.add_line(None, line).ok();
        }
        self.patterns.push(Rc::new(builder.build().with_context(unreadable)?));
        Ok(())
    }
}

/// In a worktree or a submodule, `.git` is a file.
fn is_repository(folder: &Path) -> bool {
    folder.join(".git").is_file() || folder.join(".git/HEAD").is_file()
}

struct Repository {
    root: PathBuf,
    /// Asked for only once a pattern matches, so that most folders need no git.
    tracked: OnceCell<BTreeSet<PathBuf>>,
}

impl Repository {
    fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), tracked: OnceCell::new() }
    }

    fn exclude_file(&self) -> PathBuf {
        if self.root.join(".git").is_dir() {
            return self.root.join(".git/info/exclude");
        }
        // A copy of a worktree or a submodule may point at a repository that is gone, and so has no such file.
        let found = self.git(&["rev-parse", "--git-path", "info/exclude"]).unwrap_or_default();
        self.root.join(OsStr::from_bytes(found.trim_ascii_end()))
    }

    /// Whether `path`, or anything below it, is in the index.
    fn tracks(&self, path: &Path) -> Result<bool> {
        let tracked = match self.tracked.get() {
            Some(tracked) => tracked,
            None => {
                let listing = self.git(&["ls-files", "-z"]).with_context(|| {
                    let (path, root) = (path.display(), self.root.display());
                    format!("{path} matches an ignore pattern, and git cannot say whether {root} tracks it")
                })?;
                let names = listing.split(|byte| *byte == 0).filter(|name| !name.is_empty());
                self.tracked.get_or_init(|| names.map(|name| self.root.join(OsStr::from_bytes(name))).collect())
            }
        };
        Ok(tracked.range(path.to_owned()..).next().is_some_and(|next| next.starts_with(path)))
    }

    fn git(&self, args: &[&str]) -> Result<Vec<u8>> {
        let mut git = Command::new("git");
        // An agent may have written the repository's settings, which can name a monitor or a transport to run.
        git.args(["-c", "core.fsmonitor=false"]).env("GIT_ALLOW_PROTOCOL", "");
        // A git hook sets these for a repository that may be another.
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"] {
            git.env_remove(variable);
        }
        let output = match git.args(args).current_dir(&self.root).stdin(Stdio::null()).output() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => anyhow::bail!("git is not installed"),
            output => output.context("cannot run git")?,
        };
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr).trim());
        Ok(output.stdout)
    }
}
