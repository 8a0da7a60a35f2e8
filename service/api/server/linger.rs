//! Lets a client that is still sending hear why it was refused.
//!
//! Many clients write the whole body before they read. If the server closes first, they see a broken pipe and not
//! the problem document, so the rest of a refused body is read and thrown away for a short while.

use std::{
    pin::Pin,
    task::{Context, Poll},
    time::Duration,
};

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::Request,
};
use futures_util::StreamExt;
use http_body::{Frame, SizeHint};

const LINGER: Duration = Duration::from_secs(10);
/// By then the refusal is on its way, so reading no longer tells a client that waits for `100 Continue` to go on.
const HEAD_START: Duration = Duration::from_millis(50);

struct Lingering(Body);

pub fn on_refusal(request: Request) -> Request {
    request.map(|body| Body::new(Lingering(body)))
}

impl HttpBody for Lingering {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        Pin::new(&mut self.0).poll_frame(cx)
    }

    fn size_hint(&self) -> SizeHint {
        self.0.size_hint()
    }
}

impl Drop for Lingering {
    fn drop(&mut self) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current()
            && !self.0.is_end_stream()
        {
            let mut rest = std::mem::take(&mut self.0).into_data_stream();
            runtime.spawn(tokio::time::timeout(LINGER, async move {
                tokio::time::sleep(HEAD_START).await;
                while let Some(Ok(_)) = rest.next().await {}
            }));
        }
    }
}
