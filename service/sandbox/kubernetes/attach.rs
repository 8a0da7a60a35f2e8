//! A pod's standard streams, over a WebSocket whose messages each start with their stream's number.
//!
//! kube's own `AttachedProcess` leaves its reader waiting when the connection breaks, which would look like a time-out.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use futures_util::{SinkExt, StreamExt};
use k8s_openapi::api::core::v1::Pod;
use kube::{Api, Error, api::AttachParams, core::Request};
use tokio::{
    io::{AsyncWriteExt, DuplexStream, duplex, split},
    time::timeout,
};
use tokio_util::{io::ReaderStream, task::AbortOnDropHandle};

use super::{client::promptly, hardening::CONTAINER};
use crate::sandbox::docker::Tail;

const STDIN: u8 = 0;
const STDOUT: u8 = 1;
const BUFFER: usize = 1 << 16;
/// Load balancers drop connections that stay quiet.
const KEEP_ALIVE: Duration = Duration::from_secs(20);

/// Dropping this closes the pod's input, and so ends its supervisor.
pub struct Attached {
    complaints: Arc<Mutex<Tail>>,
    _relay: AbortOnDropHandle<()>,
}

impl Attached {
    /// What the supervisor wrote to its standard error, and what the cluster said of the connection.
    pub fn said(&self) -> String {
        self.complaints.lock().expect("no holder panics").text()
    }
}

/// Gives the pod's input and output as one stream, which ends when the connection does.
pub(crate) async fn attach(api: &Api<Pod>, name: &str) -> Result<(Attached, DuplexStream), Error> {
    let streams = AttachParams::default().container(CONTAINER).stdin(true).stdout(true).stderr(true);
    let request = Request::new(api.resource_url()).attach(name, &streams).map_err(Error::BuildRequest)?;
    let client = api.clone().into_client();
    let (mut sink, mut messages) = promptly(client.connect(request)).await?.into_stream().split();
    let (near, far) = duplex(BUFFER);
    let (input, mut output) = split(far);
    let complaints = Arc::new(Mutex::new(Tail::default()));
    let stderr = complaints.clone();

    let sending = async move {
        let mut chunks = ReaderStream::with_capacity(input, BUFFER);
        while let Some(Ok(chunk)) = timeout(KEEP_ALIVE, chunks.next()).await.unwrap_or(Some(Ok(Default::default()))) {
            if sink.send([&[STDIN][..], &chunk[..]].concat().into()).await.is_err() {
                break;
            }
        }
        // What the pod has already sent is still to be read.
        pending::<()>().await;
    };
    let receiving = async move {
        while let Some(Ok(message)) = messages.next().await {
            if !message.is_binary() {
                continue;
            }
            let data = message.into_data();
            let Some((&stream, bytes)) = data.split_first() else { continue };
            if stream != STDOUT {
                stderr.lock().expect("no holder panics").push(bytes);
            } else if output.write_all(bytes).await.is_err() {
                break;
            }
        }
    };
    let relay = tokio::spawn(async move {
        tokio::select! {
            () = sending => {}
            () = receiving => {}
        }
    });
    Ok((Attached { complaints, _relay: AbortOnDropHandle::new(relay) }, near))
}
