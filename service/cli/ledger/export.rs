//! `proctor export`.

use std::{
    fs::{self, File},
    io::{self, IsTerminal},
    path::{Path, PathBuf},
};

use anyhow::{Context as _, Result};
use serde_json::json;
use tempfile::NamedTempFile;

use crate::cli::{
    context::Context,
    terminal::{Escaping, Exit, quoted, refusal},
};

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the JSON Lines [default: standard output]
    file: Option<PathBuf>,
}

pub(crate) async fn run(args: Args, context: &Context) -> Result<Exit> {
    let client = context.client()?;
    let Some(path) = args.file.filter(|path| path != "-") else {
        // The export is signed byte for byte, so it is escaped only where it is read and not kept.
        if io::stdout().is_terminal() {
            return client.export(&mut Escaping::new(io::stdout(), true)).await.map(|_| Exit::Success);
        }
        return client.export(&mut io::stdout()).await.map(|_| Exit::Success);
    };
    let name = path.display().to_string();
    let unwritable = |error| refusal(format!("cannot write {name}: {error}"));
    let target = fs::canonicalize(&path).unwrap_or(path);
    if target.exists() && !target.is_file() {
        // A pipe or a device is written to, never replaced.
        return client.export(&mut File::create(&target).map_err(unwritable)?).await.map(|_| Exit::Success);
    }
    // A failed export must not destroy the one before it.
    let mut staged = NamedTempFile::new_in(target.parent().unwrap_or(Path::new("."))).map_err(unwritable)?;
    let bytes = client.export(&mut staged).await?;
    staged.as_file().sync_all().with_context(|| format!("cannot write {name}"))?;
    staged.persist(&target).map_err(|failed| unwritable(failed.error))?;
    let text = || format!("Wrote {bytes} bytes to {name}.\nNext: proctor verify {} --key signing.pub", quoted(&name));
    context.out.result(&json!({"file": name, "bytes": bytes}), text).map(|()| Exit::Success)
}
