//! `proctor demo`.

use std::path::Path;

use anyhow::{Context as _, Result, anyhow, bail};
use futures_util::future::try_join_all;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};

use super::{
    client::Client,
    context::Context,
    examples,
    exit::Exit,
    output::{note, table},
    progress::Progress,
    sealing::{self, Candidate, Jobs},
    serve::{self, ServeArgs},
    submit::file_edits,
    trial::view,
};
use crate::{
    app::wire::{NewTrial, TrialView},
    domain::{
        manifest::{Manifest, Verifier},
        tree::Tree,
        verdict::{Class, Outcome},
    },
};

#[derive(Serialize)]
struct Graded {
    answer: String,
    expected: Outcome,
    as_expected: bool,
    trial: TrialView,
}

pub async fn run(context: &Context) -> Result<Exit> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let dir = tempfile::Builder::new().prefix("proctor-demo-").tempdir().context("cannot make a temporary folder")?;
    note("Starting a temporary server. The first run builds its images, which takes a few minutes.");
    // A signal waits for the start to end, since a start that is cut short leaves its database running.
    let running = serve::start(ServeArgs::temporary(dir.path())).await?;
    let graded = tokio::select! {
        graded = grade_examples(&running.url, &running.tokens) => graded,
        _ = interrupt.recv() => Err(anyhow!("the demo was interrupted")),
        _ = terminate.recv() => Err(anyhow!("the demo was terminated")),
    };
    note("Removing the temporary server.");
    running.stop().await;
    let place = dir.path().display().to_string();
    dir.close().unwrap_or_else(|error| note(format!("Could not remove {place}: {error}")));

    let graded = graded?;
    context.out.result(&graded, || describe(&graded))?;
    let exit = |graded: &Graded| match &graded.trial.verdict {
        _ if graded.as_expected => Exit::Success,
        Some(verdict) if verdict.outcome != Outcome::Error => Exit::Fail,
        _ => Exit::Error,
    };
    Ok(graded.iter().map(exit).max().unwrap_or(Exit::Error))
}

async fn grade_examples(url: &str, tokens: &Path) -> Result<Vec<Graded>> {
    let client = |role| Client::new(url, Some(&std::fs::read_to_string(tokens.join(role))?));
    let (author, agent) = (client("author")?, client("agent")?);
    let examples = Verifier::ALL.iter().map(|&verifier| (verifier, examples::task(verifier)));
    let candidates = examples.clone().map(|(verifier, folder)| Candidate::in_memory(verifier.to_string(), Ok(folder)));
    for sealed in sealing::seal_all(&author, candidates.collect(), Jobs { jobs: 4 }).await? {
        match sealed.exit() {
            Exit::Success => note(sealed.describe(false)),
            _ => bail!("{}", sealed.describe(true)),
        }
    }

    let mut answers = Vec::new();
    for (_, folder) in examples {
        let manifest = Manifest::in_folder(&folder).map_err(anyhow::Error::msg)?;
        let right = folder.subtree(if manifest.verifier == Verifier::Answer { "hidden" } else { "reference" });
        answers.push(("right".to_owned(), Outcome::Pass, submission(&manifest, &right)?));
        let planted = folder.subtree("wrong");
        let name = planted.sole_folder().context("an example must have one wrong answer")?;
        answers.push((format!("wrong: {name}"), Outcome::Fail, submission(&manifest, &planted.subtree(name))?));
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
    let summary = table(["TASK", "ANSWER", "VERDICT", "CLASS", "ISOLATION", "AS EXPECTED"], rows);
    details.collect::<String>() + &summary + "\n\nNext: `proctor serve`, then `proctor task new DIR`."
}
