//! What the `cases` and `command` runners observed, which only the service judges. `outputs.py` is the other end.

use base64::{Engine, engine::general_purpose::STANDARD};
use serde::{Deserialize, Deserializer};

use crate::domain::run::Output;

#[derive(Deserialize)]
struct Line {
    nonce: String,
    #[serde(flatten)]
    observed: Observed,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(super) enum Observed {
    /// One step's end: a case by its place among those sent, or the command.
    Step {
        index: usize,
        end: End,
        /// The exit status, or minus the signal.
        status: i32,
        #[serde(deserialize_with = "base64")]
        data: Vec<u8>,
    },
    File {
        path: String,
        #[serde(deserialize_with = "base64")]
        data: Vec<u8>,
    },
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum End {
    Exited,
    Replied,
    Timeout,
    /// A time-out that may have been the host's doing.
    Disturbed,
    TooLong,
}

pub(super) fn read<'a>(output: &'a Output, nonce: &'a str) -> impl Iterator<Item = Observed> + 'a {
    let lines = output.events.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Line>(line).ok());
    lines.filter(move |line| line.nonce == nonce).map(|line| line.observed)
}

/// The signal behind a status. A shell reports its child's as 128 more, so the usual ones are read that way too.
pub(super) fn signal(status: i32) -> Option<i32> {
    match status {
        ..0 => Some(status.saturating_neg()),
        129..=139 | 143 => Some(status - 128),
        _ => None,
    }
}

fn base64<'de, D: Deserializer<'de>>(text: D) -> Result<Vec<u8>, D::Error> {
    STANDARD.decode(String::deserialize(text)?).map_err(serde::de::Error::custom)
}
