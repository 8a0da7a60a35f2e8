//! The documentation's examples run, and say what the service says.

use crate::harness::{Server, run_examples};

#[tokio::test]
async fn the_api_reference_covers_every_route_and_its_examples_run() {
    let server = Server::start().await;
    let page = include_str!("../../../api.md");
    for route in server.routes().await {
        assert!(page.contains(&format!("\n### `{route}`\n")), "api.md has no heading for {route}");
    }
    let examples = run_examples(&server, "api.md").await;
    assert!(examples.len() >= server.routes().await.len());
}
