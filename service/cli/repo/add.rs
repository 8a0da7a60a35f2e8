//! `proctor repo add`.

use std::path::PathBuf;

use anyhow::Result;

use crate::{
    cli::{
        context::Context,
        task::{
            project::ProjectArgs,
            sealing::{self, Candidate, Jobs},
        },
        terminal::{Exit, input, note, quoted, refusal},
    },
    domain::{Tree, change::task_of, task::MANIFEST, text::some_of},
    formats::{folder, git::Git},
    generate::setup,
};

#[derive(clap::Args)]
pub struct Args {
    /// What checks will call it
    name: String,
    /// The repository, or the folder in it that holds the project
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The commit whose tests are tried
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    rev: String,
    /// Tests that no agent sees, laid out as they go over the repository
    #[arg(long, value_name = "DIR", alias = "hidden-tests")]
    hidden: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectArgs,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let (client, git) = (context.client()?, Git::open(&args.dir).map_err(refusal)?);
    let commit = git.commit(&args.rev).map_err(refusal)?;
    let (files, submodules) = git.tree(&commit.id, input::LIMIT).map_err(refusal)?;
    if !submodules.is_empty() {
        note(format!("warning: submodules are left out: {}", some_of(submodules)));
    }
    let mut task = files.under("workspace").map_err(refusal)?;
    if let Some(dir) = &args.hidden {
        let hidden = folder::read(dir, input::LIMIT).map_err(refusal)?;
        if hidden.is_empty() {
            return Err(refusal(format!("--hidden names {}, which holds no file", dir.display())));
        }
        task.overlay(&hidden.under("hidden").map_err(refusal)?);
    }
    task.overlay(&Tree::of(&[(MANIFEST, &manifest(&args, &files, git.tagged_version(&commit))?)]));

    let candidate = Candidate::in_memory(args.dir.display().to_string(), Ok(task));
    let sealed = sealing::seal_all(&client, vec![candidate], Jobs { jobs: 1 }).await?;
    if sealed.iter().all(|one| one.exit() == Exit::Success) {
        client.send_base(&args.name, &commit.id, &files).await?;
        note(format!(
            "To see what it would have caught, run: proctor check --repo {} --history 10",
            quoted(&args.name)
        ));
    }
    sealing::report(context.out, &sealed, true)
}

fn manifest(args: &Args, files: &Tree, version: Option<String>) -> Result<String> {
    let ProjectArgs { verifier, source, tests, setup, test_arg, image, timeout, memory_mb } = &args.project;
    let verifier = verifier.or_else(|| setup::verifier(files));
    let verifier =
        verifier.ok_or_else(|| refusal("the commit has neither a Cargo.toml at its top nor any Python file"))?;
    let mut manifest = serde_json::json!({
        "id": task_of(&args.name), "verifier": verifier, "protected": tests, "args": test_arg,
        "repository": {"sources": source, "version": version},
        "sandbox": {"setup": setup, "image": image, "timeout_seconds": timeout, "memory_mb": memory_mb},
    });
    for section in ["repository", "sandbox"] {
        manifest[section].as_object_mut().into_iter().for_each(|keys| keys.retain(|_, value| !value.is_null()));
    }
    Ok(toml::to_string(&manifest)?)
}
