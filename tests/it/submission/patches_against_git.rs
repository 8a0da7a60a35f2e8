//! Seeded random trees, with git and GNU diff as the oracles.

use std::{fs, path::Path, process::Command};

use proctor::{
    domain::{
        File, FileKind, Tree, TreeLimit, TreePath,
        submission::patch::{self, MovedHunks, PatchError},
    },
    formats::folder,
};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

const PATHS: &[&str] = &["f", "f/g", "a/x", "b/x", "x", "two words", "d e/b/ü.py", "q\"\\\t", "src/m.rs", "z"];
const LINES: &[&str] =
    &["", " ", "x", "x", "-- x", "++ y", "- ", "```", "@@ -1 +1 @@", "\\ z", "diff --git a/x b/x", "cr\r"];

fn line(rng: &mut StdRng) -> Vec<u8> {
    let text =
        if rng.random() { LINES.choose(rng).unwrap().to_string() } else { format!("line {}", rng.random::<u16>()) };
    (text + "\n").into()
}

/// An edit of `old`. With `plain`, it is a text file that `diff -u` can describe.
fn edited(rng: &mut StdRng, old: &[u8], plain: bool) -> File {
    let mut lines: Vec<Vec<u8>> = old.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
    for _ in 0..if old.is_empty() { rng.random_range(1..40) } else { rng.random_range(1..5) } {
        let at = rng.random_range(0..=lines.len());
        let end = lines.len().min(at + rng.random_range(0..2));
        lines.splice(at..end, [line(rng), line(rng)].into_iter().take(rng.random_range(0..3)));
    }
    let mut content = [lines.concat(), if rng.random_bool(0.2) { b"end".into() } else { line(rng) }].concat();
    match if plain { 9 } else { rng.random_range(0..12) } {
        0 => return File::new(FileKind::Link, *PATHS.choose(rng).unwrap()),
        1 => return File::new(FileKind::Executable, content),
        2 => content.clear(),
        3 | 4 => content.insert(0, 0),
        _ => {}
    }
    File::regular(content)
}

fn changed(rng: &mut StdRng, old: &Tree, plain: bool) -> Tree {
    let mut new = old.clone();
    for _ in 0..8 {
        let paths = &PATHS[usize::from(plain)..];
        let (path, other) = (TreePath::new(paths.choose(rng).unwrap()).unwrap(), *paths.choose(rng).unwrap());
        let source = match rng.random_range(0..6) {
            0 => new.remove(other),
            1 => old.get(other).cloned(),
            _ => old.get(path.as_str()).cloned(),
        };
        let file = match source {
            Some(file) if rng.random_bool(0.2) => file,
            _ => edited(rng, source.as_ref().map_or(&[], |file| file.content()), plain),
        };
        new.insert(path, file);
    }
    new
}

/// The output of a shell line, if it succeeds. The user's git configuration is left out.
fn shell(dir: &Path, line: &str) -> Option<Vec<u8>> {
    let mut command = Command::new("sh");
    command.args(["-c", line]).current_dir(dir).env("GIT_CONFIG_GLOBAL", "/dev/null").env("GIT_CONFIG_NOSYSTEM", "1");
    Some(command.output().unwrap()).filter(|output| output.status.success()).map(|output| output.stdout)
}

struct Case {
    rng: StdRng,
    dir: tempfile::TempDir,
    old: Tree,
    new: Tree,
}

impl Case {
    /// Two trees, in the folders `old` and `new`, and as git's `HEAD~` and `HEAD`.
    fn new(seed: u64, plain: bool) -> Self {
        let (mut rng, dir) = (StdRng::seed_from_u64(seed), tempfile::tempdir().unwrap());
        let old = changed(&mut rng, &Tree::default(), plain);
        let new = changed(&mut rng, &old, plain);
        folder::write(&old, &dir.path().join("old")).unwrap();
        folder::write(&new, &dir.path().join("new")).unwrap();
        let commit = "git --work-tree=$side add -A && git -c user.name=t -c user.email=t@t commit -qm t";
        shell(dir.path(), &format!("git init -q --template= && for side in old new; do {commit}; done")).unwrap();
        Self { rng, dir, old, new }
    }

