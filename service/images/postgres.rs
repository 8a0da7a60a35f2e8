//! A PostgreSQL server of the service's own, in a container, with its files in the data folder.

use std::{
    collections::HashMap,
    fs::{self, File, TryLockError},
    io::{self, Write},
    net::{Ipv4Addr, TcpListener},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::Path,
    sync::Arc,
    time::Duration,
};

use bollard::{
    models::{ContainerCreateBody, ContainerSummary, HostConfig, HostConfigLogConfig, Mount, MountType, PortBinding},
    query_parameters::{CreateContainerOptions, ListContainersOptions, LogsOptions, StopContainerOptions},
};
use futures_util::{FutureExt, StreamExt};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{Connection, PgConnection};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::builtin;
use crate::{
    domain::Digest,
    sandbox::{
        Progress, SandboxError,
        docker::{
            Docker,
            client::{Client, promptly, status},
            tail::Tail,
        },
    },
};

const FOLDER_LABEL: &str = "proctor.database";
const PASSWORD: &str = "database-password";
const PORT: &str = "5432/tcp";
/// Recovery after a crash can take minutes.
const START_LIMIT: Duration = Duration::from_secs(600);

pub struct PrivatePostgres {
    server: Arc<Server>,
    watchdog: tokio::sync::Mutex<Option<AbortOnDropHandle<()>>>,
    lock: File,
}

struct Server {
    client: Arc<Client>,
    name: String,
    image: String,
    data_dir: String,
    password: String,
    port: u16,
}

impl PrivatePostgres {
    /// Returns once the server accepts connections.
    pub async fn start(docker: &Docker, data_dir: &Path, progress: Progress<'_>) -> Result<Self, SandboxError> {
        let unusable = |error: io::Error| SandboxError::Refused(format!("{}: {error}", data_dir.display()));
        let lock = lock(data_dir).map_err(unusable)?;
        let folder = fs::metadata(data_dir.join("database")).map_err(unusable)?;
        let mut server = Server {
            client: docker.client.clone(),
            // The inode finds a container that was left running on this folder before it was moved.
            name: format!("proctor-postgres-{:.16}", Digest::of(format!("{} {}", folder.dev(), folder.ino()))),
            image: builtin::image(&docker.client, "postgres", progress).await?.id,
            data_dir: data_dir.canonicalize().map_err(unusable)?.to_string_lossy().into_owned(),
            password: password(data_dir).map_err(unusable)?,
            port: 0,
        };
        progress("starting the private PostgreSQL");
        remove_containers_on(&server.client, &server.data_dir).await?;
        retire(&server.client, &server.name).await?;
        if let Err(error) = server.first_start().await {
            let _ = server.client.remove(&server.name).await;
            return Err(error);
        }
        let server = Arc::new(server);
        let watchdog = AbortOnDropHandle::new(tokio::spawn(server.clone().keep_running()));
        Ok(Self { server, watchdog: Some(watchdog).into(), lock })
    }

    pub fn url(&self) -> String {
        self.server.url()
    }

    /// The server's socket where this process can reach it, which saves a hop through the engine's proxy.
    pub async fn nearest_url(&self) -> String {
        through_socket(&self.server.data_dir, &self.server.password).await.unwrap_or_else(|| self.url())
    }

    pub(crate) fn exists_in(data_dir: &Path) -> bool {
        // The folder may be closed to all but the server's user.
        data_dir.join("database/cluster").try_exists().unwrap_or(true)
    }

    /// The address of the server that another process runs on this folder, if there is one.
    pub(crate) async fn running_in(docker: &Docker, data_dir: &Path) -> Result<Option<String>, SandboxError> {
        let (Ok(folder), Ok(password)) = (data_dir.canonicalize(), fs::read_to_string(data_dir.join(PASSWORD))) else {
            return Ok(None);
        };
        let folder = folder.to_string_lossy();
        if let Some(url) = through_socket(&folder, &password).await {
            return Ok(Some(url));
        }
        let mut ports = containers_on(&docker.client, &folder).await?.into_iter().filter_map(|found| found.ports);
        let port = ports.find_map(|ports| ports.first()?.public_port);
        Ok(port.map(|port| url(&password, port)))
    }

