//! Diffs for people to read.

use crate::domain::tree::{File, FileKind, Tree, TreePath};

/// Past this many lines on both sides together, finding the smallest diff can take too long.
const MAX_COMPARED: usize = 20_000;
const CONTEXT: usize = 3;

/// A git-style unified diff from `old` to `new`. Files that are not UTF-8 text are named but not shown.
pub fn diff(old: &Tree, new: &Tree) -> String {
    let is_link = |file: &File| file.kind == FileKind::Link;
    let sections = old.changes_to(new).into_iter().map(|(path, after)| match (old.get(path.as_str()), &after) {
        (Some(before), Some(after)) if is_link(before) != is_link(after) => {
            section(&path, Some(before), None) + &section(&path, None, Some(after))
        }
        (before, after) => section(&path, before, after.as_ref()),
    });
    sections.collect()
}

fn section(path: &TreePath, old: Option<&File>, new: Option<&File>) -> String {
    let (a, b) = (quote(format!("a/{path}")), quote(format!("b/{path}")));
    let modes = match (old.map(mode), new.map(mode)) {
        (None, Some(mode)) => format!("new file mode {mode}\n"),
        (Some(mode), None) => format!("deleted file mode {mode}\n"),
        (Some(old), Some(new)) if old != new => format!("old mode {old}\nnew mode {new}\n"),
        _ => String::new(),
    };
    let header = format!("diff --git {a} {b}\n{modes}");
    let (a, b) = (old.map_or("/dev/null", |_| &a), new.map_or("/dev/null", |_| &b));
    let tab = |name: &str| if name.contains(' ') { "\t" } else { "" };
    match (text(old), text(new)) {
        _ if content(old) == content(new) => header,
        (Some(old), Some(new)) => format!("{header}--- {a}{}\n+++ {b}{}\n{}", tab(a), tab(b), hunks(old, new)),
        _ => format!("{header}Binary files {a} and {b} differ\n"),
    }
}

fn mode(file: &File) -> &'static str {
    match file.kind {
        FileKind::Regular => "100644",
        FileKind::Executable => "100755",
        FileKind::Link => "120000",
    }
}

fn content(file: Option<&File>) -> &[u8] {
    file.map_or(&[], |file| file.content())
}

fn text(file: Option<&File>) -> Option<&str> {
    std::str::from_utf8(content(file)).ok().filter(|text| !text.contains('\0'))
}

fn quote(name: String) -> String {
    let needs_escape = |letter: char| letter.is_ascii_control() || matches!(letter, '"' | '\\');
    if !name.contains(needs_escape) {
        return name;
    }
    let escape = |letter| if needs_escape(letter) { format!("\\{:03o}", letter as u32) } else { letter.to_string() };
    format!("\"{}\"", name.chars().map(escape).collect::<String>())
}

fn hunks(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.split_inclusive('\n').collect(), new.split_inclusive('\n').collect());
    let head = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(a, b)| a == b).count();
    let (removed, added) = (&old[head..old.len() - tail], &new[head..new.len() - tail]);
    if removed.len() + added.len() > MAX_COMPARED {
        let before = &old[head.saturating_sub(CONTEXT)..head];
        let after = &old[old.len() - tail..][..tail.min(CONTEXT)];
        let range = |changed: &[&str]| match before.len() + changed.len() + after.len() {
            0 => "0,0".to_owned(),
            count => format!("{},{count}", head - before.len() + 1),
        };
        let parts = [(' ', before), ('-', removed), ('+', added), (' ', after)];
        let lines = parts.iter().flat_map(|(mark, lines)| lines.iter().map(|line| marked(*mark, line)));
        return format!("@@ -{} +{} @@\n{}", range(removed), range(added), lines.collect::<String>());
    }
    let (old, new) = (old.concat(), new.concat());
    let hunk = |hunk: &diffy::Hunk<str>| {
        let lines = hunk.lines().iter().map(|line| match line {
            diffy::Line::Context(text) => marked(' ', text),
            diffy::Line::Delete(text) => marked('-', text),
            diffy::Line::Insert(text) => marked('+', text),
        });
        format!("@@ -{} +{} @@\n{}", hunk.old_range(), hunk.new_range(), lines.collect::<String>())
    };
    diffy::create_patch(&old, &new).hunks().iter().map(hunk).collect()
}

fn marked(mark: char, line: &str) -> String {
    format!("{mark}{line}{}", if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" })
}
