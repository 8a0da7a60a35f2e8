//! A repository's files, out of an image that holds a checkout of it.

use futures_util::TryStreamExt;

use super::{
    ImageBuilder, build,
    build_container::{BuildContainer, Done},
};
use crate::sandbox::SandboxError;

/// Leaves the tracked files. An image's build may have made one commit of its own on top of `$1`.
const STRIP: &str = r#"
set -e
cd "$0"
[ -e .git ] || exit 0
git config --global --add safe.directory "$0"
git rev-list --first-parent --max-count=2 HEAD >/.proctor-commits
grep -qi "^$1" /.proctor-commits || { echo "it is at $(git rev-parse HEAD), not at $1"; exit 1; }
git -c core.fsmonitor=false clean -ffdxq
rm -rf .git
"#;

impl ImageBuilder {
    /// A tar archive of `folder` in `image`, under its last component, without history or what was built there.
    pub async fn checkout(&self, image: &str, folder: &str, commit: &str, most: u64) -> Result<Vec<u8>, SandboxError> {
        let image = build::pulled(&self.docker.client, image, &|_| ()).await?;
        let container = BuildContainer::start(self, &image.id, Vec::new()).await?;
        let Done { status, output } = container.exec(&["/bin/sh", "-c", STRIP, folder, commit], "/", &[]).await?;
        if status != 0 {
            return Err(SandboxError::Refused(output));
        }
        let (mut packed, mut chunks) = (Vec::new(), std::pin::pin!(container.download(folder)));
        while let Some(chunk) = chunks.try_next().await.map_err(|error| SandboxError::Failed(error.to_string()))? {
            packed.extend_from_slice(&chunk);
            if packed.len() as u64 > most {
                return Err(SandboxError::Refused(format!("it holds more than {most} bytes")));
            }
        }
        Ok(packed)
    }
}
