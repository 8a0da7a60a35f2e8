//! Which files a section is about.

use super::section::{Section, shown};
use crate::domain::{
    error::{InvalidInput, invalid},
    tree::{Tree, TreePath},
};

const NO_FILE: &str = "/dev/null";

/// The file read and the file written. A new file has no `old`, and a deleted one no `new`.
pub struct Paths {
    pub old: Option<TreePath>,
    pub new: Option<TreePath>,
}

pub fn resolve(section: &Section, exists: &dyn Fn(&TreePath) -> bool) -> Result<Paths, InvalidInput> {
    match (section.from, section.to) {
        (Some(from), Some(to)) => {
            return Ok(Paths { old: Some(TreePath::new(&name(from)?)?), new: Some(TreePath::new(&name(to)?)?) });
        }
        (Some(half), None) | (None, Some(half)) => {
            return Err(invalid!("{}: a rename or copy needs both `from` and `to`", shown(half)));
        }
        (None, None) => {}
    }
    let git = section.git_line.and_then(git_names);
    let (old, new) = match (section.labels, &git) {
        (Some((old, new)), _) => (label(old)?, label(new)?),
        (None, Some(git)) => git.clone(),
        (None, None) => return Err(invalid!("no one file is named by {:?}", shown(section.git_line.unwrap_or(b"")))),
    };
    let (creates, deletes) = (section.creates || old == NO_FILE, section.deletes || new == NO_FILE);
    let path = match git {
        _ if creates && deletes => return Err(invalid!("{} is both created and deleted", shown(new.as_bytes()))),
        Some(git) => {
            let path = pick(&git.0, &git.1, &|path| !creates && exists(path))?;
            let agrees = |label: &str| {
                let names = |name: &str| TreePath::new(name).as_ref() == Ok(&path);
                label == NO_FILE || names(label) || split(label).is_some_and(|(_, rest)| names(rest))
            };
            if !agrees(&old) || !agrees(&new) {
                return Err(invalid!("{path}: the `---` and `+++` lines name another file than `diff --git` does"));
            }
            path
        }
        None if new == NO_FILE => alone(&old, exists)?,
        None if old == NO_FILE => TreePath::new(new.strip_prefix("b/").unwrap_or(&new))?,
        None => pick(&old, &new, exists)?,
    };
    Ok(Paths { old: (!creates).then(|| path.clone()), new: (!deletes).then_some(path) })
}

/// The name of the file that a section writes or deletes, as the patch spells it, if that is not UTF-8.
pub fn not_utf8<'a>(section: &Section<'a>) -> Option<&'a [u8]> {
    let is_odd = |text: &&[u8]| {
        // A `diff --git` line has two names, each in its own quotes.
        let quoted = text.windows(2).position(|pair| pair == b"\" ").filter(|_| text.starts_with(b"\""));
        let first = quoted.and_then(|end| unquote(&text[..=end]));
        let bytes = unquote(text).or(first).unwrap_or_else(|| text.to_vec());
        std::str::from_utf8(&bytes).is_err()
    };
    let untimed = |label: &'a [u8]| label.split(|&byte| byte == b'\t').next().unwrap_or(label);
    match (section.to, section.labels) {
        (Some(to), _) => Some(to).filter(is_odd),
        (None, Some((old, new))) => [new, old].map(untimed).into_iter().find(is_odd),
        (None, None) => section.git_line.filter(is_odd),
    }
}

/// Whether two lines that look like a file header name a file, and so are not a removed and an added line.
pub fn are_likely((old, new): (&[u8], &[u8]), tree: &Tree) -> bool {
    let (Ok(old), Ok(new)) = (label(old), label(new)) else { return false };
    let exists = |path: &TreePath| tree.contains(path.as_str());
    old == NO_FILE || new == NO_FILE || pick(&old, &new, &exists).is_ok_and(|path| exists(&path))
}

/// Whether a label bears the time that `diff -N` gives an absent file: 1970's first second, in any time zone.
pub fn is_dated_absent(label: &[u8]) -> bool {
    let time = String::from_utf8_lossy(label.rsplit(|&byte| byte == b'\t').next().unwrap_or(b""));
    let parsed = chrono::DateTime::parse_from_str(&time, "%Y-%m-%d %H:%M:%S%.f %z");
    parsed.is_ok_and(|time| time.timestamp() == 0) || time == "Thu Jan  1 00:00:00 1970"
}

