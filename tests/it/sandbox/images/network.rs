//! The network of `setup` lines and Dockerfiles.

use std::net::TcpListener;

use super::remove_images_of;
use crate::harness::{Server, TaskFolder, small_image};

#[tokio::test]
async fn builds_reach_the_hosts_loopback_only_if_the_operator_says_so() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    // It always fails, so that the refusal shows what it printed.
    let probe = format!(
        "python -c \"import socket; print('reached', not socket.socket().connect_ex(('127.0.0.1', {port})))\"; false"
    );
    let task = TaskFolder::new("t", "command").keys("command.run = 'test -e done'").file("reference/done", "");
    let base = small_image().await;
    let with_setup = task.clone().keys(&format!("sandbox = {{ image = '{base}', setup = ['''{probe}'''] }}"));
    let dockerfile = format!("FROM {base}\nRUN {probe}\n");
    let with_dockerfile = task.keys("sandbox.dockerfile = 'Dockerfile'").file("Dockerfile", dockerfile);

    for (flags, is_reached) in [("", false), ("--build-network host", true)] {
        let server = Server::builder().flags(flags).env("all_proxy", &format!("socks5://localhost:{port}"));
        let server = server.env("no_proxy", "*").start().await;
        for task in [&with_setup, &with_dockerfile] {
            let problems = server.author().try_seal(task).await["problems"].to_string();
            assert!(problems.contains(if is_reached { "reached True" } else { "reached False" }), "{problems}");
            assert_eq!(problems.contains("PROCTOR_BUILD_NETWORK=host"), !is_reached, "{problems}");
        }
        remove_images_of(&server).await;
    }
}
