//! Images out of an engine and into one, as `docker save` and `docker load` move them.

use std::io;

use bollard::query_parameters::{ExportImagesOptions, ImportImageOptions, TagImageOptions};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::{Docker, image::Image};
use crate::sandbox::SandboxError;

impl Docker {
    /// Those of the images that the engine lacks.
    pub(crate) async fn lacking(&self, ids: &[String]) -> Result<Vec<String>, SandboxError> {
        let mut lacking = Vec::new();
        for id in ids {
            if Image::find(&self.client, id).await?.is_none() {
                lacking.push(id.clone());
            }
        }
        Ok(lacking)
    }

    /// Writes one archive, which holds each shared layer once.
    pub(crate) async fn save(
        &self,
        ids: &[String],
        mut write: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> anyhow::Result<()> {
        let (api, ids) = (self.client.patient_api().await?, ids.iter().map(String::as_str).collect::<Vec<_>>());
        let (mut archive, mut closing_zeros) = (api.export_images(&ids, None::<ExportImagesOptions>).boxed(), 0);
        while let Some(bytes) = archive.try_next().await.map_err(SandboxError::from)? {
            let zeros = bytes.iter().rev().take_while(|byte| **byte == 0).count();
            closing_zeros = if zeros == bytes.len() { closing_zeros + zeros } else { zeros };
            write(&bytes)?;
        }
        // An engine that fails midway has already sent its status, and only the archive's end shows it.
        anyhow::ensure!(closing_zeros >= 1024, "the engine did not finish its archive");
        Ok(())
    }

    /// Loads an archive, and tags those of `wanted` that it brought, so that they are not pruned as dangling.
    pub(crate) async fn load(
        &self,
        archive: impl Stream<Item = io::Result<Bytes>> + Send + 'static,
        wanted: &[String],
    ) -> Result<(), SandboxError> {
        let api = self.client.patient_api().await?;
        let options = ImportImageOptions { quiet: true, ..Default::default() };
        api.import_image_stream(options, archive, None).try_for_each(|_| async { Ok(()) }).await?;
        let lacking = self.lacking(wanted).await?;
        for id in wanted.iter().filter(|id| !lacking.contains(id)) {
            let tag = format!("{:.24}", id.trim_start_matches("sha256:"));
            let options = TagImageOptions { repo: Some("proctor-restored".to_owned()), tag: Some(tag) };
            api.tag_image(id, Some(options)).await?;
        }
        Ok(())
    }
}