    fn output(&self, line: &str) -> Vec<u8> {
        shell(self.dir.path(), line).expect(line)
    }

    fn apply(&self, patch: &[u8]) -> Result<(Tree, Vec<String>), PatchError> {
        let (applied, mut tree) = (patch::apply(&self.old, patch, &|_| true)?, self.old.clone());
        tree.apply(&applied.changes);
        Ok((tree, applied.repairs))
    }

    fn assert_clean(&self, patch: &[u8]) {
        let faults = self.apply(patch).map(|(tree, repairs)| (tree.changes_to(&self.new), repairs));
        assert_eq!(faults, Ok(Default::default()), "{}", String::from_utf8_lossy(patch));
    }

    fn git_apply(&self, patch: &[u8]) -> Option<Tree> {
        let dir = tempfile::tempdir().unwrap();
        folder::write(&self.old, &dir.path().join("tree")).unwrap();
        fs::write(dir.path().join("patch"), patch).unwrap();
        shell(&dir.path().join("tree"), "GIT_DIR=/dev/null git apply ../patch")?;
        Some(folder::read(&dir.path().join("tree"), TreeLimit { bytes: 1 << 20, files: 99 }).unwrap())
    }
}

fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("PROCTOR_TEST_SEEDS").map_or(usual, |count| count.parse().unwrap())
}

#[test]
fn whatever_git_writes_applies_exactly_and_needs_no_repair() {
    for case in seeds(25).map(|seed| Case::new(seed, false)) {
        for options in ["", "-U0", "--no-prefix -U1", "-C --find-copies-harder", "--no-renames -B"] {
            case.assert_clean(&case.output(&format!("git diff --binary {options} HEAD~ HEAD")));
        }
        case.assert_clean(&case.output("git format-patch --stdout -1"));
    }
}

#[test]
fn hunks_that_fit_several_places_can_go_where_git_puts_them() {
    for mut case in seeds(8).map(|seed| Case::new(seed, true)) {
        for _ in 0..10 {
            let gaps = Vec::from_iter((0..6).map(|_| "gap\n".repeat(case.rng.random_range(0..3))));
            case.old = Tree::of(&[("f", &gaps.join("a\nb\nc\n"))]);
            let (mut patch, mut growth) = ("--- a/f\n+++ b/f\n".to_owned(), 0);
            let first = case.rng.random_range(2..12);
            for start in [first, first + case.rng.random_range(3..12)] {
                patch += &format!("@@ -{start},3 +{},5 @@\n a\n-b\n+{start}\n+x\n+y\n c\n", start + growth);
                growth += 2;
            }
            let ours = patch::apply_submitted(&case.old, patch.as_bytes(), &|_| true, MovedHunks::Nearest).unwrap();
            assert_eq!(
                ours.changes,
                case.old.changes_to(&case.git_apply(patch.as_bytes()).unwrap()),
                "{patch}{gaps:?}"
            );
        }
    }
}

#[test]
fn plain_diffs_apply_and_our_own_satisfy_git() {
    for case in seeds(25).map(|seed| Case::new(seed, true)) {
        case.assert_clean(&case.output("TZ=EST5 diff -ruN old new; true"));
        let ours = patch::diff(&case.old, &case.new);
        case.assert_clean(ours.as_bytes());
        assert_eq!(case.git_apply(ours.as_bytes()).as_ref(), Some(&case.new), "{ours}");
    }
}

