//! Archives and folders, read as real tools write them and refused when they are hostile or broken.

use std::{
    fs,
    io::{Cursor, Read, Write},
    os::unix::fs::symlink,
    path::Path,
    process::Command,
};

use crate::{
    domain::{File, FileKind, Tree, TreeLimit, TreePath},
    formats::{
        archive::{self, ArchiveError},
        folder,
    },
};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use tar::EntryType::{self, Char, Directory, Fifo, GNULongName, Link, Regular, Symlink, XHeader};

const LIMIT: TreeLimit = TreeLimit { bytes: 1 << 20, files: 20 };

fn sample() -> Tree {
    let long = format!("{}/{}é.txt", "d".repeat(150), "f".repeat(120));
    let mut tree = Tree::of(&[("src/a b.py", "x = 1\r\n"), ("empty", ""), (&long, "long")]);
    tree.insert(TreePath::new("run.sh").unwrap(), File::new(FileKind::Executable, "#!/bin/sh\n"));
    tree.insert(TreePath::new("src/link").unwrap(), File::new(FileKind::Link, format!("./..//{long}")));
    tree
}

fn shell(dir: &Path, line: &str) -> Vec<u8> {
    let output = Command::new("sh").args(["-c", line]).current_dir(dir).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

/// A tar with no checks on its names. The text is a link's target or else the content.
fn tar(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(kind, name, text) in entries {
        let (target, content) = if matches!(kind, Link | Symlink) { (text, "") } else { ("", text) };
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(kind);
        header.set_size(content.len() as u64);
        header.set_cksum();
        builder.append(&header, content.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap()
}

fn zip(tree: &Tree, rename: impl Fn(&str) -> String) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (path, file) in tree.iter() {
        let mode = if file.kind == FileKind::Executable { 0o755 } else { 0o644 };
        let (name, options) = (rename(path.as_str()), zip::write::SimpleFileOptions::default().unix_permissions(mode));
        if file.kind == FileKind::Link {
            writer.add_symlink(name, std::str::from_utf8(file.content()).unwrap(), options).unwrap();
        } else {
            writer.start_file(name, options).unwrap();
            writer.write_all(file.content()).unwrap();
        }
    }
    writer.finish().unwrap().into_inner()
}

#[test]
fn what_real_tools_pack_is_read_whole() {
    let dir = tempfile::tempdir().unwrap();
    folder::write(&sample(), dir.path()).unwrap();
    let git = "git init -q && git add -A && git -c user.name=t -c user.email=t@t commit -qm t && git archive HEAD";
    for line in ["tar -cz .", "tar -c --format=pax .", git, "git archive --format=zip HEAD"] {
        assert_eq!(archive::read(&shell(dir.path(), line), LIMIT), Ok(sample()), "{line}");
    }
    let plain = shell(dir.path(), "git archive HEAD");
    let in_members_and_padded = [gzip(&plain[..700]), gzip(&plain[700..]), vec![0; 999]].concat();
    assert_eq!(archive::read(&in_members_and_padded, LIMIT), Ok(sample()));
    assert_eq!(archive::read(&zip(&sample(), |name| name.replace('/', "\\")), LIMIT), Ok(sample()));
}

#[test]
fn what_is_written_is_read_back_by_us_and_by_tar() {
    for tree in [sample(), Tree::default()] {
        let (dir, packed) = (tempfile::tempdir().unwrap(), archive::write(&tree));
        assert_eq!(archive::read(&packed, LIMIT).unwrap(), tree);
        fs::write(dir.path().join("t.tgz"), packed).unwrap();
        shell(dir.path(), "tar -xf t.tgz && rm t.tgz");
        assert_eq!(folder::read(dir.path(), LIMIT).unwrap(), tree);
    }
}

#[test]
fn hard_links_become_copies_and_litter_is_dropped() {
    let entries = [(Regular, "./a", "1"), (Link, "b", "./a"), (Regular, "._a", "x"), (Regular, "__MACOSX/c", "x")];
    assert_eq!(archive::read(&tar(&entries), LIMIT), Ok(Tree::of(&[("a", "1"), ("b", "1")])));
}

#[test]
fn hostile_entries_are_refused_by_name() {
    let one = Tree::of(&[("x", "1")]);
    for (bytes, cause) in [
        (tar(&[(Regular, "a/../../x", "")]), "leaves the tree"),
        (tar(&[(Directory, "../x/", "")]), "leaves the tree"),
        (tar(&[(Regular, "/x", "")]), "absolute"),
        (tar(&[(Fifo, "x", "")]), "special file"),
        (tar(&[(Char, "x", "")]), "special file"),
        (tar(&[(Link, "x", "../y")]), "hard link"),
        (tar(&[(Symlink, "x", "y"), (Regular, "x/z", "")]), "also a folder"),
        (tar(&[(Regular, "x/z", ""), (Regular, "x", "")]), "also a folder"),
        (tar(&[(Directory, "x/", ""), (Regular, "x", "")]), "both a file and a folder"),
        (tar(&[(XHeader, "p", "22 GNU.sparse.major=1\n"), (Regular, "x", "")]), "sparse"),
        ([tar(&[]), tar(&[(Regular, "x", "")])].concat(), "after the end"),
        (zip(&one, |_| "..\\x".into()), "leaves the tree"),
        (zip(&one, |_| "C:\\x".into()), "absolute"),
        (b"plain text".to_vec(), "not a tar.gz"),
    ] {
        let result = archive::read(&bytes, LIMIT);
        assert!(matches!(&result, Err(ArchiveError::Invalid(why)) if why.contains(cause)), "{cause}: {result:?}");
    }
}

#[test]
fn the_limit_is_exact_and_nothing_gets_round_it() {
    let exact = TreeLimit { bytes: sample().bytes(), files: sample().len() as u64 };
    let too_large = |bytes: &[u8], limit| matches!(archive::read(bytes, limit), Err(ArchiveError::TooLarge(_)));
    for bytes in [archive::write(&sample()), zip(&sample(), str::to_owned)] {
        assert_eq!(archive::read(&bytes, exact), Ok(sample()));
        assert!(too_large(&bytes, TreeLimit { bytes: exact.bytes - 1, ..exact }));
        assert!(too_large(&bytes, TreeLimit { files: exact.files - 1, ..exact }));
    }
    let (huge, dir) = ("x".repeat(2 << 20), tempfile::tempdir().unwrap());
    for (what, bytes) in [
        ("a long name", tar(&[(GNULongName, "n", &huge), (Regular, "x", "")])),
        ("a pax header", tar(&[(XHeader, "p", &huge), (Regular, "x", "")])),
        ("folders", tar(&[(Directory, "d/", ""); 2000])),
        ("hard links", tar(&[(Regular, "a", &huge[..600_000]), (Link, "b", "a")])),
        ("padding", gzip(&vec![0; 6 << 20])),
        ("a sparse file", shell(dir.path(), "truncate -s 64M holes && tar -cS holes")),
        ("a pax sparse file", shell(dir.path(), "tar -cS --format=pax holes")),
    ] {
        assert!(too_large(&bytes, LIMIT), "{what}");
    }
}

#[test]
fn a_zip_that_understates_a_size_is_refused() {
    let mut bytes = zip(&Tree::of(&[("x", &"0".repeat(2 << 20))]), str::to_owned);
    let directory = bytes.windows(4).rposition(|magic| magic == b"PK\x01\x02").unwrap();
    for at in [22, directory + 24] {
        bytes[at..at + 4].copy_from_slice(&10u32.to_le_bytes());
    }
    assert!(matches!(archive::read(&bytes, LIMIT), Err(ArchiveError::Invalid(_))));
}

#[test]
fn a_cut_or_damaged_archive_never_gives_part_of_a_tree() {
    let (packed, mut plain) = (archive::write(&sample()), Vec::new());
    flate2::read::GzDecoder::new(&packed[..]).read_to_end(&mut plain).unwrap();
    let mut rng = StdRng::seed_from_u64(1);
    // Only gzip has a checksum over everything; in the others, damage can spell another valid archive.
    for (bytes, step, checked) in [(packed, 1, true), (zip(&sample(), str::to_owned), 7, false), (plain, 64, false)] {
        for end in (0..bytes.len()).step_by(step) {
            assert!(archive::read(&bytes[..end], LIMIT).ok().is_none_or(|tree| tree == sample()), "cut at {end}");
        }
        for _ in 0..500 {
            let mut damaged = bytes.clone();
            (0..rng.random_range(1..4)).for_each(|_| damaged[rng.random_range(0..bytes.len())] = rng.random());
            assert!(archive::read(&damaged, LIMIT).ok().is_none_or(|tree| !checked || tree == sample()));
        }
    }
}

#[test]
fn a_folder_is_read_without_what_tools_leave_in_it() {
    let kept = Tree::of(&[("Cargo.toml", ""), ("src/target/mod.rs", ""), ("venv/notes.md", ""), (".gitignore", "")]);
    let left = Tree::of(&[
        (".git/HEAD", ""),
        ("src/.git", ""),
        ("src/__pycache__/a.pyc", ""),
        ("target/debug/a", ""),
        ("env/pyvenv.cfg", ""),
        ("env/bin/python", ""),
        ("out/CACHEDIR.TAG", "Signature: 8a477f597d28d172789f06886806bc55\n"),
    ]);
    let dir = tempfile::tempdir().unwrap();
    [&kept, &left].iter().for_each(|tree| folder::write(tree, dir.path()).unwrap());
    assert_eq!(folder::read(dir.path(), LIMIT).unwrap(), kept);
    let error = folder::read(dir.path(), TreeLimit { files: 3, ..LIMIT }).unwrap_err();
    assert!(error.to_string().contains("more than 3 files"));
}

#[test]
fn a_folder_is_never_written_through_a_link() {
    let (dir, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    symlink(outside.path(), dir.path().join("sub")).unwrap();
    symlink(outside.path().join("file"), dir.path().join("file")).unwrap();
    assert!(folder::write(&Tree::of(&[("sub/x", "1")]), dir.path()).is_err());
    folder::write(&Tree::of(&[("file", "1")]), dir.path()).unwrap();
    assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
}
