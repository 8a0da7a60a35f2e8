//! `proctor demo`.

mod sample;

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail};
use futures_util::future::try_join_all;
use serde::Serialize;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    client::Client,
    context::Context,
    ops::serve::{self, Running, ServeArgs},
    submit::file_edits,
    task::{
        examples,
        sealing::{self, Candidate, Jobs},
    },
    terminal::{Exit, Progress, note, table},
    trial::view,
};
use crate::{
    app::wire::{NewTrial, TrialView},
    domain::{
        Tree,
        task::{Manifest, Verifier},
        verdict::{Class, Outcome},
    },
};

#[derive(clap::Args)]
pub struct DemoArgs {
    /// Stay up with sample data until Ctrl-C, to show the pages
    #[arg(long)]
    serve: bool,
    /// The address to listen on [default: a free port on loopback]
    #[arg(long, requires = "serve", value_name = "ADDR")]
    listen: Option<String>,
}

#[derive(Serialize)]
struct Graded {
    answer: String,
    expected: Outcome,
    as_expected: bool,
    trial: TrialView,
}

pub(crate) async fn run(context: &Context, args: DemoArgs) -> Result<Exit> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let dir = tempfile::Builder::new().prefix("proctor-demo-").tempdir().context("cannot make a temporary folder")?;
    note("Starting a temporary server. The first run builds its images, which takes a few minutes.");
    // A signal waits for the start to end, since a start that is cut short leaves its database running.
    let temporary = ServeArgs::temporary(dir.path());
    let running = serve::start(ServeArgs { listen: args.listen.unwrap_or(temporary.listen), ..temporary }).await?;
    let mut signalled = async || {
        tokio::select! {
            _ = interrupt.recv() => anyhow!("the demo was interrupted"),
            _ = terminate.recv() => anyhow!("the demo was terminated"),
        }
    };
    let work = async {
        let graded = grade_examples(&running.url, &running.tokens).await?;
        if args.serve {
            sample::fill(&running.url, &running.tokens).await?;
            invite(context, &running, &graded)?;
        }
        Ok(graded)
    };
    let graded = tokio::select! {
        graded = work => graded,
        error = signalled() => Err(error),
    };
    if args.serve && graded.is_ok() {
        signalled().await;
    }
    note("Removing the temporary server.");
    running.stop().await;
    let place = dir.path().display().to_string();
    dir.close().unwrap_or_else(|error| note(format!("Could not remove {place}: {error}")));

    let graded = graded?;
    if !args.serve {
        context.out.result(&graded, || describe(&graded))?;
    }
    let exit = |graded: &Graded| match &graded.trial.verdict {
        _ if graded.as_expected => Exit::Success,
        Some(verdict) if verdict.outcome != Outcome::Error => Exit::Fail,
        _ => Exit::Error,
    };
    Ok(graded.iter().map(exit).max().unwrap_or(Exit::Error))
}

fn invite(context: &Context, running: &Running, graded: &[Graded]) -> Result<()> {
    let token = std::fs::read_to_string(running.tokens.join("reviewer"))?;
    let (pages, token) = (format!("{}/ui", running.url), token.trim());
    let facts = json!({"url": running.url, "pages": pages, "token": token, "tokens": running.tokens, "graded": graded});
    context.out.result(&facts, || {
        format!(
            "{}\n\nThe pages are at {pages}, with sample data. Sign in with this reviewer's token:\n\n  {token}\n\n\
             Ctrl-C stops the server and removes its data.",
            summary(graded)
        )
    })
}

async fn grade_examples(url: &str, tokens: &Path) -> Result<Vec<Graded>> {
    let (author, agent) = (client(url, tokens, "author")?, client(url, tokens, "agent")?);
    let examples = [Verifier::Pytest, Verifier::Cargo, Verifier::Answer]
        .iter()
        .map(|&verifier| (verifier, examples::task(verifier)));
    let candidates = examples.clone().map(|(verifier, folder)| Candidate::in_memory(verifier.to_string(), Ok(folder)));
    for sealed in sealing::seal_all(&author, candidates.collect(), Jobs { jobs: 4 }).await? {
        match sealed.exit() {
            Exit::Success => note(sealed.describe(false)),
            _ => bail!("{}", sealed.describe(true)),
        }
    }

    let mut answers = Vec::new();
    for (_, folder) in examples {
        answers.extend(right_and_wrong(&folder)?);
    }
    let progress = Progress::new("Grading", answers.len());
    try_join_all(answers.into_iter().map(async |(answer, expected, submission)| {
        let trial = agent.grade(&submission).await?;
        progress.advance();
        progress.step(&trial.task);
        let verdict = trial.verdict.as_ref().map(|verdict| (verdict.class, verdict.outcome));
        Ok(Graded { answer, expected, as_expected: verdict == Some((Class::Strict, expected)), trial })
    }))
    .await
}

fn client(url: &str, tokens: &Path, role: &str) -> Result<Client> {
    Client::new(url, Some(&std::fs::read_to_string(tokens.join(role))?))
}

/// An example's two answers, each with its name and the outcome that it should get.
fn right_and_wrong(folder: &Tree) -> Result<[(String, Outcome, NewTrial); 2]> {
    let manifest = Manifest::in_folder(folder)?;
    let right = folder.subtree(if manifest.verifier == Verifier::Answer { "hidden" } else { "reference" });
    let planted = folder.subtree("wrong");
    let name = planted.sole_folder().context("an example must have one wrong answer")?;
    Ok([
        ("right".to_owned(), Outcome::Pass, submission(&manifest, &right)?),
        (format!("wrong: {name}"), Outcome::Fail, submission(&manifest, &planted.subtree(name))?),
    ])
}

/// For an answer key, the one file in `files` holds the answer.
fn submission(manifest: &Manifest, files: &Tree) -> Result<NewTrial> {
    let mut trial = NewTrial { task: manifest.id.clone(), ..NewTrial::default() };
    match files.iter().next().filter(|_| manifest.verifier == Verifier::Answer) {
        Some((_, answer)) => trial.answer = Some(serde_json::from_slice(answer.content())?),
        None => trial.files = Some(file_edits(&Tree::default().changes_to(files))),
    }
    Ok(trial)
}

fn describe(graded: &[Graded]) -> String {
    let details = graded.iter().map(|graded| view::describe(&graded.trial, true) + "\n\n");
    details.collect::<String>()
        + &summary(graded)
        + "\n\nNext: `proctor demo --serve` shows the pages; for your own tasks, `proctor serve`, then `proctor task new DIR`."
}

fn summary(graded: &[Graded]) -> String {
    let rows = graded.iter().map(|graded| {
        let verdict = graded.trial.verdict.as_ref();
        [
            graded.trial.task.clone(),
            graded.answer.clone(),
            view::outcome(&graded.trial),
            verdict.map(|verdict| verdict.class.to_string()).unwrap_or_default(),
            verdict.map(|verdict| verdict.isolation.to_string()).unwrap_or_default(),
            if graded.as_expected { "yes" } else { "NO" }.to_owned(),
        ]
    });
    table(["TASK", "ANSWER", "VERDICT", "CLASS", "ISOLATION", "AS EXPECTED"], rows)
}
