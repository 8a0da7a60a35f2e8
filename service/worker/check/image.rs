//! The image for a tree. It follows the files that declare dependencies, and serves only trees with those very files.

use serde_json::json;

use super::Enrolment;
use crate::{
    domain::{Digest, File, Tree, TreePath, change::Layout, task::Verifier},
    generate::setup,
    images::{BaseImage, Recipe},
    sandbox::{Progress, SandboxError},
    store::RepoImage,
    verifier,
    worker::grader::JobError,
};

/// What pip, cargo and apt say when the fault is the network's and not the change's.
const NETWORK_FAULTS: [&str; 7] = [
    "Retry(total=0",
    "ReadTimeoutError",
    "Temporary failure",
    "Couldn't resolve host",
    "Could not resolve host",
    "Could not connect to",
    "spurious network error (1 tr",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Build {
    Never,
    /// The project itself must install, as it did at the base.
    Whole,
    /// A project that does not install may still run from its tree.
    AtLeastDependencies,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum NoImage {
    #[error("it is not built")]
    NotBuilt,
    #[error("{0}")]
    Refused(String),
}

type Found = Result<Result<RepoImage, NoImage>, JobError>;

impl Enrolment<'_> {
    /// The files of `tree` that its image follows.
    pub(super) fn image_files(self, tree: &Tree) -> Tree {
        let (mut files, layout) = (tree.clone(), Layout::of(self.task));
        files.retain(|path| layout.decides_image(path));
        files
    }

    /// Other heads will share the image, so no other file of this one may have run in it. If it cannot be built so, it
    /// is built from the whole head, and serves that alone.
    pub(super) async fn image(self, base: &Tree, head: &Tree, build: Build, progress: Progress<'_>) -> Found {
        let (files, layout) = (self.image_files(head), Layout::of(self.task));
        let mut shared = base.clone();
        shared.retain(|path| !layout.decides_image(path));
        shared.overlay(&files);
        let is_cargo = self.task.manifest.verifier == Verifier::Cargo;
        if is_cargo {
            // Cargo needs only to find the targets in order to build their dependencies.
            shared.retain(|path| !is_rust(path));
            let stub = File::regular("fn main() {}\n");
            head.paths().filter(|path| is_rust(path)).for_each(|path| shared.insert(path.clone(), stub.clone()));
        }
        let (shared_key, own_key) = (self.image_key(&files), self.image_key(head));
        let known = self.grader.store.repo_image(&[shared_key, own_key]).await?;
        match (known, build) {
            (Some(image), Build::Whole) if !image.installs => {}
            (Some(image), _) => return Ok(Ok(image)),
            (None, Build::Never) => return Ok(Err(NoImage::NotBuilt)),
            (None, _) => {}
        }
        match self.build(shared_key, &shared, build, progress).await? {
            Err(_) if !is_cargo && shared != *head => self.build(own_key, head, build, progress).await,
            built => Ok(built),
        }
    }

    fn image_key(self, files: &Tree) -> Digest {
        let own = &self.task.manifest;
        let settings = json!([
            own.id,
            own.verifier,
            own.args,
            own.repository,
            own.sandbox.image,
            own.sandbox.setup,
            own.sandbox.env
        ]);
        Digest::of(json!([settings, own.sandbox.workdir(), files.digest()]).to_string())
    }

    async fn build(self, key: Digest, workspace: &Tree, build: Build, progress: Progress<'_>) -> Found {
        let manifest = &self.task.manifest;
        let version = manifest.repository.as_ref().and_then(|repository| repository.version.as_deref());
        let (dependencies, install) = match manifest.sandbox.setup.is_empty() {
            true => (
                setup::dependencies(manifest.verifier, workspace, &manifest.args),
                setup::install(manifest.verifier, workspace, version),
            ),
            false => (manifest.sandbox.setup.clone(), None),
        };
        let whole = dependencies.iter().cloned().chain(install.clone()).collect();
        let mut built =
            self.prepare(whole, workspace, progress).await?.map(|image_id| RepoImage { image_id, installs: true });
        if built.is_err() && install.is_some() && build == Build::AtLeastDependencies {
            built = self
                .prepare(dependencies, workspace, progress)
                .await?
                .map(|image_id| RepoImage { image_id, installs: false });
        }
        if let Ok(image) = &built {
            self.grader.store.keep_repo_image(key, image).await?;
        }
        Ok(built)
    }

    async fn prepare(
        self,
        setup: Vec<String>,
        workspace: &Tree,
        progress: Progress<'_>,
    ) -> Result<Result<String, NoImage>, JobError> {
        let sandbox = &self.task.manifest.sandbox;
        let usual = verifier::of(self.task.manifest.verifier).image(&self.task.with_workspace(workspace.clone()));
        let usual = usual.ok_or_else(|| JobError::Other("the repository's verifier runs no code".to_owned()))?;
        let recipe = Recipe {
            base: BaseImage::Named(sandbox.image.clone().unwrap_or(usual.name.to_owned())),
            setup,
            env: sandbox.env.clone(),
            workdir: sandbox.workdir().to_owned(),
            workspace: usual.workspace,
        };
        match self.grader.builder.prepare(&recipe, progress).await {
            Err(SandboxError::Refused(why)) if NETWORK_FAULTS.iter().any(|fault| why.contains(fault)) => {
                Err(SandboxError::Failed(why).into())
            }
            Err(SandboxError::Refused(why)) => Ok(Err(NoImage::Refused(why))),
            built => Ok(Ok(built?)),
        }
    }
}

fn is_rust(path: &TreePath) -> bool {
    path.name().ends_with(".rs")
}
