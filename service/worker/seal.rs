//! Sealing: making a task's image, and proving that its grader can fail.

use std::{collections::BTreeMap, time::Duration};

use super::{
    execute::{Run, Venue, answer_key},
    grader::{Grader, Setback},
};
use crate::{
    domain::{
        digest::Digest,
        manifest::Verifier,
        pass_rule::{Required, judge},
        proof::{self, Findings},
        results::Status,
        submission::{Edit, Resolved, resolve},
        task::Task,
        text::{self, some_of},
        tree::{Tree, TreePath},
        verdict::{Isolation, Reason},
    },
    sandbox::{BaseImage, Progress, Recipe, SandboxError},
    store::{NewVersion, Seal, SealResult},
    verifier::cargo,
};

/// What a proof establishes.
#[derive(Default)]
struct Proof {
    required: Required,
    tools: BTreeMap<String, String>,
    findings: Findings,
}

impl Proof {
    fn refuse(&mut self, problem: String) {
        self.findings.problems.push(problem);
    }
}

impl Grader {
    pub(super) async fn seal(&self, seal: &Seal, attempt: &str, progress: Progress<'_>) -> Result<SealResult, Setback> {
        let (Some(listing), Some(manifest)) = (seal.folder, &seal.manifest) else {
            return Err(Setback::Other("the seal has no folder".to_owned()));
        };
        let folder = self.library.tree(listing, |_| true).await?;
        let task = Task::assemble(manifest.0.clone(), &folder).map_err(Setback::Other)?;
        let image_id = match task.manifest.verifier {
            Verifier::Answer => None,
            _ => match self.image(&task, &folder, progress).await {
                Err(Setback::Sandbox(SandboxError::Refused(problem))) => return Ok(SealResult::refused(problem)),
                image => Some(image?),
            },
        };
        if let Some(version) = self.store.same_version(&task.manifest.id, listing, image_id.as_deref()).await? {
            return Ok(SealResult::Unchanged(version));
        }
        let (Proof { required, tools, findings }, isolation) = match &image_id {
            Some(image_id) => {
                (self.prove(Venue { task: &task, image_id, attempt }, progress).await?, Isolation::Shared)
            }
            None => (prove_key(&task), Isolation::NoCode),
        };
        if !findings.problems.is_empty() {
            return Ok(SealResult::Refused { problems: findings.problems, notes: findings.notes });
        }
        let tests = self.store.put_json(&required).await?;
        Ok(SealResult::Sealed(Box::new(NewVersion {
            task: task.manifest.id.clone(),
            sealed_by: seal.author.clone(),
            folder: listing,
            isolation,
            image_id,
            tests,
            required: required.len() as i32,
            verifier_hash: self.store.installation.keyed(task.verifier_digest(tests)),
            prompt_hash: Digest::of(&task.prompt),
            start_state_hash: task.workspace.digest(),
            tools,
            notes: findings.notes.iter().map(|note| text::clip(note, 8000)).collect(),
            manifest: task.manifest,
        })))
    }

    async fn image(&self, task: &Task, folder: &Tree, progress: Progress<'_>) -> Result<String, Setback> {
        let sandbox = &task.manifest.sandbox;
        let base_image = match task.manifest.base().map_err(Setback::Other)? {
            Some((id, version)) => self.library.version(id, version).await?.sealed.image_id,
            None => None,
        };
        let base = match (&sandbox.dockerfile, &sandbox.image, base_image) {
            (Some(path), ..) => dockerfile(folder, path).map_err(SandboxError::Refused)?,
            (_, Some(name), _) => BaseImage::Named(name.clone()),
            (.., Some(id)) => BaseImage::Prepared(id),
            _ if task.manifest.verifier == Verifier::Cargo => BaseImage::Named("rust".to_owned()),
            _ => BaseImage::Named("python".to_owned()),
        };
        let recipe = Recipe {
            base,
            setup: sandbox.setup.clone(),
            env: sandbox.env.clone(),
            workdir: sandbox.workdir().to_owned(),
            workspace: match task.manifest.verifier {
                Verifier::Cargo => cargo::workspace_for_setup(&task.workspace),
                _ => task.workspace.clone(),
            },
        };
        Ok(self.sandbox.prepare(&recipe, progress).await?)
    }

