//! Reading a request's body under a limit, without holding one that turns out to be too large.

use std::io::{self, BufReader, Read, Seek, Write};

use axum::body::{Body, HttpBody};
use futures_util::StreamExt;
use serde::de::DeserializeOwned;
use tempfile::SpooledTempFile;

use crate::{
    app::{Error, Fault, Result},
    domain::text::suggest,
};

const IN_MEMORY_BYTES: usize = 2 << 20;

/// The whole body, in memory while it is small and in an unnamed temporary file beyond that.
pub async fn spool(body: Body, limit: u64) -> Result<SpooledTempFile> {
    let too_large = || Fault::TooLarge.because(format!("the body is over this route's limit of {} MiB", limit >> 20));
    if body.size_hint().lower() > limit {
        return Err(too_large());
    }
    let no_room = |error: io::Error| {
        tracing::warn!(%error, "cannot spool a request's body");
        Fault::Unavailable.because("the service has no room for the body; try again shortly")
    };
    let (mut chunks, mut file, mut length) = (body.into_data_stream(), SpooledTempFile::new(IN_MEMORY_BYTES), 0);
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|error| Fault::Malformed.because(format!("the body did not arrive whole: {error}")))?;
        length += chunk.len() as u64;
        if length > limit {
            return Err(too_large());
        }
        file.write_all(&chunk).map_err(no_room)?;
    }
    file.rewind().map_err(no_room)?;
    Ok(file)
}

pub async fn json<T: DeserializeOwned + Send + 'static>(body: Body, limit: u64) -> Result<T> {
    parsed(spool(body, limit).await?).await
}

/// A JSON array, or a lone value as a list of one.
pub async fn one_or_many<T: DeserializeOwned + Send + 'static>(body: Body, limit: u64) -> Result<Vec<T>> {
    let mut file = spool(body, limit).await?;
    let opening = BufReader::new(&mut file).bytes().map_while(io::Result::ok).find(|byte| matches!(byte, b'[' | b'{'));
    file.rewind().map_err(Error::internal)?;
    if opening == Some(b'[') { parsed(file).await } else { Ok(vec![parsed(file).await?]) }
}

async fn parsed<T: DeserializeOwned + Send + 'static>(file: SpooledTempFile) -> Result<T> {
    if file.is_rolled() { tokio::task::spawn_blocking(move || parse(file)).await? } else { parse(file) }
}

pub fn parse<T: DeserializeOwned>(file: impl Read) -> Result<T> {
    use io::BufRead;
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