    /// Stops the server that a killed process left running on this folder.
    pub(crate) async fn stop_abandoned(docker: &Docker, data_dir: &Path) -> Result<(), SandboxError> {
        let unusable = |error: io::Error| SandboxError::Refused(format!("{}: {error}", data_dir.display()));
        let _lock = lock(data_dir).map_err(unusable)?;
        remove_containers_on(&docker.client, &data_dir.canonicalize().map_err(unusable)?.to_string_lossy()).await
    }

    /// Shuts the server down cleanly and removes its container. The data stays.
    pub async fn stop(&self) {
        let Some(watchdog) = self.watchdog.lock().await.take() else { return };
        watchdog.abort();
        let _ = watchdog.await;
        if let Err(error) = retire(&self.server.client, &self.server.name).await {
            tracing::warn!(%error, "the private PostgreSQL could not be stopped");
        }
        let _ = self.lock.unlock();
    }
}

impl Server {
    fn url(&self) -> String {
        url(&self.password, self.port)
    }

    async fn first_start(&mut self) -> Result<(), SandboxError> {
        // The port is chosen here so that it stays the same across restarts. Another program may take it first.
        for tries_left in (0..3).rev() {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|listener| listener.local_addr());
            self.port = free.map_err(|error| SandboxError::Failed(format!("no port is free: {error}")))?.port();
            match self.ensure_running().await {
                Err(SandboxError::Failed(_)) if tries_left > 0 => self.client.remove(&self.name).await?,
                Err(error) => return Err(error),
                Ok(()) => break,
            }
        }
        let began = Instant::now();
        loop {
            let refusal = match timeout(Duration::from_secs(5), PgConnection::connect(&self.url())).await {
                Ok(Ok(connection)) => return connection.close().await.or(Ok(())),
                Ok(Err(error)) => error.to_string(),
                Err(late) => late.to_string(),
            };
            if self.is_running().await? != Some(true) || began.elapsed() > START_LIMIT {
                let log = self.log().await?;
                return Err(SandboxError::Failed(format!("the private PostgreSQL did not start: {refusal}\n{log}")));
            }
            sleep(Duration::from_millis(50)).await;
        }
    }

    /// The engine's restart policies would also revive the server after a reboot, when Proctor is not running.
    async fn keep_running(self: Arc<Self>) {
        loop {
            sleep(Duration::from_secs(1)).await;
            // With its volume unmounted, a restart would make an empty database in the mount point.
            if !PrivatePostgres::exists_in(Path::new(&self.data_dir)) {
                continue;
            }
            if let Err(error) = self.ensure_running().await {
                tracing::warn!(%error, "the private PostgreSQL cannot be checked or restarted");
                sleep(Duration::from_secs(2)).await;
            }
        }
    }

    /// `None` if there is no container.
    async fn is_running(&self) -> Result<Option<bool>, SandboxError> {
        match promptly(self.client.api().await?.inspect_container(&self.name, None)).await {
            Err(error) if status(&error) == Some(404) => Ok(None),
            found => Ok(Some(found?.state.and_then(|state| state.running) == Some(true))),
        }
    }

    async fn ensure_running(&self) -> Result<(), SandboxError> {
        let (api, running) = (self.client.api().await?, self.is_running().await?);
        if running.is_none() {
            let options = CreateContainerOptions { name: Some(self.name.clone()), ..Default::default() };
            api.create_container(Some(options), self.container()).await?;
        }
        if running != Some(true) {
            api.start_container(&self.name, None).await?;
        }
        Ok(())
    }

    async fn log(&self) -> Result<String, SandboxError> {
        let options = LogsOptions { stdout: true, stderr: true, tail: "20".to_owned(), ..Default::default() };
        let (mut lines, mut tail) = (self.client.api().await?.logs(&self.name, Some(options)).boxed(), Tail::default());
        while let Some(Ok(line)) = lines.next().await {
            tail.push(line.as_ref());
        }
        Ok(tail.text())
    }

    fn container(&self) -> ContainerCreateBody {
        let mount = |name: &str, target: &str, read_only| Mount {
            typ: Some(MountType::BIND),
            source: Some(format!("{}/{name}", self.data_dir)),
            target: Some(target.to_owned()),
            read_only: Some(read_only),
            ..Default::default()
        };
        let loopback = PortBinding { host_ip: Some("127.0.0.1".to_owned()), host_port: Some(self.port.to_string()) };
        let log_size = HashMap::from([("max-size".to_owned(), "10m".to_owned())]);
        let host_config = HostConfig {
            mounts: Some(vec![mount("database", "/data", false), mount(PASSWORD, "/password", true)]),
            port_bindings: Some(HashMap::from([(PORT.to_owned(), Some(vec![loopback]))])),
            // SELinux would close the folder to the container, unless the user's files were labelled anew.
            security_opt: Some(vec!["no-new-privileges".to_owned(), "label=disable".to_owned()]),
            shm_size: Some(1 << 30),
            log_config: Some(HostConfigLogConfig { typ: Some("json-file".to_owned()), config: Some(log_size) }),
            ..Default::default()
        };
        ContainerCreateBody {
            image: Some(self.image.clone()),
            exposed_ports: Some(vec![PORT.to_owned()]),
            labels: Some(HashMap::from([(FOLDER_LABEL.to_owned(), self.data_dir.clone())])),
            host_config: Some(host_config),
            ..Default::default()
        }
    }
}