#[test]
fn damage_in_transit_is_undone() {
    for case in seeds(25).map(|seed| Case::new(seed, true)) {
        let patch = String::from_utf8(case.output("git diff HEAD~ HEAD")).unwrap();
        let fenced = format!("Here:\n```diff\n{patch}```\n- done");
        for damaged in [patch.replace('\n', "\r\n"), patch.replace("\n \n", "\n\n"), fenced] {
            assert_eq!(case.apply(damaged.as_bytes()).map(|(tree, _)| tree).as_ref(), Ok(&case.new), "{damaged}");
        }
    }
}

#[test]
fn a_cut_patch_never_leaves_a_hunk_half_applied() {
    for case in seeds(10).map(|seed| Case::new(seed, true)) {
        // With this much context each file has one hunk.
        let patch = case.output("git diff -U999 --no-renames HEAD~ HEAD");
        for end in (0..patch.len()).filter(|&end| patch[end] == b'\n').map(|end| end + 1) {
            let Ok((tree, _)) = case.apply(&patch[..end]) else { continue };
            // Cut at these two places, a patch is whole and only says something else.
            let is_another = patch.get(end) == Some(&b'\\') || patch[..end].ends_with(b"new file mode 100644\n");
            let is_whole = |path: &str| tree.get(path) == case.new.get(path) || is_another;
            let changes = case.old.changes_to(&tree);
            assert!(changes.keys().all(|path| is_whole(path.as_str())), "{}", String::from_utf8_lossy(&patch[..end]));
        }
    }
}

#[test]
fn mutated_patches_never_panic_and_clean_ones_agree_with_git() {
    for mut case in seeds(8).map(|seed| Case::new(seed, seed % 2 == 0)) {
        let patch = case.output("git diff --binary HEAD~ HEAD");
        // git is no oracle for damaged binary sections: it stops at one without an error.
        let is_text = !String::from_utf8_lossy(&patch).contains("GIT binary patch");
        for round in 0..150 {
            let mut lines: Vec<Vec<u8>> = patch.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect();
            let rng = &mut case.rng;
            for _ in 0..=round / 40 {
                let (at, other) = (rng.random_range(0..lines.len()), rng.random_range(0..lines.len()));
                let column = rng.random_range(0..=lines[at].len());
                match rng.random_range(0..5) {
                    0 => lines[at].clear(),
                    1 => lines.swap(at, other),
                    2 => lines[at].truncate(column),
                    3 => lines[at].insert(column, *b"019 +-@\\\"/\r\n\xff".choose(rng).unwrap()),
                    _ => lines.insert(at, lines[other].clone()),
                }
            }
            let mutated = lines.concat();
            let clean = case.apply(&mutated).ok().filter(|(_, repairs)| is_text && round < 40 && repairs.is_empty());
            if let Some((ours, theirs)) = clean.and_then(|(ours, _)| Some((ours, case.git_apply(&mutated)?))) {
                assert_eq!(ours, theirs, "{}", String::from_utf8_lossy(&mutated));
            }
        }
    }
}

#[test]
fn text_after_the_last_hunk_is_left_out_as_git_leaves_it() {
    let texts = [
        "---\nThe end is now included.\n",
        "\n---\n\nChanges:\n- one\n  - nested\n",
        "- fixes the bound\n- adds a test\n",
        "-----\n",
        "Notes:\n+ faster\n-> see above\n-- an agent\n",
        "  Indented words.\n\n- and a point\n",
        "In place of:\n*** Begin Patch\n<<<<<<< SEARCH\n",
    ];
    for case in seeds(4).map(|seed| Case::new(seed, true)) {
        let patch = case.output("git diff --no-renames HEAD~ HEAD");
        for text in texts {
            let whole = [&patch, text.as_bytes()].concat();
            let (tree, repairs) = case.apply(&whole).unwrap_or_else(|error| panic!("{text}{error}"));
            assert_eq!(Some(tree), case.git_apply(&whole), "{text}");
            assert!(repairs.concat().contains("text after the last hunk"), "{text}{repairs:?}");
        }
    }
}
