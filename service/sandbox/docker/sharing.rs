//! Moving a task's image between the engine and the registry.

use bollard::{
    auth::DockerCredentials,
    query_parameters::{CreateImageOptions, PushImageOptions, TagImageOptions},
};
use futures_util::TryStreamExt;

use super::{Docker, identity, image::Image};
use crate::sandbox::{Progress, Registry, SandboxError};

/// The image that was sealed as `id`, pulled if only the registry has it.
pub(crate) async fn obtain(docker: &Docker, id: &str) -> Result<Image, SandboxError> {
    let client = &docker.client;
    if let Some((_, image)) = identity::find(client, id).await? {
        return Ok(image);
    }
    let registry = docker.registry.as_ref().ok_or_else(|| SandboxError::MissingImage(id.to_owned()))?;
    let reference = registry.locate(id).await?.reference;
    let options = CreateImageOptions { from_image: Some(reference.clone()), ..Default::default() };
    let api = client.patient_api().await?;
    api.create_image(Some(options), None, credentials(registry)).try_for_each(|_| async { Ok(()) }).await?;
    let image = Image::get(client, &reference).await?;
    if image.id != id {
        identity::alias(client, &image, id).await?;
    }
    docker.pin_if_anothers(image).await
}

/// Pushes the image, unless there is no registry or it has the image already.
pub(crate) async fn publish(docker: &Docker, id: &str, progress: Progress<'_>) -> Result<(), SandboxError> {
    let Some(registry) = &docker.registry else { return Ok(()) };
    if registry.locate(id).await.is_ok() {
        return Ok(());
    }
    let (repository, tag) = (registry.repository(), Some(Registry::tag(id)));
    progress(&format!("pushing the task's image to {repository}"));
    let api = docker.client.patient_api().await?;
    api.tag_image(id, Some(TagImageOptions { repo: Some(repository.clone()), tag: tag.clone() })).await?;
    let options = PushImageOptions { tag, ..Default::default() };
    let pushing = api.push_image(&repository, Some(options), credentials(registry)).try_for_each(|_| async { Ok(()) });
    pushing.await.map_err(|error| match error.into() {
        SandboxError::Failed(why) => SandboxError::Failed(format!("the image cannot be pushed to {repository}: {why}")),
        other => other,
    })?;
    // An address that only the engine can use must fail the seal, and not the first trial on another host.
    registry.locate(id).await.map(drop).map_err(|error| SandboxError::Failed(format!("after the push, {error}")))
}

fn credentials(registry: &Registry) -> Option<DockerCredentials> {
    let (user, password) = registry.login.clone()?;
    Some(DockerCredentials { username: Some(user), password: Some(password), ..Default::default() })
}
