//! The images that are built for tasks. All installations on an engine share them, and only the maker removes one,
//! unless that was a command.

use std::collections::{HashMap, HashSet};

use bollard::query_parameters::{ListImagesOptions, RemoveImageOptions};
use chrono::{DateTime, TimeDelta, Utc};
use serde_json::{Value, json};

use super::{
    ImageBuilder,
    build::{self, Making},
};
use crate::{
    domain::Digest,
    sandbox::{
        Progress, Registry, SandboxError,
        docker::{
            client::{promptly, status},
            image::Image,
            pins::{MAKER_LABEL, is_command},
        },
    },
};

/// The ids of the images that a task's image was made from, with spaces between them.
pub const SOURCES_LABEL: &str = "proctor.sources";

/// Nothing says whether a command still needs its image, so no worker's setting makes this shorter.
const MIN_COMMAND_IMAGE_AGE: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Copy)]
pub enum Kind {
    Task,
    Dockerfile,
    Flat,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Task, Self::Dockerfile, Self::Flat];

    fn repository(self) -> &'static str {
        match self {
            Self::Task => "proctor-task",
            Self::Dockerfile => "proctor-dockerfile",
            Self::Flat => "proctor-flat",
        }
    }
}

/// An image that this installation built, or that a command left.
#[derive(Clone, Debug)]
pub struct BuiltImage {
    pub id: String,
    pub created: DateTime<Utc>,
    /// It has a pin, or a tag that somebody else gave it.
    pub is_pinned: bool,
    sources: Vec<String>,
    own_tags: Vec<String>,
}

impl BuiltImage {
    /// Those of `images` that are not pinned or `needed`, nor the source of one that is.
    ///
    /// Without its sources, sealing an unchanged task again would give another image, and so another version.
    pub fn unused<'a>(images: &'a [Self], needed: &HashSet<String>) -> Vec<&'a Self> {
        let used = images.iter().filter(|image| image.is_pinned || needed.contains(&image.id));
        let kept: HashSet<&String> = used.flat_map(|image| image.sources.iter().chain([&image.id])).collect();
        images.iter().filter(|image| !kept.contains(&image.id)).collect()
    }
}

impl ImageBuilder {
    /// What a build can fetch depends on its network, so an image from one network is not used for another.
    pub(super) fn cache_tag(&self, kind: Kind, inputs: Value) -> String {
        let key = json!([self.network.name(), inputs]);
        format!("{}:{:.24}", kind.repository(), Digest::of(key.to_string()))
    }

    pub(super) fn maker_label(&self) -> (String, String) {
        (MAKER_LABEL.to_owned(), self.docker.containers.installation().to_owned())
    }

    /// The same as a Dockerfile's instruction.
    pub(super) fn maker_instruction(&self) -> String {
        format!("LABEL {MAKER_LABEL}={:?}", self.docker.containers.installation())
    }

    /// The image tagged `tag`, made if there is none.
    pub(super) async fn cached(
        &self,
        tag: &str,
        progress: Progress<'_>,
        make: Making<'_>,
    ) -> Result<Image, SandboxError> {
        let image = build::once(&self.docker.client, tag, progress, make).await?;
        self.docker.pin_if_anothers(image).await
    }

    pub async fn pin_image(&self, id: &str) -> Result<(), SandboxError> {
        self.docker.pin_image(id).await
    }

    /// Newest first. An image with no tag is listed only once nothing is built on it.
    pub async fn built_images(&self) -> Result<Vec<BuiltImage>, SandboxError> {
        let filters = HashMap::from([("label".to_owned(), vec![MAKER_LABEL.to_owned()])]);
        let options = ListImagesOptions { filters: Some(filters), ..Default::default() };
        let mut listed = self.docker.client.api().await?.list_images(Some(options)).await?;
        let left_before = (Utc::now() - MIN_COMMAND_IMAGE_AGE).timestamp();
        listed.retain(|image| {
            let is_left = |maker: &str| is_command(maker) && image.created < left_before;
            let own = self.docker.containers.installation();
            image.labels.get(MAKER_LABEL).is_some_and(|maker| maker == own || is_left(maker))
        });
        let built = listed.into_iter().map(|image| {
            let tags = image.repo_tags.into_iter().filter(|tag| tag != "<none>:<none>");
            let (own_tags, other_tags): (Vec<_>, Vec<_>) = tags.partition(|tag| self.is_own_tag(tag, &image.id));
            let sources = image.labels.get(SOURCES_LABEL).map_or("", String::as_str);
            BuiltImage {
                created: DateTime::from_timestamp(image.created, 0).unwrap_or_else(Utc::now),
                is_pinned: !other_tags.is_empty(),
                sources: sources.split_whitespace().map(str::to_owned).collect(),
                own_tags,
                id: image.id,
            }
        });
        Ok(built.collect())
    }

    fn is_own_tag(&self, name: &str, id: &str) -> bool {
        let (repository, tag) = name.rsplit_once(':').unwrap_or_default();
        // Podman puts `localhost/` before the name of a local image.
        let is_cached = Kind::ALL.iter().any(|kind| kind.repository() == repository.trim_start_matches("localhost/"));
        let is_pushed = |registry: &Registry| registry.repository() == repository && Registry::tag(id) == tag;
        is_cached || self.docker.registry.as_ref().is_some_and(is_pushed)
    }

    /// Takes away this installation's tags, never by force, and says whether that changed anything.
    pub async fn remove_image(&self, image: &BuiltImage) -> Result<bool, SandboxError> {
        let names = if image.own_tags.is_empty() { std::slice::from_ref(&image.id) } else { &image.own_tags };
        let mut is_changed = false;
        for name in names {
            // Since the listing, the tag may have gone to a new build, or an image that had none may have got one.
            let current = Image::find(&self.docker.client, name).await?;
            if !current.is_some_and(|now| now.id == image.id && (*name != image.id || now.tags.is_empty())) {
                continue;
            }
            // A parent may be somebody else's. One of this installation's is in the next listing.
            let options = RemoveImageOptions { force: false, noprune: true, ..Default::default() };
            match promptly(self.docker.client.api().await?.remove_image(name, Some(options), None)).await {
                Ok(_) => is_changed = true,
                // It is gone, or a container or another image uses it.
                Err(error) if matches!(status(&error), Some(404 | 409)) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(is_changed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sources_of_a_needed_or_pinned_image_stay_with_it() {
        let images = [("needed", "a"), ("pinned", "b"), ("refused", "a c"), ("a", ""), ("b", ""), ("c", "")];
        let images = images.map(|(id, sources)| BuiltImage {
            id: id.to_owned(),
            created: Utc::now(),
            is_pinned: id == "pinned",
            sources: sources.split_whitespace().map(str::to_owned).collect(),
            own_tags: Vec::new(),
        });
        let unused = BuiltImage::unused(&images, &["needed".to_owned()].into());
        assert_eq!(unused.iter().map(|image| &image.id).collect::<Vec<_>>(), ["refused", "c"]);
    }
}
