//! `proctor serve`: the API and a worker in one process.

pub(in crate::cli) mod data_folder;

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::Context;
use clap::{Args, FromArgMatches};
use tokio::{net::TcpListener, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{engine::EngineArgs, stopping::StopSignals, worker::Working};
use crate::{
    api,
    app::{
        App, Signer,
        ops::{
            backup,
            settings::{DEFAULT_ADDRESS, Settings, default_data_dir},
        },
    },
    cli::terminal::{logging, note},
    images::PrivatePostgres,
    sandbox::Docker,
    store::Store,
    web,
};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(5);

#[derive(Clone, Debug, Args)]
pub struct ServeArgs {
    /// Where the tokens and the private database are kept
    #[arg(long, env = "PROCTOR_DATA_DIR", default_value_os_t = default_data_dir(), value_name = "DIR")]
    pub data_dir: PathBuf,
    /// The address to listen on
    #[arg(long, env = "PROCTOR_LISTEN", default_value = DEFAULT_ADDRESS, value_name = "ADDR")]
    pub listen: String,
    /// A PostgreSQL to use instead of a private one
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// An Ed25519 private key in PEM, for servers that share one [default: keys/signing.pem in the data folder]
    #[arg(long, env = "PROCTOR_SIGNING_KEY", value_name = "FILE")]
    pub signing_key: Option<PathBuf>,
    /// Run the API alone, and leave grading to `proctor worker`
    #[arg(long, env = "PROCTOR_NO_WORKER", value_parser = clap::builder::FalseyValueParser::new())]
    pub no_worker: bool,
    #[command(flatten)]
    pub settings: Settings,
}

#[derive(Args)]
pub(in crate::cli) struct Command {
    #[command(flatten)]
    args: ServeArgs,
    #[command(flatten)]
    engine: EngineArgs,
}

impl ServeArgs {
    /// A server of its own in `dir`: a free port and a private database, whatever the environment names.
    pub fn temporary(dir: &Path) -> Self {
        let command = Settings::augment_args(clap::Command::new("serve")).mut_args(|arg| arg.env(None));
        let settings =
            Settings::from_arg_matches(&command.get_matches_from(["serve"])).expect("every setting has a default");
        Self {
            data_dir: dir.to_owned(),
            listen: "127.0.0.1:0".to_owned(),
            database_url: None,
            signing_key: None,
            no_worker: false,
            settings,
        }
    }
}

pub struct Running {
    pub url: String,
    pub tokens: PathBuf,
    url_file: PathBuf,
    stop_api: CancellationToken,
    worker: Option<Working>,
    api: JoinHandle<()>,
    app: App,
    store: Store,
    private: Option<PrivatePostgres>,
}

pub(in crate::cli) async fn run(Command { args, engine }: Command, json: bool) -> anyhow::Result<()> {
    logging::start(json);
    let mut signals = StopSignals::catch()?;
    let mut starting = std::pin::pin!(start_on(args, &engine));
    let running = tokio::select! {
        running = &mut starting => running?,
        () = signals.next() => {
            // A start that takes longer than this is building an image, and has no database to stop yet.
            if let Ok(Ok(running)) = tokio::time::timeout(PATIENCE, starting).await {
                running.stop().await;
            }
            return Ok(());
        }
    };
    let started = serde_json::json!({"url": running.url, "tokens": running.tokens});
    logging::announce(json, started, format!("Proctor is listening on {}", running.url));
    tracing::info!("the first tokens are in {}", running.tokens.display());
    tracing::info!("the pages are at {}/ui; sign in with the reviewer's token", running.url);
    signals.next().await;
    tracing::info!("stopping");
    running.stop_or_hurry(signals.next()).await;
    Ok(())
}

pub(crate) async fn start(args: ServeArgs) -> anyhow::Result<Running> {
    start_on(args, &EngineArgs::default()).await
}

async fn start_on(args: ServeArgs, engine: &EngineArgs) -> anyhow::Result<Running> {
    let dir = &args.data_dir;
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(dir)
        .with_context(|| format!("cannot make {}", dir.display()))?;
    backup::remove_leftovers(dir, &|step: &str| note(step)).await;
    let listener =
        TcpListener::bind(&args.listen).await.with_context(|| format!("cannot listen on {}", args.listen))?;
    let (url, private) = match args.database_url.clone().filter(|url| !url.is_empty()) {
        Some(url) => (url, None),
        None => {
            let private = private_database(dir).await?;
            (private.nearest_url().await, Some(private))
        }
    };
    match (launch(&args, engine, listener, &url).await, private) {
        (Ok(running), private) => Ok(Running { private, ..running }),
        (Err(error), Some(private)) => {
            private.stop().await;
            Err(error)
        }
        (Err(error), None) => Err(error),
    }
}

async fn private_database(dir: &Path) -> anyhow::Result<PrivatePostgres> {
    data_folder::require_private_database(dir)?;
    let progress = |step: &str| note(step);
    let started = async { PrivatePostgres::start(&Docker::connect("database").await?, dir, &progress).await };
    started.await.context("cannot start the private database (DATABASE_URL names another to use)")
}

async fn launch(
    args: &ServeArgs,
    engine: &EngineArgs,
    listener: TcpListener,
    database_url: &str,
) -> anyhow::Result<Running> {
    let store = Store::open(database_url).await?;
    data_folder::require_installation(&args.data_dir, store.installation.id)?;
    let (signals, stop_api) = (store.signals(), CancellationToken::new());
    let signer = Signer::open(&store, &args.data_dir, args.signing_key.as_deref()).await?;
    let app = App::new(store.clone(), signals.clone(), signer, args.settings.clone(), stop_api.clone());
    let (tokens, url_file) = (args.data_dir.join("tokens"), args.data_dir.join("url"));
    app.write_first_tokens(&tokens).await?;
    let url = format!("http://{}", listener.local_addr()?);
    std::fs::write(&url_file, format!("{url}\n")).with_context(|| format!("cannot write {}", url_file.display()))?;
    let worker =
        if args.no_worker { None } else { Some(Working::start(&store, signals, &args.settings, engine).await?) };
    tokio::spawn(app.clone().issue_weekly_reports());
    tokio::spawn(app.clone().deliver_webhooks());
    tokio::spawn(app.clone().expire_files());
    tokio::spawn(app.clone().collect_garbage());
    tokio::spawn(app.clone().keep_checkpoints());
    let api = tokio::spawn(api::serve(listener, app.clone(), web::router(app.clone()), stop_api.clone()));
    Ok(Running { url, tokens, url_file, stop_api, worker, api, app, store, private: None })
}

impl Running {
    /// Lets running trials finish and their callers hear of them, then stops the rest.
    pub async fn stop(self) {
        self.stop_or_hurry(std::future::pending()).await;
    }

    async fn stop_or_hurry(mut self, hurry: impl Future<Output = ()>) {
        self.app.traffic.drain();
        if let Some(worker) = self.worker {
            worker.stop(hurry).await;
        }
        self.stop_api.cancel();
        if tokio::time::timeout(PATIENCE, &mut self.api).await.is_err() {
            self.api.abort();
        }
        let unsigned = tokio::time::timeout(PATIENCE, self.app.checkpoint()).await;
        if let Some(cause) = unsigned.unwrap_or_else(|_| Some("it took too long".to_owned())) {
            tracing::warn!("the ledger's last head is not signed: {cause}");
        }
        tokio::time::timeout(PATIENCE, self.store.close()).await.ok();
        std::fs::remove_file(&self.url_file).ok();
        if let Some(private) = self.private {
            private.stop().await;
        }
    }
}
