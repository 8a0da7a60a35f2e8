//! Backups that cannot be made or used.

use std::{
    fs,
    io::{Cursor, Write},
};

use flate2::{Compression, write::GzEncoder};
use proctor::formats::{
    backup::{Manifest, Reader, Section, Unreadable, Writer},
    dsse::PrivateKey,
};
use rand::{RngExt, SeedableRng};
use tempfile::TempDir;

use super::backup_support::*;
use crate::harness::{Database, Server, fixtures::*};

const FILES: [&str; 7] = [
    "checkpoint.json",
    "keys/signing.pem",
    "keys/signing.pub",
    "tokens/admin",
    "tokens/agent",
    "tokens/author",
    "tokens/reviewer",
];

#[derive(PartialEq)]
struct Backup {
    manifest: Manifest,
    files: Vec<(&'static str, Vec<u8>)>,
    tables: Vec<Vec<u8>>,
}

impl Backup {
    fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        let (manifest, mut reader) = Reader::open(Cursor::new(bytes.to_vec()))?;
        let (mut files, mut tables) = (Vec::new(), vec![Vec::new(); manifest.database.tables.len()]);
        for name in FILES {
            files.extend(reader.file(name)?.map(|content| (name, content)));
        }
        for (place, table) in tables.iter_mut().enumerate() {
            while let Some(part) = reader.part(Section::Table(place))? {
                table.extend(part);
            }
        }
        reader.finish().map(|()| Self { manifest, files, tables })
    }

    /// The kept backup after an edit, with checksums that match.
    fn edited(edit: impl FnOnce(&mut Self)) -> Vec<u8> {
        let mut backup = Self::read(&fs::read(KEPT).unwrap()).unwrap();
        edit(&mut backup);
        let mut writer = Writer::new(Vec::new(), &backup.manifest).unwrap();
        backup.files.iter().for_each(|(name, content)| writer.file(name, content).unwrap());
        for (place, table) in backup.tables.iter().enumerate() {
            writer.append(Section::Table(place), table).and_then(|()| writer.end(Section::Table(place))).unwrap();
        }
        writer.finish().unwrap()
    }
}

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn no_cut_or_flipped_bit_gives_other_content() {
    let packed = fs::read(KEPT).unwrap();
    let (whole, plain) = (Backup::read(&packed).unwrap(), zstd::decode_all(&packed[..]).unwrap());
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(&packed).unwrap();
    assert!(Backup::read(&gzip.finish().unwrap()).unwrap() == whole && Backup::read(&plain).unwrap() == whole);
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(9);
    for missing in 1..=8 {
        assert!(matches!(Backup::read(&packed[..packed.len() - missing]), Err(Unreadable::Cut)));
    }
    for _ in 0..100 {
        assert!(Backup::read(&packed[..random.random_range(0..packed.len())]).is_err());
        for mut bytes in [packed.clone(), plain.clone()] {
            let at = random.random_range(0..bytes.len());
            bytes[at] ^= 1 << random.random_range(0..8);
            assert!(Backup::read(&bytes).ok().is_none_or(|read| read == whole), "byte {at}");
        }
    }
}

#[tokio::test]
async fn a_backup_that_cannot_be_used_changes_nothing() {
    let (server, database) = tokio::join!(Server::start(), Database::create());
    let (folder, packed, url) = (TempDir::new().unwrap(), fs::read(KEPT).unwrap(), Some(&*database.url));
    let [file, data, key] = ["backup", "data", "key.pem"].map(|name| path_in(&folder, name));
    let plain = zstd::decode_all(&packed[..]).unwrap();
    let cases = [
        (Vec::new(), 2, "not a Proctor backup"),
        (b"-- PostgreSQL database dump\n".repeat(40), 2, "not a Proctor backup"),
        (packed[..packed.len() / 2].to_vec(), 2, "cut short"),
        ([&packed[..], b"and some more"].concat(), 2, "damaged"),
        (replaced(&plain, "Too easy", "Too hard"), 2, "does not match its checksum"),
        (replaced(&plain, "files/tokens/agent", "files/../../escape"), 2, "files/../../escape"),
        (Backup::edited(|backup| backup.files.push(("tokens/other", Vec::new()))), 2, "files/tokens/other"),
        (Backup::edited(|backup| backup.manifest.format = 2), 2, "format 2, which is newer"),
        (Backup::edited(|backup| backup.manifest.database.schema_version = 9999), 2, "version 9999, which is newer"),
        (Backup::edited(|backup| backup.manifest.database.tables[0].name = "a; --".into()), 2, "lacks the table"),
        (Backup::edited(|backup| backup.tables.last_mut().unwrap().truncate(5)), 3, "cannot load the table"),
    ];
    for (bytes, code, named) in cases {
        fs::write(&file, bytes).unwrap();
        run(&server, url, &["restore", &file, "--data-dir", &data, "--signing-key", &key], code, named).await;
        assert!(tables(&database.url).await.is_empty() && is_empty(&data) && !fs::exists(&key).unwrap(), "{named}");
    }
    run(&server, url, &["restore", KEPT], 2, "is not empty: it holds").await;
    run(&server, Some(&server.database_url()), &["restore", KEPT, "--data-dir", &data], 2, "database is not empty")
        .await;
    let other_key = server.path("keys/signing.pem");
    run(&server, url, &["restore", KEPT, "--data-dir", &data, "--signing-key", &other_key], 2, "another key").await;

    run(&server, url, &["restore", KEPT, "--data-dir", &data, "--signing-key", &key], 0, "").await;
    let public = PrivateKey::from_pem(&fs::read_to_string(&key).unwrap()).unwrap().public().to_pem();
    assert_eq!(public, fs::read_to_string(path_in(&data, "keys/signing.pub")).unwrap());
    assert!(!fs::exists(path_in(&data, "keys/signing.pem")).unwrap());
}

#[tokio::test]
async fn a_backup_that_would_not_restore_is_not_written() {
    let (mut server, other, empty) = tokio::join!(Server::start(), Server::start(), Database::create());
    let (folder, url) = (TempDir::new().unwrap(), server.database_url());
    let file = path_in(&folder, "backup");
    server.seal(&quiz("quiz")).await;
    server.stop().await;
    let refuses = async |database: Option<&str>, flags: &[&str], named: &str| {
        run(&server, database, &[&["backup", &file], flags].concat(), 2, named).await;
        assert!(is_empty(&folder), "{named}");
    };
    refuses(None, &[], "holds no private database").await;
    refuses(Some(&empty.url), &[], "no Proctor server has started").await;
    refuses(Some(&other.database_url()), &[], "different installations").await;
    refuses(Some(&url), &["--data-dir", &path_in(&folder, "none")], "give the --data-dir").await;
    fs::write(other.path("keys/signing.pub"), PrivateKey::generate().public().to_pem()).unwrap();
    refuses(Some(&other.database_url()), &["--data-dir", &other.path("")], "last started with another key").await;
    server.tamper("DELETE FROM ledger WHERE seq = (SELECT max(seq) FROM ledger)").await;
    refuses(Some(&url), &[], "the ledger lacks entry").await;

    fs::write(&file, "mine").unwrap();
    run(&server, Some(&url), &["backup", &file], 2, "never replaces").await;
    assert_eq!(fs::read_to_string(&file).unwrap(), "mine");
}
