//! Accepting connections and serving them.

use axum::{Router, serve::ListenerExt};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::routes::router;
use crate::app::App;

/// Serves the API and `pages` until `stop`, then lets the requests in hand finish.
pub async fn serve(listener: TcpListener, app: App, pages: Router, stop: CancellationToken) {
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    axum::serve(listener, router(app).merge(pages)).with_graceful_shutdown(stop.cancelled_owned()).await.ok();
}
