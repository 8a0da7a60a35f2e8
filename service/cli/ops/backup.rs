//! `proctor backup`, `proctor restore` and `proctor token recover`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::{key::KeyPlace, stopping::StopSignals};
use crate::{
    app::ops::backup::{self, Place, Refused, Summary},
    cli::{
        context::Context,
        terminal::{Exit, Fields, note, refusal, time},
    },
    formats::backup::Unreadable,
};

#[derive(clap::Args)]
pub struct Installation {
    #[command(flatten)]
    keys: KeyPlace,
    /// The server's PostgreSQL, if it is not the private one
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

impl From<Installation> for Place {
    fn from(Installation { keys: KeyPlace { data_dir, signing_key }, database_url }: Installation) -> Self {
        Self { data_dir, database_url: database_url.filter(|url| !url.is_empty()), signing_key }
    }
}

#[derive(clap::Args)]
pub struct BackupArgs {
    /// The file to write, which must not exist
    file: PathBuf,
    /// Also save the images that tasks were sealed on
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    installation: Installation,
}

#[derive(clap::Args)]
pub struct RestoreArgs {
    /// A file that `proctor backup` wrote
    file: PathBuf,
    /// Do not load the backup's images into the engine
    #[arg(long)]
    no_images: bool,
    #[command(flatten)]
    installation: Installation,
}

pub(crate) async fn backup(BackupArgs { file, images, installation }: BackupArgs, context: &Context) -> Result<Exit> {
    if file == Path::new("-") {
        return Err(refusal("a backup is written to a file, and not to standard output"));
    }
    let (place, mut signals) = (Place::from(installation), StopSignals::catch()?);
    let saved = backup::save(&place, &file, images, signals.next(), &|step: &str| note(step)).await;
    let summary = saved.map_err(|error| explained(error, "cannot back up".to_owned()))?;
    note("The backup holds the signing key, tokens and every hidden test. Keep it from agents.");
    report(&summary, "Wrote", &file, context)
}

pub(crate) async fn restore(
    RestoreArgs { file, no_images, installation }: RestoreArgs,
    context: &Context,
) -> Result<Exit> {
    let (place, mut signals) = (Place::from(installation), StopSignals::catch()?);
    let restored = backup::restore(&place, &file, !no_images, signals.next(), &|step: &str| note(step)).await;
    let summary = restored.map_err(|error| explained(error, format!("cannot restore {}", file.display())))?;
    if summary.missing_images.is_none() {
        note("No container engine answered, so it is not known which of the tasks' images are missing.");
    }
    report(&summary, "Restored", &file, context)
}

pub(crate) async fn recover_token(installation: Installation, context: &Context) -> Result<Exit> {
    let made = backup::admin_token(&installation.into(), &|step: &str| note(step)).await;
    let token = made.map_err(|error| explained(error, "cannot make a token".to_owned()))?;
    note(format!("Made token {} for {}. It is shown only once.", token.id, token.principal));
    context.out.result(&token, || token.token.clone().unwrap_or_default()).map(|()| Exit::Success)
}

fn explained(error: anyhow::Error, what: String) -> anyhow::Error {
    let is_curable = error.is::<Refused>() || error.is::<Unreadable>();
    if is_curable { refusal(error.context(what)) } else { error.context(what) }
}

fn report(summary: &Summary, verb: &str, file: &Path, context: &Context) -> Result<Exit> {
    let (name, missing) = (file.display().to_string(), summary.missing_images.as_deref().unwrap_or_default());
    if !missing.is_empty() {
        note("The engine lacks some images. Their tasks cannot be graded or replayed here without them.");
    }
    let text = || {
        Fields::default()
            .add("taken", time(summary.taken_at))
            .add("ledger", format!("seq {}, hash {}", summary.ledger.seq, summary.ledger.hash))
            .add("schema", summary.schema_version)
            .add("images", format!("{} of {} are in the backup", summary.images_held, summary.images))
            .each("missing", missing)
            .under(&format!("{verb} {name}"))
    };
    let mut value = json!(summary);
    value["file"] = json!(name);
    context.out.result(&value, text).map(|()| Exit::Success)
}
