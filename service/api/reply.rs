//! Replies. Each is sent piece by piece, so that one that goes unread is counted against its caller until it has gone.

use std::{
    fs::File,
    io,
    os::unix::fs::FileExt,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
};

use axum::{
    Json,
    body::{Body, Bytes, HttpBody},
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::stream;
use http_body::{Frame, SizeHint};
use serde::Serialize;

use super::server::connections::InUse;
use crate::app::Share;

const PIECE_BYTES: usize = 64 << 10;
/// What a reply that is streamed has in memory at once.
const STREAM_BYTES: u64 = 4 * PIECE_BYTES as u64;

/// Marks a reply that is read from a temporary file of its own, of this size.
#[derive(Clone, Copy)]
pub struct Spooled(pub u64);

/// 201, with what was made.
pub struct Created<T>(pub T);

impl<T: Serialize> IntoResponse for Created<T> {
    fn into_response(self) -> Response {
        (StatusCode::CREATED, Json(self.0)).into_response()
    }
}

/// 200 for work that is done, and 202 for work that is still under way.
pub fn done_or_accepted(is_done: bool, work: impl Serialize) -> Response {
    (if is_done { StatusCode::OK } else { StatusCode::ACCEPTED }, Json(work)).into_response()
}

/// Streams a file, which other replies may be reading too.
pub fn from_file(content_type: &'static str, file: Arc<File>, bytes: u64) -> Response {
    let pieces = stream::try_unfold((file, 0), move |(file, offset)| async move {
        if offset == bytes {
            return Ok(None);
        }
        let mut piece = vec![0; (bytes - offset).min(PIECE_BYTES as u64) as usize];
        let read = move || {
            file.read_exact_at(&mut piece, offset)?;
            let next = offset + piece.len() as u64;
            io::Result::Ok(Some((piece, (file, next))))
        };
        tokio::task::spawn_blocking(read).await?
    });
    ([(header::CONTENT_TYPE, content_type)], [(header::CONTENT_LENGTH, bytes)], Body::from_stream(pieces))
        .into_response()
}

/// Keeps the request's share and its connection until the reply's last piece is taken.
pub fn accounted(response: Response, share: Share, connection: InUse) -> Response {
    let spooled = response.extensions().get::<Spooled>().map(|spooled| spooled.0);
    share.replying(spooled.or(response.body().size_hint().exact()).unwrap_or(STREAM_BYTES));
    response.map(|body| Body::new(Pieces { body, rest: Bytes::new(), _held: (share, connection) }))
}

struct Pieces {
    body: Body,
    rest: Bytes,
    _held: (Share, InUse),
}

impl HttpBody for Pieces {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        if self.rest.is_empty() {
            match ready!(Pin::new(&mut self.body).poll_frame(cx)).map(|frame| frame.map(Frame::into_data)) {
                Some(Ok(Ok(data))) => self.rest = data,
                Some(Ok(Err(trailers))) => return Poll::Ready(Some(Ok(trailers))),
                Some(Err(error)) => return Poll::Ready(Some(Err(error))),
                None => return Poll::Ready(None),
            }
        }
        let piece = match self.rest.len() {
            length if length <= PIECE_BYTES => std::mem::take(&mut self.rest),
            // Copied, or a last piece that stays unread would keep the whole reply in memory.
            _ => {
                let piece = self.rest.split_to(PIECE_BYTES);
                if self.rest.len() <= PIECE_BYTES {
                    self.rest = Bytes::copy_from_slice(&self.rest);
                }
                Bytes::copy_from_slice(&piece)
            }
        };
        Poll::Ready(Some(Ok(Frame::data(piece))))
    }

    fn is_end_stream(&self) -> bool {
        self.rest.is_empty() && self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        let exact = self.body.size_hint().exact();
        exact.map_or_else(SizeHint::new, |bytes| SizeHint::with_exact(bytes + self.rest.len() as u64))
    }
}
