//! A way to take the container engine away from one server without stopping it for anyone else.

use std::{env, fs, path::PathBuf};

use tempfile::TempDir;
use tokio::{
    io::copy_bidirectional,
    net::{UnixListener, UnixStream},
    task::{JoinHandle, JoinSet},
};

pub struct EngineProxy {
    folder: TempDir,
    forwarding: Option<JoinHandle<()>>,
}

impl EngineProxy {
    pub fn start() -> Self {
        let mut proxy = Self { folder: TempDir::new().unwrap(), forwarding: None };
        proxy.restore();
        proxy
    }

    /// The value for `DOCKER_HOST`.
    pub fn host(&self) -> String {
        format!("unix://{}", self.socket().display())
    }

    /// Drops every connection and refuses new ones, as a stopped engine does.
    pub async fn cut(&mut self) {
        let forwarding = self.forwarding.take().expect("the proxy is already cut");
        forwarding.abort();
        assert!(forwarding.await.unwrap_err().is_cancelled());
        fs::remove_file(self.socket()).unwrap();
    }

    pub fn restore(&mut self) {
        let host = env::var("DOCKER_HOST").unwrap_or_else(|_| "unix:///var/run/docker.sock".to_owned());
        let engine = PathBuf::from(host.strip_prefix("unix://").expect("this test needs an engine on a Unix socket"));
        let listener = UnixListener::bind(self.socket()).unwrap();
        self.forwarding = Some(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut near, _)) = listener.accept().await {
                let mut far = UnixStream::connect(&engine).await.unwrap();
                connections.spawn(async move { copy_bidirectional(&mut near, &mut far).await });
            }
        }));
    }

    fn socket(&self) -> PathBuf {
        self.folder.path().join("engine.sock")
    }
}
