//! `proctor doctor`. It only inspects: nothing is started, changed or repaired.

mod exposure;
mod images;
mod services;

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::engine;
use crate::{
    app::ops::settings::default_data_dir,
    cli::{
        context::Context,
        terminal::{Exit, Fields},
    },
};

#[derive(clap::Args)]
pub struct Args {
    /// The server's data folder [default: as for `serve`]
    #[arg(long, env = "PROCTOR_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// The account that local agents run as; the check fails if it can reach a token or the engine
    #[arg(long, value_name = "USER")]
    agent_user: Option<String>,
    /// The workers' registry, which may hold the images that the engine lacks
    #[arg(long, env = "PROCTOR_REGISTRY", hide_env_values = true, value_name = "URL")]
    registry: Option<String>,
    /// The workers' container runtime [default: the engine's]
    #[arg(long, env = "PROCTOR_RUNTIME", value_name = "NAME")]
    runtime: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Health {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    name: &'static str,
    status: Health,
    found: String,
    cure: Option<String>,
}

impl Check {
    fn ok(name: &'static str, found: impl ToString) -> Self {
        Self { name, status: Health::Ok, found: found.to_string(), cure: None }
    }

    fn bad(name: &'static str, status: Health, found: impl ToString, cure: impl ToString) -> Self {
        Self { name, status, found: found.to_string(), cure: Some(cure.to_string()) }
    }
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let data_dir = args.data_dir.unwrap_or_else(default_data_dir);
    let machine = exposure::Machine::read(args.agent_user.as_deref())?;
    let registry = engine::registry(&args.registry)?;
    let (engine, database, images, server) = tokio::join!(
        services::engine(args.runtime.filter(|name| !name.is_empty())),
        services::database(&data_dir),
        images::check(&data_dir, registry.as_ref()),
        services::server(&context.url)
    );
    let checks = [engine, database, server?, machine.secrets(&data_dir), machine.socket(), images];
    context.out.result(&checks, || {
        let describe = |check: &Check| {
            let heading = format!("{}: {:?}", check.name, check.status).to_lowercase();
            Fields::default().each("found", check.found.lines()).each("cure", &check.cure).under(&heading)
        };
        checks.iter().map(describe).collect::<Vec<_>>().join("\n")
    })?;
    Ok(if checks.iter().any(|check| check.status == Health::Failed) { Exit::Fail } else { Exit::Success })
}
