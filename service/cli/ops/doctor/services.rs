//! Whether the engine, the database and the server answer.

use std::{
    fs::{File, TryLockError},
    io,
    path::Path,
};

use anyhow::Result;

use super::{
    Check,
    Health::{Failed, Warning},
};
use crate::{
    cli::{client::Client, ops::serve::data_folder},
    sandbox::{Docker, Sandbox, SandboxError},
    store,
};

pub(crate) async fn engine(runtime: Option<String>) -> Check {
    match async { Docker::connect("doctor").await?.with_runtime(runtime).check().await }.await {
        Ok(engine) => Check::ok(
            "engine",
            format!(
                "{}, with {} CPUs and {} MB; it enforces memory, CPU and process limits",
                engine.description, engine.cpus, engine.memory_mb
            ),
        ),
        Err(SandboxError::Refused(why)) => Check::bad("engine", Failed, why, "no trial runs until that is put right"),
        Err(error) => Check::bad(
            "engine",
            Failed,
            error,
            "start Docker and check that this account may use it, or set DOCKER_HOST",
        ),
    }
}

pub(crate) async fn database(data_dir: &Path) -> Check {
    let Some(url) = std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty()) else {
        return private_database(data_dir);
    };
    match store::server_version(&url).await {
        Ok(version) => Check::ok("database", format!("PostgreSQL {version} answers at DATABASE_URL")),
        Err(error) => Check::bad(
            "database",
            Failed,
            format!("cannot use DATABASE_URL: {error:#}"),
            "correct DATABASE_URL, or unset it to use a private database",
        ),
    }
}

fn private_database(data_dir: &Path) -> Check {
    if let Err(error) = data_folder::require_private_database(data_dir) {
        return Check::bad("database", Failed, error, "no server starts on this folder until that is put right");
    }
    let state = match File::open(data_dir.join("database.lock")).map(|lock| lock.try_lock_shared()) {
        Ok(Ok(())) => "stopped; `proctor serve` starts it",
        Ok(Err(TryLockError::WouldBlock)) => "in use by a running server",
        Err(error) if error.kind() == io::ErrorKind::NotFound => "not made yet; `proctor serve` makes it",
        Err(error) | Ok(Err(TryLockError::Error(error))) => {
            let found = format!("cannot inspect {}: {error}", data_dir.display());
            return Check::bad("database", Warning, found, "run this as the account that runs the server");
        }
    };
    Check::ok("database", format!("the private one in {} is {state}", data_dir.display()))
}

pub(crate) async fn server(url: &str) -> Result<Check> {
    Ok(match Client::new(url, None)?.readiness().await {
        Ok(state) if state.ready => {
            Check::ok("server", format!("Proctor {} at {url} is ready to grade", state.version))
        }
        Ok(state) => {
            let lacks = match (state.data_folder, state.database) {
                (false, _) => "no usable data folder",
                (_, false) => "no database",
                _ => "no worker with a sound engine",
            };
            Check::bad("server", Failed, format!("{url} has {lacks}"), "the server's log names the cause")
        }
        Err(error) => {
            Check::bad("server", Warning, format!("{error:#}"), "only `demo` and `task new` work without one")
        }
    })
}
