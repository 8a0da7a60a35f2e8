//! Trees as tar archives, which is how an engine takes files.

use std::{ffi::OsStr, io, os::unix::ffi::OsStrExt};

use bytes::Bytes;
use futures_util::{Stream, stream};
use tar::{Builder, EntryType, Header};

use crate::domain::{File, FileKind, Tree};

/// Streams `tree` below `folder`, one file at a time, owned by root and dated now.
pub fn tar(tree: &Tree, folder: &str) -> impl Stream<Item = io::Result<Bytes>> + Send + use<> {
    let now = chrono::Utc::now().timestamp().unsigned_abs();
    let named = |path| format!("{folder}/{path}").trim_start_matches('/').to_owned();
    let files: Vec<_> = tree.iter().map(|(path, file)| (named(path), file.clone())).collect();
    let entries = files.into_iter().map(move |(path, file)| entry(&path, &file, now));
    stream::iter(entries.chain([Ok(Bytes::from_static(&[0; 1024]))]))
}

fn entry(path: &str, file: &File, mtime: u64) -> io::Result<Bytes> {
    let mut builder = Builder::new(Vec::new());
    let mut header = Header::new_gnu();
    header.set_mode(if file.kind == FileKind::Regular { 0o644 } else { 0o755 });
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(mtime);
    if file.kind == FileKind::Link {
        header.set_entry_type(EntryType::Symlink);
        header.set_size(0);
        builder.append_link(&mut header, path, OsStr::from_bytes(file.content()))?;
    } else {
        header.set_size(file.content().len() as u64);
        builder.append_data(&mut header, path, file.content().as_ref())?;
    }
    Ok(std::mem::take(builder.get_mut()).into())
}
