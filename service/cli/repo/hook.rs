//! `proctor hook stop`, for Claude Code and Codex. Both send one JSON object, and read one back.

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use super::sender::Sender;
use crate::{
    app::wire::TrialView,
    cli::{
        context::Context,
        terminal::{Exit, Output, input},
        trial::view,
    },
    domain::{
        Digest,
        text::clip,
        verdict::{Outcome, Reason},
    },
    formats::git::Git,
};

/// How far back a base is looked for.
const MAX_ANCESTORS: usize = 100;
const MAX_REASON_BYTES: usize = 8000;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Check the working tree when the agent stops, and keep it working while the check fails
    Stop(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// The enrolled folder [default: the top of the agent's repository]
    dir: Option<PathBuf>,
    /// The repository's name
    #[arg(long, value_name = "NAME")]
    repo: String,
    /// The nearest commit at or before this one that `ci` or an author has sent is the base
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    base: String,
    /// How many times in a row the agent is sent back to work
    #[arg(long, value_name = "N", default_value_t = 3)]
    max_blocks: u32,
}

#[derive(Deserialize)]
struct Event {
    #[serde(default)]
    session_id: String,
    cwd: Option<PathBuf>,
    /// The agent is stopping again after a hook sent it back.
    #[serde(default)]
    stop_hook_active: bool,
}

/// Both hosts take the exit code 2 for a block, and any fault here would repeat for ever. So a fault lets the agent stop.
pub(crate) async fn run(Command::Stop(args): Command, context: &Context) -> Result<Exit> {
    let reply =
        answer(&args, context).await.unwrap_or_else(|error| allow(format!("the work was not checked: {error:#}")));
    Output { json: true }.result(&reply, String::new).map(|()| Exit::Success)
}

fn allow(message: String) -> Value {
    json!({"systemMessage": format!("Proctor: {}", clip(&message, MAX_REASON_BYTES))})
}

async fn answer(args: &Args, context: &Context) -> Result<Value> {
    let event: Event =
        serde_json::from_slice(&input::bytes(Path::new("-"))?).context("the input is not a hook's event")?;
    let counter = std::env::temp_dir().join(format!("proctor-stop-{:.24}", Digest::of(&event.session_id)));
    // A count that cannot be read is taken as spent.
    let stored = || fs::read_to_string(&counter).ok().and_then(|count| count.parse().ok());
    let blocks = if event.stop_hook_active { stored().unwrap_or(u32::MAX) } else { 0 };

    let trial = check(args, event.cwd.as_deref().unwrap_or(Path::new(".")), context).await?;
    let (description, verdict) = (view::describe(&trial, false), trial.verdict.context("the check has no verdict")?);
    // Changed expectations may be right, and only a reviewer can say.
    let most =
        if verdict.reason == Some(Reason::ExpectationsChanged) { args.max_blocks.min(1) } else { args.max_blocks };
    let reply = match verdict.outcome {
        Outcome::Fail if verdict.reason == Some(Reason::EmptySubmission) => json!({}),
        Outcome::Fail if blocks < most => {
            // The file is made anew, so a link that somebody left in its place is not followed.
            let file = tempfile::NamedTempFile::new()?;
            fs::write(&file, (blocks + 1).to_string())?;
            file.persist(&counter)?;
            let advice = match verdict.reason {
                Some(Reason::ExpectationsChanged) => {
                    "Restore these tests, or say why they had to change: a reviewer will decide."
                }
                _ => "The work is not done. Mend the code, and do not weaken the tests.",
            };
            return Ok(
                json!({"decision": "block", "reason": format!("{advice}\n\n{}", clip(&description, MAX_REASON_BYTES))}),
            );
        }
        Outcome::Pass => json!({}),
        _ => allow(description),
    };
    fs::remove_file(&counter).ok();
    Ok(reply)
}

async fn check(args: &Args, cwd: &Path, context: &Context) -> Result<TrialView> {
    let git = match &args.dir {
        Some(dir) => Git::open(dir)?,
        None => Git::open(cwd)?.top()?,
    };
    let sender = Sender::new(context.client()?, git, &args.repo).await?;
    if !sender.is_agent {
        bail!("the agent can read this hook's token, so give it one with the agent role");
    }
    let start = sender.git.merge_base(&sender.git.commit(&args.base)?, &sender.git.commit("HEAD")?)?;
    for commit in sender.git.first_parents(&start, MAX_ANCESTORS)? {
        if sender.client.has_base(&args.repo, &commit.id).await? {
            return sender.client.settled(sender.send(&commit.id, None, None, None).await?, |_| ()).await;
        }
    }
    bail!("neither `ci` nor an author has sent any of the last {MAX_ANCESTORS} commits as a base")
}
