//! Turning requests away before they do harm: past the bound on connections, while draining, and when a body is too
//! slow or there is no room for it. Each of those refusals comes before the request has changed anything. A request is
//! also given up when the database freezes.

use std::{
    pin::Pin,
    sync::{Arc, OnceLock},
    task::{Context, Poll, ready},
    time::Duration,
};

use axum::{
    Extension,
    body::{Body, Bytes, HttpBody},
    extract::{Request, State},
    http::Method,
    middleware::Next,
    response::{IntoResponse, Response},
};
use http_body::{Frame, SizeHint};
use tokio::time::{Instant, Sleep, sleep};

use super::{
    connections::{Connection, InUse},
    linger,
    observe::route_of,
};
use crate::{
    api::{reply, routes::uncached},
    app::{App, Error, Fault, Share},
};

/// The routes that queue a job. The rest go on while draining, so that callers hear of the trials in hand.
const QUEUEING: [&str; 5] =
    ["/v1/trials", "/v1/trials/batch", "/v1/tasks", "/v1/trials/{id}/replays", "/v1/gates/{id}/generations"];

/// These answer for themselves when the database has frozen.
const PROBES: [&str; 2] = ["/healthz", "/readyz"];
/// How soon a wait that ends on a frozen database is noticed.
const FROZEN_POLL: Duration = Duration::from_millis(500);

pub(crate) async fn relieve(
    State(app): State<App>,
    Extension(connection): Extension<Connection>,
    request: Request,
    next: Next,
) -> Response {
    let request = linger::on_refusal(request);
    let route = route_of(&request);
    let refuse = |error: Error| uncached(error.into_response());
    // A busy process is still alive, and must not be restarted for it.
    if connection.is_surplus() && route != "/healthz" {
        return refuse(Fault::Unavailable.because("the server has too many connections open; try again shortly"));
    }
    if app.traffic.is_draining() && request.method() == Method::POST && QUEUEING.contains(&route) {
        return refuse(Fault::Unavailable.because("this server is stopping and takes no new work; try again shortly"));
    }
    let (is_probe, in_use) = (PROBES.contains(&route), InUse(connection));
    let (share, refusal, clients) = (Share::new(&app.traffic), Arc::new(OnceLock::new()), &app.settings.clients);
    let request = request.map(|body| {
        Body::new(Metered {
            body,
            share: share.clone(),
            refusal: refusal.clone(),
            credit: clients.stall(),
            most_credit: clients.stall(),
            least_kb: clients.min_upload_kb,
            silence: None,
        })
    });
    let response = tokio::select! {
        biased;
        response = share.clone().held_during(next.run(request)) => refusal.get().cloned().map_or(response, refuse),
        error = stuck(&app, &share), if !is_probe => refuse(error),
    };
    reply::accounted(response, share, in_use)
}

/// Resolves once the request needs a database that has frozen.
async fn stuck(app: &App, share: &Share) -> Error {
    loop {
        let error = app.database_freezes().await;
        if !share.is_waiting() {
            return error;
        }
        sleep(FROZEN_POLL).await;
    }
}

/// A body that spends credit while the server waits for it, and earns it back by arriving.
struct Metered {
    body: Body,
    share: Share,
    /// Whatever a handler makes of a broken body, this is the reply.
    refusal: Arc<OnceLock<Error>>,
    credit: Duration,
    most_credit: Duration,
    least_kb: u32,
    silence: Option<Pin<Box<Sleep>>>,
}

impl Metered {
    fn arrived(&mut self, bytes: usize) -> Result<(), Error> {
        if let Some(silence) = self.silence.take() {
            self.credit = silence.deadline().saturating_duration_since(Instant::now());
        }
        let earned = match self.least_kb {
            0 => self.most_credit,
            least => Duration::from_secs_f64(bytes as f64 / 1024.0 / f64::from(least)),
        };
        self.credit = (self.credit + earned).min(self.most_credit);
        self.share.receive(bytes as u64)
    }

    fn refused(&self, error: Error) -> axum::Error {
        axum::Error::new(self.refusal.get_or_init(|| error).clone())
    }
}

impl HttpBody for Metered {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let Poll::Ready(frame) = Pin::new(&mut self.body).poll_frame(cx) else {
            let credit = self.credit;
            ready!(self.silence.get_or_insert_with(|| Box::pin(sleep(credit))).as_mut().poll(cx));
            let error = Fault::TooSlow.because("the body stopped arriving, or came too slowly; send it again");
            return Poll::Ready(Some(Err(self.refused(error))));
        };
        Poll::Ready(frame.map(|frame| {
            let frame = frame?;
            self.arrived(frame.data_ref().map_or(0, Bytes::len)).map_err(|error| self.refused(error))?;
            Ok(frame)
        }))
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
