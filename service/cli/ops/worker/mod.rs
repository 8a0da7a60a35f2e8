//! `proctor worker`: a worker alone, and the start of the one inside `proctor serve`.

mod image_collector;

use anyhow::Result;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use self::image_collector::ImageCollector;
use super::{engine::EngineArgs, stopping::StopSignals};
use crate::{
    app::ops::settings::Settings,
    cli::terminal::{logging, refusal},
    store::{Signals, Store},
    worker::{self, Grader},
};

/// The settings that a worker has no use for stay out of its help.
const OWN_SETTINGS: [&str; 3] = ["max_submission_mb", "max_submission_files", "max_log_kb"];

#[derive(clap::Args)]
#[command(mut_args = |arg| {
    let is_own = matches!(arg.get_help_heading(), None | Some("Worker")) || OWN_SETTINGS.contains(&arg.get_id().as_str());
    arg.hide(!is_own)
})]
pub struct Args {
    /// The PostgreSQL that the servers use
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    #[command(flatten)]
    settings: Settings,
    #[command(flatten)]
    engine: EngineArgs,
}

pub(crate) async fn run(args: Args, json: bool) -> Result<()> {
    let url = args.database_url.filter(|url| !url.is_empty());
    let url = url.ok_or_else(|| refusal("a worker needs the servers' database: set DATABASE_URL or --database-url"))?;
    logging::start(json);
    let mut signals = StopSignals::catch()?;
    let store = tokio::select! {
        store = Store::open(&url) => store?,
        () = signals.next() => return Ok(()),
    };
    let worker = Working::start(&store, store.signals(), &args.settings, &args.engine).await?;
    let name = &worker.name;
    logging::announce(json, serde_json::json!({"worker": name}), format!("Proctor is working as {name}"));
    signals.next().await;
    tracing::info!("stopping; a second signal returns the running jobs to the queue at once");
    worker.stop(signals.next()).await;
    Ok(())
}

pub struct Working {
    name: String,
    drain: CancellationToken,
    abandon: CancellationToken,
    task: JoinHandle<()>,
}

impl Working {
    pub async fn start(store: &Store, signals: Signals, settings: &Settings, engine: &EngineArgs) -> Result<Self> {
        let installation = store.installation.id.to_string();
        let (sandbox, builder) = engine.connect(&installation).await?;
        let collector =
            ImageCollector { store: store.clone(), builder: builder.clone(), min_age: settings.unused_image_age() };
        let grader = Grader::new(store.clone(), sandbox, builder, settings.worker());
        let (name, drain, abandon) = (grader.name().to_owned(), CancellationToken::new(), CancellationToken::new());
        let task = tokio::spawn(worker::work(grader, signals, drain.clone(), abandon.clone()));
        tokio::spawn(drain.clone().run_until_cancelled_owned(collector.run()));
        Ok(Self { name, drain, abandon, task })
    }

    /// Lets running jobs finish, until the drain time is over or `hurry` resolves.
    pub async fn stop(mut self, hurry: impl Future<Output = ()>) {
        self.drain.cancel();
        tokio::select! {
            _ = &mut self.task => return,
            () = hurry => self.abandon.cancel(),
        }
        self.task.await.ok();
    }
}
