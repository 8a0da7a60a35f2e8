//! Reading a request's body under a limit, without holding one that turns out to be too large.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use super::json_size::JsonSize;
use crate::{
    app::{Error, Fault, Result, Share, no_room},
    domain::text::suggest,
};

/// Thousands of requests can be open at once, so each keeps little in memory.
const IN_MEMORY_BYTES: usize = 32 << 10;
/// One principal's larger bodies are parsed and stored one at a time.
const LARGE_BYTES: u64 = 1 << 20;

/// The whole body, in memory while it is small and in an unnamed temporary file beyond that.
pub(crate) async fn spool(body: Body, limit: u64) -> Result<SpooledTempFile> {
    let too_large = || Fault::TooLarge.because(format!("the body is over this route's limit of {} MiB", limit >> 20));
    let (share, declared) = (Share::current(), body.size_hint().lower());
    if declared > limit {
        return Err(too_large());
    }
    let receive = async {
        let (mut chunks, mut file, mut length) = (body.into_data_stream(), SpooledTempFile::new(IN_MEMORY_BYTES), 0);
        loop {
            if declared.max(length) > IN_MEMORY_BYTES as u64 {
                share.begin_upload().await;
            }
            let Some(chunk) = chunks.next().await else { break };
            let chunk =
                chunk.map_err(|error| Fault::Malformed.because(format!("the body did not arrive whole: {error}")))?;
            length += chunk.len() as u64;
            if length > limit {
                return Err(too_large());
            }
            file.write_all(&chunk).map_err(no_room)?;
        }
        if length > LARGE_BYTES {
            share.begin_transfer().await;
        }
        file.rewind().map_err(no_room).map(|()| file)
    };
    share.outside_turn(receive).await
}

pub(crate) async fn json<T: DeserializeOwned + Send + 'static>(body: Body, limit: u64, size: JsonSize) -> Result<T> {
    reading(spool_json(body, limit, size).await?, parse).await
}

/// A JSON array, or a lone value as a list of one.
pub(crate) async fn one_or_many<T: DeserializeOwned + Send + 'static>(
    body: Body,
    limit: u64,
    size: JsonSize,
) -> Result<Vec<T>> {
    let mut file = spool_json(body, limit, size).await?;
    let opening = BufReader::new(&mut file).bytes().map_while(io::Result::ok).find(|byte| matches!(byte, b'[' | b'{'));
    file.rewind().map_err(Error::internal)?;
    if opening == Some(b'[') { reading(file, parse).await } else { Ok(vec![reading(file, parse).await?]) }
}

async fn spool_json(body: Body, limit: u64, size: JsonSize) -> Result<SpooledTempFile> {
    let count = move |mut file: SpooledTempFile| {
        let found = size.check(BufReader::new(&mut file))?;
        file.rewind().map_err(Error::internal).map(|()| (file, found))
    };
    let (file, found) = reading(spool(body, limit).await?, count).await?;
    if found.is_large() {
        let share = Share::current();
        share.outside_turn(share.begin_transfer()).await;
    }
    Ok(file)
}

/// Off the async threads, unless the body is small.
async fn reading<T: Send + 'static>(
    file: SpooledTempFile,
    read: impl FnOnce(SpooledTempFile) -> Result<T> + Send + 'static,
) -> Result<T> {
    if file.is_rolled() { Share::blocking(move || read(file)).await? } else { read(file) }
}

/// Check the document's `JsonSize` first.
pub fn parse<T: DeserializeOwned>(file: impl Read) -> Result<T> {
    let mut reader = BufReader::with_capacity(64 << 10, file);
    if reader.fill_buf().is_ok_and(|start| start.starts_with("\u{feff}".as_bytes())) {
        reader.consume(3);
    }
    let malformed = |error: &serde_json::Error| Fault::Malformed.because(format!("the body is not JSON: {error}"));
    let mut source = serde_json::Deserializer::from_reader(reader);
    let value = serde_path_to_error::deserialize(&mut source).map_err(|error| {
        if !error.inner().is_data() {
            return malformed(error.inner());
        }
        let (path, message) = (error.path().to_string(), error.inner().to_string());
        let missing = message.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
        let field = match missing {
            Some(name) if path == "." => name.to_owned(),
            Some(name) => format!("{path}.{name}"),
            None => path,
        };
        Error::invalid(&field, format!("`{field}`: {}", suggest(&message)))
    })?;
    source.end().map_err(|error| malformed(&error))?;
    Ok(value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::app::ops::traffic::Traffic;

    #[tokio::test]
    async fn only_a_small_body_is_kept_in_memory() {
        let traffic = Traffic::with_default_settings();
        for (bytes, is_on_disk) in [(1000, false), (100_000, true)] {
            let spooled = Share::new(&traffic).held_during(spool(vec![0; bytes].into(), 1 << 20)).await;
            assert_eq!(spooled.unwrap().is_rolled(), is_on_disk);
        }
    }
}