fn url(password: &str, port: u16) -> String {
    format!("postgres://proctor:{password}@127.0.0.1:{port}/proctor?sslmode=disable")
}

async fn through_socket(data_dir: &str, password: &str) -> Option<String> {
    let folder = format!("{data_dir}/database");
    let url = format!("{}&host={}", url(password, 5432), utf8_percent_encode(&folder, NON_ALPHANUMERIC));
    let connection = timeout(Duration::from_secs(5), PgConnection::connect(&url)).await.ok()?.ok()?;
    connection.close().map(|_| Some(url)).await
}

async fn containers_on(client: &Client, data_dir: &str) -> Result<Vec<ContainerSummary>, SandboxError> {
    let filters = HashMap::from([("label".to_owned(), vec![format!("{FOLDER_LABEL}={data_dir}")])]);
    let options = ListContainersOptions { all: true, filters: Some(filters), ..Default::default() };
    Ok(client.api().await?.list_containers(Some(options)).await?)
}

async fn remove_containers_on(client: &Client, data_dir: &str) -> Result<(), SandboxError> {
    for container in containers_on(client, data_dir).await?.into_iter().filter_map(|container| container.id) {
        retire(client, &container).await?;
    }
    Ok(())
}

async fn retire(client: &Client, container: &str) -> Result<(), SandboxError> {
    let options = StopContainerOptions { t: Some(60), signal: None };
    match client.api().await?.stop_container(container, Some(options)).await {
        Err(error) if status(&error).is_none() => Err(error.into()),
        _ => client.remove(container).await,
    }
}

/// Makes the folders, and keeps a second server from replacing this one's container.
fn lock(data_dir: &Path) -> io::Result<File> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(data_dir.join("database"))?;
    let file = File::create(data_dir.join("database.lock"))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => Err(io::Error::other("another Proctor server is using this data folder")),
        locked => locked.map(|()| file).map_err(io::Error::from),
    }
}

/// The saved password, or a new one if there is none that is safe in a URL and in SQL.
fn password(data_dir: &Path) -> io::Result<String> {
    let path = data_dir.join(PASSWORD);
    let saved = fs::read_to_string(&path).unwrap_or_default();
    if !saved.is_empty() && saved.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Ok(saved);
    }
    let password = hex::encode(rand::random::<[u8; 24]>());
    // A temporary file has mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
    file.write_all(password.as_bytes())?;
    file.persist(path)?;
    Ok(password)
}
