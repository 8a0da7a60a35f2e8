//! Knowing a sealed image in an engine that gives it another id.
//!
//! Docker's classic store and Podman name an image by the digest of its configuration, and the containerd store by that
//! of its manifest. An image that crosses from one to the other is given an alias, a tag that spells its sealed id.

use std::{
    collections::HashMap,
    io::{self, Read},
};

use bollard::query_parameters::TagImageOptions;
use chrono::DateTime;
use serde_json::Value;

use super::{client::Client, image::Image};
use crate::{domain::Digest, sandbox::SandboxError};

const ALIASES: &str = "proctor-restored";
/// A larger entry of an archive is a layer.
const MAX_DOCUMENT_BYTES: u64 = 1 << 20;

fn alias_tag(id: &str) -> String {
    format!("{:.24}", id.trim_start_matches("sha256:"))
}

/// The image that was sealed as `id`, and the name that leads to it in this engine.
pub(crate) async fn find(client: &Client, id: &str) -> Result<Option<(String, Image)>, SandboxError> {
    for name in [id.to_owned(), format!("{ALIASES}:{}", alias_tag(id))] {
        if let Some(image) = Image::find(client, &name).await? {
            return Ok(Some((name, image)));
        }
    }
    Ok(None)
}

/// Marks `image` as the one that was sealed as `id`. A tag also keeps it from being pruned as dangling.
pub(crate) async fn alias(client: &Client, image: &Image, id: &str) -> Result<(), SandboxError> {
    let options = TagImageOptions { repo: Some(ALIASES.to_owned()), tag: Some(alias_tag(id)) };
    Ok(client.api().await?.tag_image(&image.id, Some(options)).await?)
}

/// The manifests and configurations in an archive of images, by their digests.
#[derive(Default)]
pub struct Documents(HashMap<String, Value>);

impl Documents {
    pub fn read(archive: impl Read) -> io::Result<Self> {
        let mut documents = HashMap::new();
        for entry in tar::Archive::new(archive).entries()? {
            let (mut entry, mut bytes) = (entry?, Vec::new());
            if entry.size() <= MAX_DOCUMENT_BYTES {
                entry.read_to_end(&mut bytes)?;
                let document = serde_json::from_slice(&bytes).ok();
                documents.extend(document.map(|document| (format!("sha256:{}", Digest::of(&bytes)), document)));
            }
        }
        Ok(Self(documents))
    }

    /// Whether `id` leads, through any index and manifest, to the configuration that `image` has.
    pub fn describe(&self, id: &str, image: &Image) -> bool {
        let Some(document) = self.0.get(id) else { return false };
        let parts = document["manifests"].as_array().into_iter().flatten().chain([&document["config"]]);
        if parts.filter_map(|part| part["digest"].as_str()).any(|digest| self.describe(digest, image)) {
            return true;
        }
        let created = document["created"].as_str().and_then(|at| DateTime::parse_from_rfc3339(at).ok());
        created.is_some_and(|created| Some(created.to_utc()) == image.created)
            && document["rootfs"]["diff_ids"] == Value::from(image.layers.clone())
            && document["config"]["Env"] == Value::from(image.env.clone())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::sandbox::docker::image::Startup;

    #[test]
    fn the_id_from_either_store_describes_its_own_image_and_no_other() {
        let id = |document: &Value| format!("sha256:{}", Digest::of(document.to_string()));
        let created = "2026-03-01T10:00:00.123456789+01:00";
        let config = json!({"created": created, "rootfs": {"diff_ids": ["a", "b"]}, "config": {"Env": ["A=1"]}});
        let manifest = json!({"config": {"digest": id(&config)}});
        let index = json!({"manifests": [{"digest": "sha256:absent"}, {"digest": id(&manifest)}]});
        let mut archive = tar::Builder::new(Vec::new());
        for text in [config.to_string(), "a layer".to_owned(), manifest.to_string(), index.to_string()] {
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            archive.append_data(&mut header, "any-name", text.as_bytes()).unwrap();
        }
        let documents = Documents::read(&archive.into_inner().unwrap()[..]).unwrap();

        let image = Image {
            id: "sha256:local".to_owned(),
            created: created.parse().ok(),
            layers: vec!["a".to_owned(), "b".to_owned()],
            env: vec!["A=1".to_owned()],
            tags: Vec::new(),
            labels: HashMap::new(),
            has_volumes: false,
            startup: Startup { workdir: String::new(), entrypoint: Vec::new() },
            sources: Vec::new(),
        };
        let others = [
            Image { layers: vec!["a".to_owned()], ..image.clone() },
            Image { env: Vec::new(), ..image.clone() },
            Image { created: "2026-03-01T09:00:00Z".parse().ok(), ..image.clone() },
        ];
        for sealed in [&config, &manifest, &index].map(id) {
            assert!(documents.describe(&sealed, &image));
            assert!(!others.iter().any(|other| documents.describe(&sealed, other)));
        }
        assert!(!documents.describe("sha256:absent", &image));
    }
}