    async fn prove(&self, venue: Venue<'_>, progress: Progress<'_>) -> Result<Proof, Setback> {
        let task = venue.task;
        let mut proof = Proof::default();
        let Some(reference) = self.prove_reference(venue, &mut proof, progress).await? else { return Ok(proof) };
        if task.reference.is_some() {
            progress("running the untouched workspace");
            let untouched = self.execute(venue, task.workspace.clone()).await?.results;
            let judgement = judge(&proof.required, &untouched, &task.trusted);
            let broken = proof::broken_by_reference(task, &reference.results, &untouched);
            if !broken.is_empty() {
                proof.refuse(format!(
                    "the reference fails tests that the untouched workspace passes: {}",
                    some_of(broken)
                ));
            }
            match judgement.reason.map(|reason| proof::how_it_failed(reason, &judgement)) {
                Some(how) if task.manifest.noop_passes => {
                    proof.refuse(format!("`noop_passes` is set, but the untouched workspace fails: {how}"));
                }
                Some(how) => proof.findings.notes.push(format!("the untouched workspace fails: {how}")),
                None if task.manifest.noop_passes => {}
                None => {
                    let notes = std::mem::take(&mut proof.findings.notes).into_iter().map(|note| format!("; {note}"));
                    proof.refuse(format!(
                        "the untouched workspace passes every required test, so the grader cannot fail: add a test that \
                         it fails, or set `noop_passes`{}",
                        notes.collect::<String>()
                    ));
                }
            }
        }
        for (name, edit) in &task.wrong {
            progress(&format!("running wrong/{name}"));
            let Resolved { tree, ignored, .. } = resolve(task, edit.clone(), self.config.submission_limit);
            let failure = match tree {
                Ok(tree) => {
                    let judgement = judge(&proof.required, &self.execute(venue, tree).await?.results, &task.trusted);
                    judgement.reason.map(|reason| proof::how_it_failed(reason, &judgement))
                }
                Err(rejection) if rejection.reason == Reason::InvalidSubmission => {
                    proof
                        .refuse(format!("wrong/{name} cannot be applied, so it proves nothing: {}", rejection.message));
                    continue;
                }
                Err(rejection) => Some(rejection.reason.to_string()),
            };
            match failure {
                Some(how) => proof.findings.notes.push(format!("wrong/{name} fails: {how}")),
                None => proof.refuse(format!("wrong/{name} passes: add a test that it fails{}", dropped(&ignored))),
            }
        }
        Ok(proof)
    }

    /// Gives the reference's first run, unless the reference already refuses the task.
    async fn prove_reference(
        &self,
        venue: Venue<'_>,
        proof: &mut Proof,
        progress: Progress<'_>,
    ) -> Result<Option<Run>, Setback> {
        let task = venue.task;
        let edit = task.reference.clone().unwrap_or(Edit::Files(Default::default()));
        let Resolved { tree, ignored, .. } = resolve(task, edit, self.config.submission_limit);
        let tree = match tree {
            Ok(tree) => tree,
            Err(why) => {
                proof.refuse(format!("the reference fails ({}): {}{}", why.reason, why.message, dropped(&ignored)));
                return Ok(None);
            }
        };
        progress("running the reference");
        let first = self.execute(venue, tree.clone()).await?;
        proof.required = proof::required(task, &first.results, &mut proof.findings);
        proof.tools = first.results.tools.clone();
        if let Some(problem) = proof.findings.problems.first_mut() {
            problem.push_str(&dropped(&ignored));
            proof.findings.notes.extend(log_tail(&first.log));
            return Ok(None);
        }
        if !ignored.is_empty() {
            proof.findings.notes.push(format!("the reference passes{}", dropped(&ignored)));
        }
        progress("running the reference again");
        let second = self.execute(venue, tree).await?;
        let differences = proof::differences(task, &first.results, &second.results);
        if !differences.is_empty() {
            let list = some_of(differences);
            proof
                .refuse(format!("two runs of the reference differ; make these tests steady or `exclude` them: {list}"));
        } else if let Some(reason) = judge(&proof.required, &second.results, &task.trusted).reason {
            proof.refuse(format!("the reference's second run fails ({reason}){}", proof::explanation(&second.results)));
        }
        let (slowest, limit) = (first.elapsed.max(second.elapsed), task.manifest.sandbox.limits().timeout_seconds);
        if slowest > Duration::from_secs_f64(limit / 2.0) {
            let took = slowest.as_secs_f64();
            proof.refuse(format!(
                "the reference took {took:.1} s, over half the time limit of {limit} s: raise `sandbox.timeout_seconds`"
            ));
        }
        Ok(proof.findings.problems.is_empty().then_some(first))
    }
}

