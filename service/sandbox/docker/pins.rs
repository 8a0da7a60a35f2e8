//! Keeping an image that is in use from being collected by the installation that built it.

use bollard::query_parameters::TagImageOptions;

use super::{Docker, client::status, image::Image};
use crate::sandbox::SandboxError;

/// The installation that built an image.
pub const MAKER_LABEL: &str = "proctor.made-by";
/// An image with a tag here is never removed.
const PINNED: &str = "proctor-pinned";

/// Starts the name under which a command works on the engine without a server.
const COMMAND: &str = "command-";

/// Such a maker is gone once its command ends, so any installation may collect its images.
pub fn is_command(maker: &str) -> bool {
    maker.starts_with(COMMAND)
}

impl Docker {
    /// For a command that builds images or runs containers by itself.
    pub async fn for_command() -> Result<Self, SandboxError> {
        Self::connect(&format!("{COMMAND}{}", uuid::Uuid::new_v4())).await
    }

    /// The installation that built an image cannot otherwise know that this one uses it.
    pub(crate) async fn pin_if_anothers(&self, image: Image) -> Result<Image, SandboxError> {
        let own = self.containers.installation();
        if image.labels.get(MAKER_LABEL).is_some_and(|maker| maker != own && !(is_command(maker) && is_command(own))) {
            self.pin_image(&image.id).await?;
        }
        Ok(image)
    }

    /// The engine deletes an image only with its last tag, so this also holds against a removal that is under way.
    pub async fn pin_image(&self, id: &str) -> Result<(), SandboxError> {
        let tag = format!("{:.24}", id.trim_start_matches("sha256:"));
        let options = TagImageOptions { repo: Some(PINNED.to_owned()), tag: Some(tag) };
        match self.client.api().await?.tag_image(id, Some(options)).await {
            Err(error) if status(&error) == Some(404) => Err(SandboxError::MissingImage(id.to_owned())),
            tagged => Ok(tagged?),
        }
    }
}
