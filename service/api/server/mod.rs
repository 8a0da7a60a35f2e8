//! Accepting connections and serving them.

pub(super) mod body;
pub(super) mod connections;
pub(super) mod json_size;
pub(super) mod linger;
pub(super) mod observe;
pub(super) mod pressure;
pub(super) mod socket;

use std::{io::ErrorKind, net::SocketAddr, pin::pin, time::Duration};

use axum::{Router, extract::Request, middleware::from_fn_with_state};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use self::{
    connections::{Connection, Connections},
    observe::observe,
    socket::Socket,
};
use super::routes::router;
use crate::app::App;

/// Connections past the bound that are accepted only to be told so. Any more wait in the kernel's backlog.
const SURPLUS: usize = 64;
const SURPLUS_PATIENCE: Duration = Duration::from_secs(2);
/// For the database, the engine and the surplus.
const OTHER_FILES: u64 = 256;
/// The most that a connection buffers, and so the longest head that a request may have.
const BUFFER_BYTES: usize = 32 << 10;

/// Serves the API and `pages` until `stop`, then lets the requests in hand finish.
pub(crate) async fn serve(listener: TcpListener, app: App, pages: Router, stop: CancellationToken) {
    let routes = router(app.clone())
        .merge(pages)
        .layer(from_fn_with_state(app.clone(), pressure::relieve))
        .layer(from_fn_with_state(app.clone(), observe));
    let most = connections_that_fit(app.settings.clients.max_connections);
    app.traffic.set_capacity(most);
    // The default backlog is short, and a client that finds it full waits a second before it tries again.
    if let Err(error) = rustix::net::listen(&listener, most as i32 + SURPLUS as i32) {
        tracing::warn!(%error, "cannot lengthen the listener's backlog");
    }
    let (places, mut connections, mut accepted) = (Connections::new(most), JoinSet::new(), 0);
    loop {
        let (stream, peer) = tokio::select! {
            biased;
            () = stop.cancelled() => break,
            Some(_) = connections.join_next() => continue,
            next = accept(&listener), if connections.len() < most + SURPLUS => next,
        };
        accepted += 1;
        let place = places.open(accepted, peer.ip()).await;
        let (app, routes, stop) = (app.clone(), routes.clone(), stop.clone());
        connections.spawn(async move {
            let _open = app.metrics.connection();
            converse(stream, &app, routes, place, stop).await;
        });
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
}

async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            Err(error) if matches!(error.kind(), ErrorKind::ConnectionAborted | ErrorKind::ConnectionReset) => {}
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                tokio::time::sleep(Duration::from_millis(500)).await;
            }
        }
    }
}

async fn converse(stream: TcpStream, app: &App, routes: Router, place: Connection, stop: CancellationToken) {
    stream.set_nodelay(true).ok();
    let is_surplus = place.is_surplus();
    let service = service_fn(|mut request: Request<Incoming>| {
        request.extensions_mut().insert(place.clone());
        routes.clone().oneshot(request)
    });
    let clients = &app.settings.clients;
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        // This clock starts when the last reply ends, so it also closes idle connections, and never cuts a wait short.
        .header_read_timeout(if is_surplus { SURPLUS_PATIENCE } else { clients.idle() })
        .keep_alive(!is_surplus)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(TokioIo::new(Socket::new(stream, clients.stall())), service);
    let mut connection = pin!(connection);
    let ended = tokio::select! {
        ended = &mut connection => ended,
        () = place.evicted() => Ok(()),
        () = stop.cancelled() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    ended.unwrap_or_else(|error| tracing::debug!(%error, "a connection ended early"));
}

/// Raises the limit on open files as far as `wanted` needs, so that clients cannot use up the worker's share.
fn connections_that_fit(wanted: u32) -> usize {
    // A connection may also hold the file that its body is spooled to.
    let needed = u64::from(wanted) * 2 + OTHER_FILES;
    let limit = getrlimit(Resource::Nofile);
    if limit.current.is_some_and(|current| current < needed) {
        let current = Some(limit.maximum.map_or(needed, |maximum| maximum.min(needed)));
        setrlimit(Resource::Nofile, Rlimit { current, ..limit }).ok();
    }
    let files = getrlimit(Resource::Nofile).current.map_or(needed, |current| current.min(needed));
    let fit = (files.saturating_sub(OTHER_FILES) / 2).max(1);
    if fit < wanted.into() {
        tracing::warn!("the limit of {files} open files leaves room for {fit} connections, not {wanted}");
    }
    fit as usize
}
