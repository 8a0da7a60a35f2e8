//! `proctor check`.

use std::{fs::File, io::Write, num::NonZeroUsize, path::PathBuf};

use anyhow::{Context as _, Result};

use super::{history, sender::Sender};
use crate::{
    app::wire::MergedWork,
    cli::{
        context::Context,
        terminal::{Exit, input, refusal},
        trial::{show, view},
    },
    formats::git::Git,
};

#[derive(clap::Args)]
pub struct Args {
    /// The repository, or the folder in it that was enrolled
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Its name, as given to `proctor repo add`
    #[arg(long, value_name = "NAME")]
    repo: String,
    /// What the change goes into. Its merge base with the head has the tests
    #[arg(long, value_name = "REV", required_unless_present = "history")]
    base: Option<String>,
    /// The commit to check [default: the working tree, or HEAD with --deliverable and --history]
    #[arg(long, value_name = "REV")]
    head: Option<String>,
    /// Who did the work. An agent may leave it out
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Add the result to this file, as Markdown
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    /// Check the last N first-parent commits, register nothing, and print the coverage that they would have had
    #[arg(long, value_name = "N", conflicts_with_all = ["base", "deliverable", "summary"])]
    history: Option<NonZeroUsize>,

    /// Register the work under this key, as closed now
    #[arg(long, value_name = "KEY", help_heading = "At the merge")]
    deliverable: Option<String>,
    /// Its title [default: the head's subject]
    #[arg(long, requires = "deliverable", allow_hyphen_values = true, help_heading = "At the merge")]
    title: Option<String>,
    /// The address of its pull request
    #[arg(long, value_name = "URL", requires = "deliverable", help_heading = "At the merge")]
    link: Option<String>,
    /// Such as fix, feature or docs
    #[arg(long, requires = "deliverable", help_heading = "At the merge")]
    kind: Option<String>,
    /// May be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", value_parser = input::label, requires = "deliverable")]
    #[arg(help_heading = "At the merge")]
    labels: Vec<(String, String)>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let git = Git::open(&args.dir).map_err(refusal)?;
    let head = git.commit(args.head.as_deref().unwrap_or("HEAD")).map_err(refusal)?;
    let sender = Sender::new(context.client()?, git, &args.repo).await?;
    let (Some(base), None) = (&args.base, args.history) else {
        return history::run(&sender, &head, args.history.map_or(1, NonZeroUsize::get), args.agent, context).await;
    };
    let base = sender.git.commit(base).and_then(|base| sender.git.merge_base(&base, &head)).map_err(refusal)?;
    let labels = Some(input::labels(&args.labels)?);
    let title = args.title.or(Some(head.subject));
    let work = args.deliverable.map(|key| MergedWork { key, title, url: args.link, kind: args.kind, labels });
    let head = (args.head.is_some() || work.is_some()).then_some(head.id);
    let trial = sender.send(&base, head.as_deref(), args.agent, work).await?;
    let (trial, exit) = show::wait(&sender.client, trial).await?;
    context.out.result(&trial, || view::describe(&trial, false))?;
    if let Some(path) = &args.summary {
        let file = File::options().append(true).create(true).open(path);
        let written = file.and_then(|mut file| file.write_all(view::markdown(&trial).as_bytes()));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(exit)
}
