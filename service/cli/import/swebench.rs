//! `proctor import swebench`.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::destination::{Destination, Item};
use crate::{
    cli::{
        context::Context,
        terminal::{
            exit::{Exit, refusal},
            input::{self, one_of},
        },
    },
    domain::{
        error::{InvalidInput, invalid},
        task::manifest::{Feedback, IsolationChoice},
        tree::Tree,
    },
    formats::{archive, records::Row},
    images::ImageBuilder,
    importers::swebench::{self, Instance, Options, WORKDIR, clones},
    sandbox::{Docker, Sandbox},
};

#[derive(clap::Args)]
pub struct Args {
    /// The rows: JSON, JSON Lines or Parquet; - is standard input
    file: PathBuf,
    /// A clone, or a folder of clones; may be repeated [default: read the row's image]
    #[arg(long, value_name = "DIR")]
    repo: Vec<PathBuf>,
    /// The image to grade in [default: the row's, or else python]
    #[arg(long)]
    image: Option<String>,
    /// Where a row names no image, take SWE-bench's image for it from this registry namespace
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// A shell line that prepares the image, run once for each row with network; may be repeated
    #[arg(long, value_name = "LINE")]
    setup: Vec<String>,
    /// A variable for setup and for trials; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = input::label)]
    env: Vec<(String, String)>,
    /// A test that does not count, as a row lists it or as pytest names it; may be repeated
    #[arg(long, value_name = "TEST")]
    exclude: Vec<String>,
    /// Where submissions run
    #[arg(long, default_value = "shared", value_parser = one_of(IsolationChoice::ALL, IsolationChoice::as_str))]
    isolation: IsolationChoice,
    /// What an agent sees of a trial
    #[arg(long, default_value = "verdict", value_parser = one_of(Feedback::ALL, Feedback::as_str))]
    feedback: Feedback,
    /// The time limit of a trial
    #[arg(long, value_name = "N", default_value_t = 1800)]
    timeout_seconds: u32,
    /// The memory limit of a trial
    #[arg(long, value_name = "N", default_value_t = 4096)]
    memory_mb: u32,
    #[command(flatten)]
    destination: Destination,
}

pub async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { file, repo, image, namespace, setup, env, exclude, isolation, feedback, destination, .. } = args;
    let (env, timeout_seconds, memory_mb) = (env.into_iter().collect(), args.timeout_seconds, args.memory_mb);
    if let Some(absent) = repo.iter().find(|place| !place.is_dir()) {
        return Err(refusal(format!("--repo {} is not a folder", absent.display())));
    }
    let rows =
        swebench::unkeyed(input::rows(&file)?).map_err(|cause| refusal(format!("{}: {cause}", file.display())))?;
    let options = Options { image, namespace, setup, env, exclude, isolation, feedback, timeout_seconds, memory_mb };
    let shared = Arc::new((repo, options));
    let item = |row: Row| {
        let (id, shared) = (row.value["instance_id"].as_str().map(str::to_owned), shared.clone());
        let source = id.as_ref().map_or_else(|| format!("line {}", row.line), |id| format!("{id} (line {})", row.line));
        Item::new(id, source, move || task(&row.parse()?, &shared.0, &shared.1))
    };
    destination.deliver(rows.into_iter().map(item).collect(), context).await
}

fn task(instance: &Instance, places: &[PathBuf], options: &Options) -> Result<Tree, InvalidInput> {
    let Instance { repo, base_commit: commit, .. } = instance;
    // Before any image is pulled for a row that cannot be graded.
    instance.tests(&options.exclude)?;
    if !(7..=64).contains(&commit.len()) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Err("`base_commit` must be a commit's hash".into());
    }
    let start = match (clones::find(places, repo, commit), instance.own_image(options.namespace.as_deref())) {
        (Ok(clone), _) => clones::files(&clone, commit)?,
        (Err(_), Some(image)) => tokio::runtime::Handle::current()
            .block_on(files_in_image(&image, commit))
            .map_err(|error| invalid!("cannot read {WORKDIR} in {image}, so give a clone with --repo: {error:#}"))?,
        (Err(cause), None) => return Err(cause),
    };
    instance.task(&start, options)
}

async fn files_in_image(image: &str, commit: &str) -> Result<Tree> {
    let docker = Docker::connect(&uuid::Uuid::new_v4().to_string()).await?;
    let packed = ImageBuilder::new(docker.clone()).checkout(image, WORKDIR, commit, input::LIMIT.bytes).await;
    docker.shutdown().await;
    let start = archive::read(&packed?, input::LIMIT)?;
    Ok(start.subtree(WORKDIR.trim_start_matches('/')))
}
