//! `proctor import swebench`.

use std::{path::PathBuf, sync::Arc};

use anyhow::Result;

use super::destination::{Destination, Item};
use crate::{
    cli::{
        context::Context,
        terminal::{
            Exit,
            input::{self, one_of},
            refusal,
        },
    },
    domain::{
        InvalidInput, Tree, invalid,
        task::{Feedback, IsolationChoice},
    },
    formats::{archive, records::Row},
    images::ImageBuilder,
    importers::swebench::{self, Instance, Options, WORKDIR, clones, folders},
    sandbox::{Docker, Sandbox},
};

#[derive(clap::Args)]
pub struct Args {
    /// The rows: JSON, JSON Lines, Parquet, or the harness's task folders; - is standard input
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
    /// A test that does not count, as a row lists it or as its runner names it; may be repeated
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
    /// The CPUs of a trial. The harness sets no limit, and some listed tests skip themselves with one
    #[arg(long, value_name = "N", default_value_t = 2.0)]
    cpus: f64,
    #[command(flatten)]
    destination: Destination,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let Args { file, repo, image, namespace, setup, env, exclude, isolation, feedback, destination, .. } = args;
    let Args { timeout_seconds, memory_mb, cpus, .. } = args;
    let env = env.into_iter().collect();
    if let Some(absent) = repo.iter().find(|place| !place.is_dir()) {
        return Err(refusal(format!("--repo {} is not a folder", absent.display())));
    }
    let options =
        Options { image, namespace, setup, env, exclude, isolation, feedback, timeout_seconds, memory_mb, cpus };
    let shared = Arc::new((repo, options));
    let unreadable = |cause| refusal(format!("{}: {cause}", file.display()));
    let of_row = |row: Row| {
        let (id, shared) = (row.value["instance_id"].as_str().map(str::to_owned), shared.clone());
        Item::of_row(id, row.line, move || task(&row.parse()?, &shared.0, &shared.1))
    };
    let of_folder = |folder: PathBuf| {
        let (id, shared) = (folders::read(&folder).ok().map(|instance| instance.instance_id), shared.clone());
        let id = id.or_else(|| Some(folder.file_name()?.to_str()?.to_owned()));
        Item::new(id, folder.display().to_string(), move || task(&folders::read(&folder)?, &shared.0, &shared.1))
    };
    let items = match file.is_dir() {
        true => folders::list(&file).map_err(refusal)?.into_iter().map(of_folder).collect(),
        false => swebench::unkeyed(input::rows(&file)?).map_err(unreadable)?.into_iter().map(of_row).collect(),
    };
    destination.deliver(items, context).await
}

fn task(instance: &Instance, places: &[PathBuf], options: &Options) -> Result<Tree, InvalidInput> {
    let Instance { repo, base_commit: commit, .. } = instance;
    // Before any image is pulled for a row that cannot be graded.
    instance.check(&options.exclude)?;
    let start = match (clones::find(places, repo, commit), instance.own_image(options.namespace.as_deref())) {
        (Ok(clone), _) => clones::files(&clone, commit)?,
        (Err(_), Some(image)) => tokio::runtime::Handle::current()
            .block_on(files_in_image(&image, commit))
            .map_err(|error| invalid!("{error:#}; without {WORKDIR} from {image}, give a clone with --repo"))?,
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
