//! What an agent sends.

pub mod completion;
mod environments;
pub mod patch;
pub mod record;
pub mod record_values;

use std::collections::BTreeMap;

use base64::{
    Engine,
    engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig},
};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    text::clip,
    tree::{Changes, File, FileKind, Tree, TreePath},
    verdict::Reason,
    words,
};
use crate::domain::error::{InvalidInput, invalid};

pub use environments::Environments;

words! {
    Form {
        Files = "files",
        Patch = "patch",
        Archive = "archive",
        Completion = "completion",
        Answer = "answer",
        Aborted = "aborted",
        /// A change to a repository, sent to `/v1/checks`.
        Change = "change",
    }
}

/// A file's new content: text, bytes and a mode, or a link.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a file is text, null or {\"base64\": \"...\", \"executable\": false}"
)]
pub enum FileEdit {
    Text(String),
    Bytes {
        base64: String,
        #[serde(default)]
        executable: bool,
    },
    /// A symbolic link, with its target.
    Link {
        link: String,
    },
}

/// The `files` form: new content by path, or `null` to delete.
pub type FileEdits = BTreeMap<String, Option<FileEdit>>;

/// Decodes base64 as tools write it: wrapped or not, padded or not.
pub fn decode_base64(text: &str) -> Option<Vec<u8>> {
    let unwrapped = || text.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect::<Vec<_>>();
    let any_padding = GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent);
    let engine = GeneralPurpose::new(&base64::alphabet::STANDARD, any_padding);
    engine.decode(text).or_else(|_| engine.decode(unwrapped())).ok()
}

/// A submitted archive.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Unpacked {
    pub tree: Tree,
    /// Those that were not unpacked, because the archive is past its limit with them.
    pub skipped: Environments,
    /// What else was left out.
    pub repairs: Vec<String>,
}

/// A change to a task's workspace.
#[derive(Clone, Debug)]
pub enum Edit {
    Files(Changes),
    Patch(Bytes),
    WholeTree(Unpacked),
    Completion(Bytes),
}

impl Edit {
    pub fn from_files(edits: FileEdits) -> Result<Self, InvalidInput> {
        changes_of(edits).map(Self::Files)
    }
}

pub fn changes_of(edits: FileEdits) -> Result<Changes, InvalidInput> {
    let mut changes = Changes::new();
    for (path, edit) in edits {
        let path = TreePath::new(&path)?;
        let file = match edit {
            None => None,
            Some(FileEdit::Text(text)) => Some(File::regular(text)),
            Some(FileEdit::Link { link }) => Some(File::new(FileKind::Link, link)),
            Some(FileEdit::Bytes { base64, executable }) => {
                let content = decode_base64(&base64).ok_or_else(|| invalid!("the content of {path} is not base64"))?;
                Some(File::new(if executable { FileKind::Executable } else { FileKind::Regular }, content))
            }
        };
        if changes.insert(path.clone(), file).is_some() {
            return Err(invalid!("{path} is given twice"));
        }
    }
    let written = |path: &str| matches!(changes.get(path), Some(Some(_)));
    let clash =
        changes.keys().filter(|path| written(path.as_str())).flat_map(TreePath::folders).find(|path| written(path));
    match clash {
        Some(both) => Err(invalid!("{both} is given as both a file and a folder")),
        None => Ok(changes),
    }
}

/// Why a submission fails without being run. The message is safe to show to its agent.
#[derive(Clone, Debug, PartialEq)]
pub struct Rejection {
    pub reason: Reason,
    pub message: String,
}

impl Rejection {
    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self { reason: Reason::InvalidSubmission, message: clip(message.as_ref(), 2000) }
    }
}