/// The one file that an old and a new name stand for, with or without a leading folder such as `a/`.
fn pick(old: &str, new: &str, exists: &dyn Fn(&TreePath) -> bool) -> Result<TreePath, InvalidInput> {
    let whole = TreePath::new(new)?;
    if TreePath::new(old).as_ref() == Ok(&whole) {
        return alone(new, exists);
    }
    let (old_rest, new_rest) = (split(old).map(|(_, rest)| rest), split(new).map(|(_, rest)| rest));
    if let Some(rest) = new_rest.filter(|&rest| old_rest == Some(rest) || old == rest) {
        let stripped = TreePath::new(rest)?;
        if exists(&stripped)
            || new.starts_with("b/")
            || !(exists(&whole) || alone(old, exists).is_ok_and(|old| exists(&old)))
        {
            return Ok(stripped);
        }
    }
    // `diff -u x.orig x` and `diff -u x x.fixed` are both common.
    let new = alone(new, exists)?;
    match alone(old, exists).ok().filter(exists) {
        Some(old) if old != new && exists(&new) => Err(invalid!("the header names both {old} and {new}")),
        Some(old) => Ok(old),
        None => Ok(new_rest
            .and_then(|rest| TreePath::new(rest).ok())
            .filter(|rest| !exists(&new) && exists(rest))
            .unwrap_or(new)),
    }
}

/// A name with nothing to compare it to: as it is, unless only dropping git's prefix finds a file.
fn alone(name: &str, exists: &dyn Fn(&TreePath) -> bool) -> Result<TreePath, InvalidInput> {
    let whole = TreePath::new(name)?;
    let stripped = whole.inside("a").or(whole.inside("b"));
    Ok(stripped.filter(|stripped| !exists(&whole) && exists(stripped)).unwrap_or(whole))
}

fn split(name: &str) -> Option<(&str, &str)> {
    name.split_once('/').filter(|(first, _)| !first.is_empty())
}

/// The two names on a `diff --git` line. Unquoted ones may hold spaces, but they differ only in their prefixes.
fn git_names(line: &[u8]) -> Option<(String, String)> {
    let spaces = line.iter().enumerate().take(8192).filter(|(_, byte)| **byte == b' ');
    let middle = spaces.filter(|(at, _)| at.abs_diff(line.len() / 2) < 64);
    let mut pairs = middle.filter_map(|(at, _)| Some((name(&line[..at]).ok()?, name(&line[at + 1..]).ok()?)));
    pairs.find(|(old, new)| old == new || split(old).zip(split(new)).is_some_and(|(old, new)| old.1 == new.1))
}

/// The name on a `---` or `+++` line, without the time that may follow it.
fn label(text: &[u8]) -> Result<String, InvalidInput> {
    let end = text.iter().position(|&byte| byte == b'\t').unwrap_or_else(|| {
        // The tab before the time is often turned into spaces.
        let shape = |part: &[u8]| {
            part.iter().map(|&byte| if byte.is_ascii_digit() { b'0' } else { byte }).eq(*b" 0000-00-00 00:00:00")
        };
        text[..text.windows(20).position(shape).unwrap_or(text.len())].trim_ascii_end().len()
    });
    name(&text[..end])
}

/// Bytes that are not UTF-8 become `?`, which keeps the name's length. Nothing is written under such a name.
fn name(text: &[u8]) -> Result<String, InvalidInput> {
    let bytes = if text.starts_with(b"\"") { unquote(text) } else { Some(text.to_vec()) };
    let bytes = bytes.ok_or_else(|| invalid!("the name {} is badly quoted", shown(text)))?;
    Ok(bytes.utf8_chunks().flat_map(|chunk| [chunk.valid(), &"???"[..chunk.invalid().len()]]).collect())
}

/// Reads a name in git's C-style quoting.
fn unquote(text: &[u8]) -> Option<Vec<u8>> {
    let (mut rest, mut name) = (text.strip_prefix(b"\"")?, Vec::new());
    loop {
        let (byte, length) = match *rest {
            [b'"'] => return Some(name),
            [] | [b'"', ..] => return None,
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
                (((high - b'0') << 6) | ((middle - b'0') << 3) | (low - b'0'), 4)
            }
            [b'\\', letter, ..] => {
                (b"\x07\x08\t\n\x0b\x0c\r\"\\"[b"abtnvfr\"\\".iter().position(|&known| known == letter)?], 2)
            }
            [byte, ..] => (byte, 1),
        };
        name.push(byte);
        rest = &rest[length..];
    }
}
