//! `proctor key`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::{
    app::{
        ledger::key_files::{self, TRUSTED_KEYS},
        ops::settings::default_data_dir,
    },
    cli::{
        context::Context,
        terminal::{Exit, Fields, refusal},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Replace the signing key, and keep its public half so that what it signed still verifies
    Rotate(KeyPlace),
}

#[derive(clap::Args)]
pub struct KeyPlace {
    /// The server's data folder
    #[arg(long, env = "PROCTOR_DATA_DIR", default_value_os_t = default_data_dir(), value_name = "DIR")]
    pub data_dir: PathBuf,
    /// The server's signing key [default: keys/signing.pem in the data folder]
    #[arg(long, env = "PROCTOR_SIGNING_KEY", value_name = "FILE")]
    pub signing_key: Option<PathBuf>,
}

pub fn run(Command::Rotate(KeyPlace { data_dir, signing_key }): Command, context: &Context) -> Result<Exit> {
    let [retired, new] = key_files::rotate(&data_dir, signing_key.as_deref()).map_err(refusal)?.map(|key| key.id());
    let trusted = data_dir.join(TRUSTED_KEYS).display().to_string();
    let text = || {
        let mut fields = Fields::default();
        fields.add("new", &new).add("retired", &retired).add("both are in", &trusted);
        fields.under("The key is replaced. Restart each server, and it signs with the new one.")
    };
    let value = json!({"key_id": new, "retired_key_id": retired, "trusted_keys": trusted});
    context.out.result(&value, text).map(|()| Exit::Success)
}
