//! Whether the images that tasks were sealed on are still there.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};

use super::{
    Check,
    Health::{Failed, Warning},
};
use crate::{
    cli::terminal::count,
    domain::text::some_of,
    images::PrivatePostgres,
    sandbox::{Docker, Registry},
    store::Store,
};

const NAME: &str = "images";
const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) async fn check(data_dir: &Path, registry: Option<&Registry>) -> Check {
    let checked = tokio::time::timeout(TIMEOUT, inspect(data_dir, registry)).await.context("no answer in 60 s");
    checked.and_then(|checked| checked).unwrap_or_else(|error| {
        let cure = "run this as the account that runs the server, once the engine and the database answer";
        Check::bad(NAME, Warning, format!("not checked: {error:#}"), cure)
    })
}

async fn inspect(data_dir: &Path, registry: Option<&Registry>) -> Result<Check> {
    let docker = Docker::connect("doctor").await?;
    let url = match std::env::var("DATABASE_URL").ok().filter(|url| !url.is_empty()) {
        Some(url) => url,
        None if !PrivatePostgres::exists_in(data_dir) => {
            return Ok(Check::ok(NAME, "there is no database here to name any"));
        }
        None => PrivatePostgres::running_in(&docker, data_dir)
            .await?
            .context("the private database is stopped, or closed to this account")?,
    };
    let images = Store::standing_images(&url).await?;
    let lacking = docker.lacking(&images.iter().map(|(id, _)| id.clone()).collect::<Vec<_>>()).await?;
    let mut lost = Vec::new();
    for (id, versions) in images.iter().filter(|(id, _)| lacking.contains(id)) {
        let in_registry = match registry {
            Some(registry) => registry.locate(id).await.map(drop).map_err(|error| format!(" ({error})")),
            None => Err(String::new()),
        };
        lost.extend(
            in_registry.err().map(|cause| format!("{} cannot be graded: {id} is gone{cause}", some_of(versions))),
        );
    }
    if lost.is_empty() {
        return Ok(Check::ok(
            NAME,
            format!("sealed versions need {}, and none is missing", count(images.len(), "image")),
        ));
    }
    let cure = "load it from a backup that was made with --images, or give the workers' --registry; or else seal the \
                task again and revoke that version";
    Ok(Check::bad(NAME, Failed, lost.join("\n"), cure))
}
