//! Removing the images that this installation built and that no sealed version needs.

use std::{collections::HashSet, time::Duration};

use anyhow::Result;
use chrono::Utc;

use crate::{
    images::{BuiltImage, ImageBuilder},
    sandbox::SandboxError,
    store::Store,
};

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_INTERVAL: Duration = Duration::from_secs(300);

pub struct ImageCollector {
    pub store: Store,
    pub builder: ImageBuilder,
    /// An author who mends a refused task is spared another build for this long.
    pub min_age: Duration,
}

impl ImageCollector {
    pub async fn run(self) {
        loop {
            match self.collect().await {
                Ok(()) => {}
                // The worker reports an engine that is down, and on Kubernetes there may be none.
                Err(error) if matches!(error.downcast_ref(), Some(SandboxError::Unavailable(_))) => {}
                Err(error) => tracing::warn!("cannot remove unused images: {error:#}"),
            }
            tokio::time::sleep(self.min_age.clamp(MIN_INTERVAL, MAX_INTERVAL)).await;
        }
    }

    /// Removing an image uncovers the layers below it, so this lists again until nothing more goes.
    async fn collect(&self) -> Result<()> {
        loop {
            let images = self.builder.built_images().await?;
            if images.is_empty() {
                return Ok(());
            }
            let needed = self.needed(&images).await?;
            // A restored copy of this installation has its id, and would take a later version's image for unused.
            for image in images.iter().filter(|image| needed.contains(&image.id) && !image.is_pinned) {
                self.builder.pin_image(&image.id).await?;
            }
            let mut is_changed = false;
            for image in BuiltImage::unused(&images, &needed).into_iter().filter(|image| self.is_old(image)) {
                let Some(paused) = self.store.pause_seals().await? else { return Ok(()) };
                // A seal that ended since the first look may have used it.
                let unused = BuiltImage::unused(&images, &self.needed(&images).await?);
                if unused.iter().any(|other| other.id == image.id) && self.builder.remove_image(image).await? {
                    tracing::info!(image = image.id, "removed an image that no sealed version needs");
                    is_changed = true;
                }
                paused.resume().await?;
            }
            if !is_changed {
                return Ok(());
            }
        }
    }

    async fn needed(&self, images: &[BuiltImage]) -> Result<HashSet<String>> {
        let ids: Vec<&str> = images.iter().map(|image| image.id.as_str()).collect();
        Ok(self.store.needed_images(&ids).await?)
    }

    fn is_old(&self, image: &BuiltImage) -> bool {
        (Utc::now() - image.created).to_std().is_ok_and(|age| age > self.min_age)
    }
}
