//! The options that every command takes.

use anyhow::Result;

use super::{
    client::Client,
    terminal::{Output, refusal},
};
use crate::app::ops::settings::{DEFAULT_ADDRESS, default_data_dir};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    #[command(flatten)]
    pub out: Output,
    /// The server's address
    #[arg(long, global = true, env = "PROCTOR_URL", hide_env_values = true, default_value_t = format!("http://{DEFAULT_ADDRESS}"))]
    pub url: String,
    /// Your token. Prefer the variable: other users can see a command line
    #[arg(long, global = true, env = "PROCTOR_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Context {
    /// A client with the user's token. No token file is ever read unasked: it could belong to a stronger role.
    pub fn client(&self) -> Result<Client> {
        let Some(token) = self.token.as_deref().filter(|token| !token.trim().is_empty()) else {
            return Err(refusal(format!(
                "no token is set. `proctor serve` writes one for each role (admin, author, reviewer, agent, ci); choose \
                 with\n\n  export PROCTOR_TOKEN=\"$(cat '{}')\"\n\nor pass --token. On someone else's server, ask \
                 its admin to run `proctor token create`.",
                default_data_dir().join("tokens/author").display()
            )));
        };
        Client::new(&self.url, Some(token))
    }
}
