//! `proctor completions`.

use anyhow::Result;
use clap_complete::Shell;
use serde_json::json;

use super::{context::Context, terminal::Exit};

#[derive(clap::Args)]
pub struct Args {
    shell: Shell,
}

pub fn run(args: Args, mut command: clap::Command, context: &Context) -> Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "proctor", &mut script);
    let script = String::from_utf8(script)?;
    context.out.result(&json!({"shell": args.shell.to_string(), "script": script}), || script.clone())?;
    Ok(Exit::Success)
}