/// An answer key can fail if its planted answers do. Each answer is a folder that holds `answer.json`.
fn prove_key(task: &Task) -> Proof {
    let mut proof = Proof::default();
    let key = match answer_key(task) {
        Ok(key) => key,
        Err(problem) => {
            proof.refuse(problem);
            return proof;
        }
    };
    proof.required = key.grade(&key.right_answer()).tests.into_keys().map(|item| (item, Status::Passed)).collect();
    let planted = task.wrong.iter().map(|(name, edit)| (format!("wrong/{name}"), edit, false));
    for (name, edit, is_right) in task.reference.iter().map(|edit| ("reference".to_owned(), edit, true)).chain(planted)
    {
        let file = match edit {
            Edit::Files(files) => files.get("answer.json").cloned().flatten(),
            _ => None,
        };
        let text = file.ok_or("it is missing".to_owned()).and_then(|file| text::decode(file.content()));
        match text.and_then(|text| serde_json::from_str(&text).map_err(|error| error.to_string())) {
            Err(cause) => proof.refuse(format!("{name}/answer.json cannot be read: {cause}")),
            Ok(answer) => {
                let judgement = judge(&proof.required, &key.grade(&answer), &task.trusted);
                match (judgement.reason.map(|_| proof::how_it_failed(Reason::WrongAnswer, &judgement)), is_right) {
                    (None, true) => {}
                    (None, false) => proof.refuse(format!("{name} passes: tighten the key's `match` or `tolerance`")),
                    (Some(how), true) => proof.refuse(format!("the reference fails: {how}")),
                    (Some(how), false) => proof.findings.notes.push(format!("{name} fails: {how}")),
                }
            }
        }
    }
    proof
}

/// A Dockerfile's context is its own folder, without the task's hidden material and answers.
fn dockerfile(folder: &Tree, path: &str) -> Result<BaseImage, String> {
    let path = TreePath::new(path).map_err(|cause| format!("`sandbox.dockerfile`: {cause}"))?;
    let mut public = folder.clone();
    public.retain(|path| {
        let top = path.folders().next().unwrap_or(path.as_str());
        !matches!(top, "hidden" | "reference" | "reference.patch" | "wrong" | "task.toml")
    });
    let file = public.get(path.as_str());
    let file =
        file.ok_or_else(|| format!("`sandbox.dockerfile` names {path}, which is not among the task's public files"))?;
    let text = text::decode(file.content()).map_err(|cause| format!("{path}: {cause}"))?;
    Ok(BaseImage::Dockerfile { text, context: path.folders().last().map_or(public.clone(), |own| public.subtree(own)) })
}

fn dropped(ignored: &[TreePath]) -> String {
    match some_of(ignored) {
        paths if paths.is_empty() => paths,
        paths => format!(
            "; its edits to {paths} were dropped, as they would be from any submission, since `writable` does not allow them"
        ),
    }
}

fn log_tail(log: &[u8]) -> Option<String> {
    let tail = String::from_utf8_lossy(&log[log.len().saturating_sub(3000)..]);
    (!tail.trim().is_empty()).then(|| format!("the reference's log ends:\n{}", tail.trim()))
}
