//! Ways to get an image into the engine: build, pull and import, each done once per tag.

use std::{collections::HashMap, io, time::Duration};

use bollard::{
    auth::DockerCredentials,
    body_try_stream,
    query_parameters::{BuildImageOptions, CreateImageOptions},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, future::BoxFuture};

use super::network::BuildNetwork;
use crate::{
    domain::{Tree, text::clip},
    sandbox::{
        Progress, SandboxError, archive,
        docker::{client::Client, host, image::Image, login, tail::Tail},
    },
};

/// The time allowed for one Dockerfile, or for all of a task's setup lines.
pub const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// Boxed, since every caller up to the worker's loop would otherwise hold this large future.
pub type Making<'a> = BoxFuture<'a, Result<(), SandboxError>>;

/// The image tagged `tag`. `make` runs only if there is none and nobody else is making it.
pub(crate) async fn once(
    client: &Client,
    tag: &str,
    progress: Progress<'_>,
    make: Making<'_>,
) -> Result<Image, SandboxError> {
    if let Some(image) = Image::find(client, tag).await? {
        return Ok(image);
    }
    let _turn = host::build_turn(tag, progress).await;
    if Image::find(client, tag).await?.is_none() {
        make.await?;
    }
    Image::get(client, tag).await
}

/// What an image is built from.
pub struct Source<'a> {
    pub context: &'a Tree,
    /// The Dockerfile's path in `context`.
    pub file: &'a str,
    pub arguments: HashMap<String, String>,
    /// By registry.
    pub logins: HashMap<String, DockerCredentials>,
}

pub(crate) async fn dockerfile(
    client: &Client,
    tag: &str,
    Source { context, file, arguments, logins }: Source<'_>,
    network: &BuildNetwork,
    progress: Progress<'_>,
) -> Result<(), SandboxError> {
    let options = BuildImageOptions {
        dockerfile: file.to_owned(),
        t: Some(tag.to_owned()),
        forcerm: true,
        rm: true,
        networkmode: Some(network.ready(client).await?),
        buildargs: Some(host::proxy_variables().into_iter().chain(arguments).collect()),
        ..Default::default()
    };
    let api = client.patient_api().await?;
    let mut messages = api.build_image(options, Some(logins), Some(body_try_stream(archive::tar(context, "")))).boxed();
    let mut tail = Tail::default();
    let building = async {
        while let Some(message) = messages.try_next().await? {
            let text = message.stream.unwrap_or_default();
            if text.starts_with("Step ") {
                progress(&clip(text.trim(), 100));
            }
            tail.push(text.as_bytes());
        }
        Ok(())
    };
    let late = || Err(SandboxError::Failed(format!("it took more than {} minutes", TIME_LIMIT.as_secs() / 60)));
    match tokio::time::timeout(TIME_LIMIT, building).await.unwrap_or_else(|_| late()) {
        Err(SandboxError::Failed(why)) if is_rate_limit(&why) => Err(SandboxError::Unavailable(why)),
        Err(SandboxError::Failed(why)) => Err(SandboxError::Refused(format!(
            "the Dockerfile did not build: {why}\n{}{}",
            tail.text(),
            network.proxy_hint()
        ))),
        other => other,
    }
}

/// The image of that name, pulled if the engine lacks it.
pub(crate) async fn pulled(client: &Client, name: &str, progress: Progress<'_>) -> Result<Image, SandboxError> {
    let make = async {
        progress(&format!("pulling {name}"));
        let result = match pull(client, name, "").await {
            // Many benchmarks publish for amd64 alone, which an engine on another processor can emulate.
            Err(SandboxError::Failed(why)) if lacks_platform(&why) => pull(client, name, "linux/amd64").await,
            result => result,
        };
        result.map_err(|error| match error {
            SandboxError::Failed(why) if is_rate_limit(&why) => SandboxError::Unavailable(format!("{name}: {why}")),
            SandboxError::Failed(why) => {
                SandboxError::Refused(format!("the image {name} is not in the engine and cannot be pulled: {why}"))
            }
            other => other,
        })
    };
    once(client, name, progress, Box::pin(make)).await
}

/// An empty `platform` is the engine's own.
async fn pull(client: &Client, name: &str, platform: &str) -> Result<(), SandboxError> {
    let options = CreateImageOptions {
        from_image: Some(name.to_owned()),
        // With no tag, the engine would pull every one.
        tag: (!name.rsplit('/').next().unwrap_or(name).contains(':')).then(|| "latest".to_owned()),
        platform: platform.to_owned(),
        ..Default::default()
    };
    let (api, login) = (client.patient_api().await?, login::for_image(name).await);
    Ok(api.create_image(Some(options), None, login).try_for_each(|_| async { Ok(()) }).await?)
}

/// The engine passes a registry's answer on as text alone. For a step that failed, that text is the author's command.
fn is_rate_limit(message: &str) -> bool {
    !message.starts_with("The command")
        && ["toomanyrequests", "429 Too Many Requests"].iter().any(|words| message.contains(words))
}

/// As the classic store, the containerd store and Podman word it.
fn lacks_platform(message: &str) -> bool {
    ["no matching manifest", "no match for platform", "no image found in"].iter().any(|words| message.contains(words))
}

/// Makes an image of one layer from a tar archive of a file system. `changes` are Dockerfile instructions.
pub(crate) async fn import(
    client: &Client,
    tag: &str,
    changes: Vec<String>,
    tar: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
) -> Result<(), SandboxError> {
    let options =
        CreateImageOptions { from_src: Some("-".into()), repo: Some(tag.into()), changes, ..Default::default() };
    let api = client.patient_api().await?;
    Ok(api.create_image(Some(options), Some(body_try_stream(tar)), None).try_for_each(|_| async { Ok(()) }).await?)
}
