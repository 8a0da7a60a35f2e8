//! Exporting the whole ledger.

use std::time::Duration;

use chrono::Utc;
use futures_util::{Stream, TryStreamExt, stream};
use tokio::sync::{mpsc, oneshot};

use super::signer::Witnessed;
use crate::{
    app::{App, Caller, Error, Fault, Result, Share},
    domain::{Role, ledger::chain::Finding},
    formats::export::{FORMAT, Line, Trailer, Transcript},
    store::Stored,
};

const CHUNK_BYTES: usize = 64 << 10;
/// A reader that takes nothing for this long loses its export, and the snapshot ends.
const PATIENCE: Duration = Duration::from_secs(120);

impl App {
    /// Chunks of JSON Lines. After an error in the stream there is no trailer, so the file never verifies.
    pub async fn export(&self, caller: &Caller) -> Result<impl Stream<Item = Result<Vec<u8>>> + use<>> {
        caller.require(&[Role::Reviewer])?;
        let ((chunks, mut received), (started, start)) = (mpsc::channel(4), oneshot::channel());
        let (app, reader) = (self.clone(), caller.name().to_owned());
        tokio::spawn(async move {
            let _turn = app.signer.exports.acquire().await;
            let witnessed = match app.begin_export(&reader).await {
                Ok(witnessed) => witnessed,
                Err(error) => return drop(started.send(Err(error))),
            };
            let mut writer = Writer { chunks, pending: Vec::new(), transcript: Transcript::default() };
            if started.send(Ok(())).is_ok()
                && let Err(error) = app.write_export(witnessed, &mut writer).await
            {
                writer.chunks.send_timeout(Err(error), PATIENCE).await.ok();
            }
        });
        Share::current().outside_turn(start).await.map_err(Error::internal)??;
        Ok(stream::poll_fn(move |context| received.poll_recv(context)))
    }

    async fn begin_export(&self, reader: &str) -> Result<Witnessed> {
        let witnessed = self.signer.witness().await?;
        // Logged after the snapshot is taken, so that it names every version in it.
        self.store.log_ledger_read(reader).await?;
        Ok(witnessed)
    }

    async fn write_export(&self, witnessed: Witnessed, writer: &mut Writer) -> Result<()> {
        let (Witnessed { mut snapshot, latest, refusal }, exported_at) = (witnessed, Utc::now());
        writer.write(Line::Header { format: FORMAT }).await?;
        let mut history = snapshot.history(latest.map(|(link, envelope)| (link.seq, envelope.to_bytes())));
        while let Some(stored) = history.try_next().await? {
            writer.write(line(stored)).await?;
        }
        drop(history);
        for finding in refusal.into_iter().chain(snapshot.altered_rows().await?) {
            writer.write(Line::Finding(finding)).await?;
        }
        let trailer =
            Trailer { installation: self.store.installation.id, exported_at, sha256: writer.transcript.sha256() };
        writer.write(Line::Trailer(self.signer.key.sign(&trailer))).await?;
        writer.flush().await
    }
}

fn line(stored: Stored) -> Line {
    match stored {
        Stored::Entry(entry) => Line::Entry(entry),
        Stored::Checkpoint { seq, envelope } => match serde_json::from_slice(&envelope) {
            Ok(envelope) => Line::Checkpoint(envelope),
            Err(_) => Line::Finding(Finding::in_table("checkpoints", Some(seq), "it is not an envelope")),
        },
    }
}

struct Writer {
    chunks: mpsc::Sender<Result<Vec<u8>>>,
    pending: Vec<u8>,
    transcript: Transcript,
}

impl Writer {
    async fn write(&mut self, line: Line) -> Result<()> {
        let line = serde_json::to_vec(&line).map_err(Error::internal)?;
        self.transcript.add(&line);
        self.pending.extend_from_slice(&line);
        self.pending.push(b'\n');
        if self.pending.len() >= CHUNK_BYTES { self.flush().await } else { Ok(()) }
    }

    async fn flush(&mut self) -> Result<()> {
        let sent = self.chunks.send_timeout(Ok(std::mem::take(&mut self.pending)), PATIENCE).await;
        sent.map_err(|_| Fault::Unavailable.because("the export's reader stopped reading"))
    }
}
