//! `proctor generate`.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use anyhow::{Result, bail};
use clap::value_parser;
use serde::Serialize;

use super::project::ProjectArgs;
use crate::{
    cli::{
        context::Context,
        ops::stopping::StopSignals,
        terminal::{Exit, Fields, Progress, count, input, quoted, refusal},
    },
    generate::pool::{self, Options, Order, Overlap, PoolError, PoolRecord, Step, Stratum},
    images::ImageBuilder,
    sandbox::{Docker, Pool, PoolConfig, Sandbox, SandboxError},
};

#[derive(clap::Args)]
pub struct Args {
    /// The project's folder, which is only read
    repo: PathBuf,
    /// Where the tasks go. The same command resumes there, and a higher --count adds to it
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// How many tasks to make
    #[arg(long, value_name = "N", default_value_t = 20, value_parser = value_parser!(u32).range(1..=100_000))]
    count: u32,
    /// The same seed gives the same pool
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// Keep a bug only if no failing test file is named after its module
    #[arg(long)]
    cross_module: bool,
    /// `module` spreads the tasks evenly over the source files
    #[arg(long, value_name = "BY")]
    stratify: Option<Stratum>,
    /// Name no tests in the prompts
    #[arg(long)]
    blind: bool,
    /// Keep the tests out of the workspace [default: agents see them, and cannot change them]
    #[arg(long)]
    hidden_tests: bool,
    /// Report the overlap with this earlier pool; may be repeated
    #[arg(long, value_name = "DIR")]
    compare: Vec<PathBuf>,
    /// How many containers to run at once [default: one for each of the engine's CPUs]
    #[arg(long, short, value_name = "N", value_parser = value_parser!(u16).range(1..=512))]
    jobs: Option<u16>,
    /// What the tasks' ids start with [default: the project's name]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    project: ProjectArgs,
}

#[derive(Serialize)]
struct Summary<'a> {
    #[serde(flatten)]
    pool: PoolRecord,
    overlap: Vec<Compared<'a>>,
}

#[derive(Serialize)]
struct Compared<'a> {
    pool: &'a Path,
    #[serde(flatten)]
    overlap: Overlap,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let earlier: Vec<_> =
        args.compare.iter().map(|dir| PoolRecord::read(dir)).collect::<Result<_, _>>().map_err(refusal)?;
    let pool = generate(&args).await?;
    let compared = args.compare.iter().zip(&earlier);
    let overlap = compared.map(|(dir, earlier)| Compared { pool: dir, overlap: pool.overlap(earlier) }).collect();
    let summary = Summary { pool, overlap };
    context.out.result(&summary, || describe(&summary, &args))?;
    Ok(if summary.pool.tasks.len() < args.count as usize { Exit::Fail } else { Exit::Success })
}

async fn generate(args: &Args) -> Result<PoolRecord> {
    let files = input::unignored_folder(&args.repo)?;
    let repo = args.repo.canonicalize()?;
    let docker = Docker::for_command().await?;
    let engine = docker.check().await?;
    let room = (engine.memory_mb / u64::from(args.project.memory_mb.max(1))) as usize;
    let jobs = args.jobs.map_or((engine.cpus as usize).min(room).max(1), usize::from);
    let builder = ImageBuilder::new(docker.clone());
    let sandbox =
        Pool::new(Arc::new(docker), PoolConfig { size: jobs, idle: Duration::from_secs(60), trials_per_container: 1 });
    let (bar, shown) = (Progress::new("Generating", args.count as usize), AtomicUsize::new(0));
    let progress = |step: Step| match step {
        Step::Preparing(text) => bar.step(text),
        Step::Trying { kept, tried } => {
            (shown.fetch_max(kept, Ordering::Relaxed)..kept).for_each(|_| bar.advance());
            bar.step(&format!("kept {kept} of {} tried", count(tried, "mutant")));
        }
    };
    let order = Order {
        files,
        folder_name: &repo.file_name().unwrap_or("project".as_ref()).to_string_lossy(),
        options: &options(args),
        out: &args.out,
        count: args.count as usize,
        jobs,
        progress: &progress,
    };
    let mut signals = StopSignals::catch()?;
    let made = tokio::select! {
        made = pool::make(&sandbox, &builder, order) => Some(made),
        () = signals.next() => None,
    };
    sandbox.shutdown().await;
    match made {
        None => bail!("stopped; the same command resumes from here"),
        Some(Err(PoolError::Refused(why))) => Err(refusal(why)),
        Some(Err(PoolError::Sandbox(SandboxError::Refused(why)))) => Err(refusal(why)),
        Some(made) => Ok(made?),
    }
}

fn options(args: &Args) -> Options {
    let project = &args.project;
    Options {
        seed: args.seed,
        name: args.name.clone(),
        verifier: project.verifier,
        cross_module: args.cross_module,
        stratify: args.stratify,
        blind: args.blind,
        hidden_tests: args.hidden_tests,
        sources: project.source.clone(),
        tests: project.tests.clone(),
        setup: project.setup.clone(),
        args: project.test_arg.clone(),
        image: project.image.clone(),
        timeout_seconds: project.timeout,
        memory_mb: project.memory_mb,
    }
}

fn describe(Summary { pool, overlap }: &Summary, args: &Args) -> String {
    let (made, out) = (pool.tasks.len(), args.out.to_string_lossy());
    let compared = |Compared { pool, overlap }: &Compared| {
        let (bugs, lines) = (overlap.same_bug.len(), overlap.same_line.len());
        format!("{}: {bugs} with the same bug, {lines} in the same line", pool.display())
    };
    let mut text = Fields::default()
        .add("seed", pool.options.seed)
        .add("yield", format!("{made} kept of {} tried, from {}", pool.tried, count(pool.candidates, "candidate")))
        .each("dropped", pool.dropped.iter().map(|(flaw, number)| format!("{number} {flaw}")))
        .each("module", pool.modules.iter().map(|(module, number)| format!("{number} in {module}")))
        .each("overlap", overlap.iter().map(compared))
        .each("note", &pool.notes)
        .under(&format!("Made {} of {} in {out}", count(made, "task"), pool.project));
    if made < args.count as usize {
        text += &format!("\nThat is fewer than the {} asked for: no other mutant is left to try.", args.count);
    }
    if made > 0 {
        text += &format!("\nSeal them with: proctor task seal {}", quoted(&out));
    }
    text
}
