//! Sealing: making a task's image, having it proved, and freezing the result.

use super::grader::{Grader, JobError};
use crate::{
    domain::{Digest, InvalidInput, Tree, TreePath, invalid, task::Task, text},
    execution::{self, Proof},
    images::{BaseImage, Recipe},
    sandbox::{Progress, SandboxError},
    store::{NewVersion, Seal, SealResult},
    verifier::{self, Image},
};

impl Grader {
    pub(super) async fn seal(
        &self,
        seal: &Seal,
        attempt: &str,
        progress: Progress<'_>,
    ) -> Result<SealResult, JobError> {
        let (Some(listing), Some(manifest)) = (seal.folder, &seal.manifest) else {
            return Err(JobError::Other("the seal has no folder".to_owned()));
        };
        let folder = self.tasks.tree(listing, |_| true).await?;
        let task = Task::assemble(manifest.0.clone(), &folder)?;
        let review = verifier::validate(&task);
        if !review.problems.is_empty() {
            return Ok(SealResult::Refused { problems: review.problems, notes: review.notes });
        }
        let (image_id, proof) = if task.manifest.repository.is_some() {
            match Box::pin(self.enrol(&task, attempt, progress)).await? {
                Ok((image_id, proof)) => (Some(image_id), proof),
                Err(problem) => return Ok(SealResult::refused(problem.into())),
            }
        } else {
            let image_id = match verifier::of(task.manifest.verifier).image(&task) {
                None => None,
                Some(usual) => match self.image(&task, usual, &folder, progress).await {
                    Err(JobError::Sandbox(SandboxError::Refused(problem))) => return Ok(SealResult::refused(problem)),
                    image => Some(image?),
                },
            };
            if let Some(version) = self.store.same_version(&task.manifest.id, listing, image_id.as_deref()).await? {
                return Ok(SealResult::Unchanged(version));
            }
            let mut runs = self.runs(&task, image_id.as_deref(), attempt).by(Some(&seal.author));
            let proof = Box::pin(execution::prove(&mut runs.executor, self.config.submission_limit, progress)).await?;
            let proof = runs.finish(proof)?;
            (image_id, proof)
        };
        let Proof { isolation, required, calibration, tools, mut findings, is_unproven } = proof;
        findings.notes.extend(review.notes);
        if !findings.problems.is_empty() {
            return Ok(SealResult::Refused { problems: findings.problems, notes: findings.notes });
        }
        let tests = self.store.put_json(&required).await?;
        let decisive =
            Digest::of(serde_json::json!([tests, isolation, calibration.baseline, calibration.existing]).to_string());
        Ok(SealResult::Sealed(Box::new(NewVersion {
            task: task.manifest.id.clone(),
            sealed_by: seal.author.clone(),
            folder: listing,
            isolation,
            image_id,
            tests,
            required: required.len() as i32,
            calibration: self.store.put_json(&calibration).await?,
            verifier_hash: self.store.installation.keyed(task.verifier_digest(decisive)),
            prompt_hash: Digest::of(&task.prompt),
            start_state_hash: task.workspace.digest(),
            tools,
            unproven: is_unproven.then_some(true),
            notes: findings.notes.iter().map(|note| text::clip(note, 8000)).collect(),
            manifest: task.manifest,
        })))
    }

    async fn image(
        &self,
        task: &Task,
        usual: Image,
        folder: &Tree,
        progress: Progress<'_>,
    ) -> Result<String, JobError> {
        let sandbox = &task.manifest.sandbox;
        let base_image = match task.manifest.base()? {
            Some((id, version)) => self.tasks.version(id, version).await?.sealed.image_id,
            None => None,
        };
        let base = match (&sandbox.dockerfile, &sandbox.image, base_image) {
            (Some(path), ..) => dockerfile(folder, path).map_err(|cause| SandboxError::Refused(cause.into()))?,
            (_, Some(name), _) => BaseImage::Named(name.clone()),
            (.., Some(id)) => BaseImage::Prepared(id),
            _ => BaseImage::Named(usual.name.to_owned()),
        };
        let recipe = Recipe {
            base,
            setup: sandbox.setup.clone(),
            env: sandbox.env.clone(),
            workdir: sandbox.workdir().to_owned(),
            workspace: usual.workspace,
        };
        Ok(self.builder.prepare(&recipe, progress).await?)
    }
}

/// A Dockerfile's context is its own folder, without the task's hidden material and answers.
fn dockerfile(folder: &Tree, path: &str) -> Result<BaseImage, InvalidInput> {
    let path = TreePath::new(path).map_err(|cause| invalid!("`sandbox.dockerfile`: {cause}"))?;
    let mut public = folder.clone();
    public.retain(|path| {
        let top = path.folders().next().unwrap_or(path.as_str());
        !matches!(top, "hidden" | "reference" | "reference.patch" | "wrong" | "task.toml")
    });
    let file = public.get(path.as_str());
    let file =
        file.ok_or_else(|| invalid!("`sandbox.dockerfile` names {path}, which is not among the task's public files"))?;
    let text = text::decode(file.content()).map_err(|cause| invalid!("{path}: {cause}"))?;
    Ok(BaseImage::Dockerfile { text, context: path.folders().last().map_or(public.clone(), |own| public.subtree(own)) })
}
