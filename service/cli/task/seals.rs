//! `proctor seal`.

use anyhow::Result;

use crate::{
    app::wire::SealSummary,
    cli::{
        context::Context,
        terminal::{Declined, Exit, Limit, count, input::one_of, note, table, time},
    },
    domain::{SealId, verdict::SealState},
};

const STATES: &[SealState] = &[SealState::Sealing, SealState::Sealed, SealState::Refused];

#[derive(clap::Subcommand)]
pub enum Command {
    /// List requests to seal, newest first
    List {
        /// Only those in this state
        #[arg(long, value_parser = one_of(STATES, SealState::as_str))]
        state: Option<SealState>,
        #[command(flatten)]
        limit: Limit,
    },
    /// End seals that are queued or running, as refused
    Cancel {
        /// The seals' ids
        #[arg(required_unless_present = "all")]
        seals: Vec<SealId>,
        /// All of your own
        #[arg(long, conflicts_with = "seals")]
        all: bool,
    },
}

pub(crate) async fn run(command: Command, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    match command {
        Command::List { state, limit } => {
            let seals = client.seals(state, limit.to_fetch()).await?;
            limit.print(context.out, &seals, "newest", |seals| match seals.is_empty() {
                true => "No seals.".to_owned(),
                false => table(["SEAL", "STARTED", "BY", "TASK", "STATE", "STEP"], seals.iter().map(row)),
            })?;
            Ok(Exit::Success)
        }
        Command::Cancel { mut seals, all } => {
            if all {
                seals = client.own_unfinished_seals().await?.into_iter().map(|seal| seal.seal).collect();
            }
            let (mut cancelled, mut exit) = (Vec::new(), Exit::Success);
            for id in seals {
                match client.cancel_seal(id).await {
                    Ok(seal) => cancelled.push(seal),
                    Err(error) if Declined::problem(&error).is_some_and(|it| matches!(it.status, 404 | 409)) => {
                        note(format!("{id}: {error}"));
                        exit = if all { exit } else { Exit::Refused };
                    }
                    Err(error) => return Err(error),
                }
            }
            context.out.result(&cancelled, || format!("Cancelled {}.", count(cancelled.len(), "seal")))?;
            Ok(exit)
        }
    }
}

fn row(seal: &SealSummary) -> [String; 6] {
    let version = seal.version.map(|version| format!("@{version}")).unwrap_or_default();
    [
        seal.seal.to_string(),
        time(seal.created_at),
        seal.author.clone(),
        seal.id.clone().unwrap_or_default() + &version,
        seal.state.to_string(),
        seal.progress.clone().unwrap_or_default(),
    ]
}
