//! The images whose recipes are in `sandbox-images`, and the Debian base under them.

use std::{collections::HashMap, io, path::Path, process::Stdio};

use tokio::process::Command;
use tokio_util::io::ReaderStream;

use super::{build, network::BuildNetwork};
use crate::{
    domain::{File, TreePath},
    sandbox::{
        Progress, SandboxError,
        docker::{client::Client, host, image::Image, tail::Tail},
        package,
    },
};

/// The names that a task may give as its image.
pub const FOR_TASKS: [&str; 2] = ["python", "rust"];
/// Leaves out what Debian's own slim image does. Every build step walks all of an image's files.
const SLIM: [&str; 4] = [
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=path-exclude=/usr/share/man/*/*",
];
const SUITE: &str = "bookworm";
const OFFICIAL_BASE: &str = "debian:bookworm-slim";
const OWN_BASE: &str = "proctor-base:bookworm";

pub(crate) async fn image(client: &Client, name: &str, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let mut context = package::folder(name);
    let tag = format!("proctor-{name}:{:.12}", context.digest());
    let make = async {
        progress(&format!("building the {name} image, which happens once"));
        let arguments = HashMap::from([("BASE".to_owned(), base(client, progress).await?.to_owned())]);
        let bundle = File::regular(host::ca_bundle().unwrap_or_default());
        context.insert(TreePath::new("ca.pem").expect("a valid path"), bundle);
        // These recipes are Proctor's own and run nothing of a task's, so they may use a proxy on the host's loopback.
        let network = BuildNetwork::host();
        let source = build::Source { context: &context, file: "Dockerfile", arguments, logins: HashMap::new() };
        // A built-in recipe that fails is no fault of the task that asked for it.
        build::dockerfile(client, &tag, source, &network, progress).await.map_err(|error| match error {
            SandboxError::Refused(why) => SandboxError::Failed(format!("the {name} image: {why}")),
            other => other,
        })
    };
    build::once(client, &tag, progress, Box::pin(make)).await
}

async fn base(client: &Client, progress: Progress<'_>) -> Result<&'static str, SandboxError> {
    if Image::find(client, OWN_BASE).await?.is_none() {
        match build::pulled(client, OFFICIAL_BASE, progress).await {
            Err(SandboxError::Refused(why) | SandboxError::Unavailable(why)) => {
                build::once(client, OWN_BASE, progress, Box::pin(bootstrap(client, &why, progress))).await?;
            }
            pulled => return pulled.map(|_| OFFICIAL_BASE),
        }
    }
    Ok(OWN_BASE)
}

async fn bootstrap(client: &Client, why_not_pulled: &str, progress: Progress<'_>) -> Result<(), SandboxError> {
    progress("no image registry answers; making a base image from Debian's packages");
    let failed = |error: io::Error| SandboxError::Failed(format!("a base image could not be made: {error}"));
    let scratch = tempfile::tempdir().map_err(failed)?;
    let (root, tar) = (scratch.path().join("root"), scratch.path().join("base.tar"));
    let made = match run(Command::new("mmdebstrap").args(SLIM).args(["--variant=apt", SUITE]), Some(&tar)).await {
        Err(error) if error.kind() == io::ErrorKind::NotFound => debootstrap(&root, &tar).await,
        made => made,
    };
    made.map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => SandboxError::Failed(format!(
            "{why_not_pulled}. Load that image, or install mmdebstrap (or debootstrap) so that Proctor can make one"
        )),
        _ => failed(error),
    })?;
    build::import(
        client,
        OWN_BASE,
        Vec::new(),
        ReaderStream::with_capacity(tokio::fs::File::open(tar).await.map_err(failed)?, 1 << 16),
    )
    .await
}

async fn debootstrap(root: &Path, tar: &Path) -> io::Result<()> {
    run(Command::new("debootstrap").args(["--variant=minbase", SUITE]).arg(root), None).await?;
    run(Command::new("tar").args(["-c", "--exclude=*.deb", "-C"]).arg(root).arg("."), Some(tar)).await
}

async fn run(command: &mut Command, stdout: Option<&Path>) -> io::Result<()> {
    let stdout = stdout.map(std::fs::File::create).transpose()?.map_or_else(Stdio::piped, Stdio::from);
    let child = command.stdin(Stdio::null()).stdout(stdout).stderr(Stdio::piped()).kill_on_drop(true).spawn()?;
    let output = child.wait_with_output().await?;
    if output.status.success() {
        return Ok(());
    }
    let mut tail = Tail::default();
    tail.push(&[output.stdout, output.stderr].concat());
    Err(io::Error::other(format!("{} failed: {}", command.as_std().get_program().display(), tail.text())))
}
