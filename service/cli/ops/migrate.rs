//! `proctor migrate`: the one step that needs the database's owner.

use anyhow::Result;

use crate::{
    cli::{
        context::Context,
        terminal::{Exit, Fields, count, logging, refusal},
    },
    store::{self, UnfitRole},
};

#[derive(clap::Args)]
pub struct Args {
    /// The database, as its owner
    #[arg(long, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// An existing role that is to run the service, with no right to alter the ledger. It is remembered for upgrades
    #[arg(long, env = "PROCTOR_GRANT", value_name = "ROLE")]
    grant: Option<String>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let url = args.database_url.filter(|url| !url.is_empty()).ok_or_else(|| {
        refusal("name the database with DATABASE_URL or --database-url; `proctor serve` migrates a private one itself")
    })?;
    logging::start(context.out.json);
    let migrated = store::migrate(&url, args.grant.as_deref()).await;
    let migrated = migrated.map_err(|error| if error.is::<UnfitRole>() { refusal(error) } else { error })?;
    context.out.result(&migrated, || {
        Fields::default()
            .add("applied", count(migrated.applied.len(), "migration"))
            .each("granted", &migrated.granted)
            .under(&format!("The schema is at version {}", migrated.schema_version))
    })?;
    Ok(Exit::Success)
}
