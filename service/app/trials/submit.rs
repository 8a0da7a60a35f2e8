//! Accepting a submission.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::records;
use crate::{
    app::{
        App, Caller, Error, Fault, Result, Share,
        error::{check_name, check_text},
        experiments::seats::fold_into_record,
        json_limits,
        wire::{NewTrial, TrialView, Wait},
    },
    domain::{
        Digest, Globs, TrialId,
        submission::{FileEdits, Form, decode_base64},
        task::{Manifest, Verifier},
        text::holds_nul,
        verdict::Class,
    },
    store::{Admission, Allowance, Trial},
};

/// An idempotency key that came from outside a trial's body.
#[derive(Clone, Copy)]
pub(in crate::app) enum Key<'a> {
    Header(&'a str),
    /// The batch's key, and the trial's place in it.
    InBatch(&'a str, usize),
}

impl App {
    pub async fn submit(&self, caller: &Caller, request: NewTrial, key: Option<&str>, wait: Wait) -> Result<TrialView> {
        wait.deadline()?;
        let id = self.accept(caller, request, key.map(Key::Header)).await?;
        Share::current().body_is_stored();
        self.trial(caller, id, wait).await
    }

    pub(in crate::app) async fn accept(
        &self,
        caller: &Caller,
        mut request: NewTrial,
        key: Option<Key<'_>>,
    ) -> Result<TrialId> {
        caller.require_task(&request.task)?;
        let key = stored_key(request.idempotency_key.take(), key)?;
        self.check_file_count(request.files.as_ref())?;
        let installation = self.store.installation.clone();
        let hashing = move || {
            let (form, submission) = take_submission(&mut request)?;
            let digest = Digest::of(&submission);
            let rest = || serde_json::to_vec(&request).unwrap_or_default();
            let key = key.map(|key| (key, Digest::of_parts([form.as_str().as_bytes(), &digest.0, &rest()])));
            let submission_hash = installation.submission_hash(form, &submission);
            Ok::<_, Error>((request, form, submission, submission_hash, key))
        };
        let (mut request, form, submission, submission_hash, key) = Share::blocking(hashing).await??;
        self.check_fits_queue(&submission)?;
        // A retry gets its first answer even if the task has changed since.
        if let Some(key) = &key
            && let Some(admission) = self.store.earlier_admission(caller.name(), key).await?
        {
            return admitted(admission, &request.task);
        }
        fold_into_record(&mut request)?;
        let joining = self.joining(caller, &request).await?;
        let (labels, record) = (request.labels.unwrap_or_default(), request.record.unwrap_or_default());
        check_labels(&labels)?;
        let own_causes = joining.as_ref().map(|joining| joining.causes.as_slice()).unwrap_or_default();
        let record = records::checked(record, "record.", own_causes)?;
        let version = match &joining {
            Some(joining) => joining.version.clone(),
            None => self.version_for(caller, &request.task, request.version).await?,
        };
        if version.revocation.is_some() {
            let detail = format!("{}@{} is revoked; its author must seal a new version", request.task, version.version);
            return Err(Fault::Conflict.because(detail).at("task"));
        }
        let manifest = &version.sealed.manifest;
        check_form(manifest, form)?;
        request.deliverable.as_deref().map(|key| check_covered(manifest, key)).transpose()?;
        let class = if caller.is_agent() { Class::Strict } else { Class::SelfReported };
        let trial = Trial::new(caller.name(), &version, class, form, submission_hash.to_string());
        let trial = Trial { claim: request.claim, deliverable: request.deliverable, labels, record, ..trial };
        let allowance = Allowance {
            // In an assigned cell the plan's attempts take the place of the task's, or one agent could not run two arms.
            attempts: manifest
                .attempts()
                .filter(|_| caller.is_agent() && joining.as_ref().is_none_or(|it| !it.assigned)),
            seat: joining.map(|joining| joining.seat),
            queued_trials: self.settings.max_queued_trials.into(),
            queued_bytes: self.settings.queued_bytes(),
        };
        let admission = self.bulk_store().accept_trial(trial, &version, &submission, key.as_ref(), allowance).await?;
        admitted(admission, &request.task)
    }

    /// No wait would make room for a submission that does not.
    pub(in crate::app) fn check_fits_queue(&self, submission: &[u8]) -> Result<()> {
        if submission.len() as i64 > self.settings.queued_bytes() {
            let most = self.settings.max_queued_mb;
            return Err(
                Fault::TooLarge.because(format!("the submission is over the queue's whole limit of {most} MiB"))
            );
        }
        Ok(())
    }

    /// A worker holds every entry before it can count the files, so far too many are refused here and not graded.
    pub(in crate::app) fn check_file_count(&self, files: Option<&FileEdits>) -> Result<()> {
        // Deletions are entries too.
        let most = (2 * self.settings.max_submission_files as usize).max(1000);
        if files.is_some_and(|files| files.len() > most) {
            return Err(Fault::TooLarge.because(format!("`files` has over {most} entries")).at("files"));
        }
        Ok(())
    }
}

fn stored_key(own: Option<String>, outer: Option<Key>) -> Result<Option<String>> {
    match (own, outer) {
        (Some(own), Some(Key::Header(key))) if own != key => {
            Err(Error::invalid("idempotency_key", "this differs from the `Idempotency-Key` header; give only one"))
        }
        (Some(own), _) => check_name("idempotency_key", &own).map(|()| Some(own)),
        (None, Some(Key::Header(key))) => check_name("Idempotency-Key", key).map(|()| Some(key.to_owned())),
        // No key that a caller gives has a newline, so these clash with none.
        (None, Some(Key::InBatch(key, place))) => Ok(Some(format!("{key}\n{place}"))),
        (None, None) => Ok(None),
    }
}

pub(in crate::app) fn admitted(admission: Admission, task: &str) -> Result<TrialId> {
    Err(match admission {
        Admission::Accepted(id) => {
            tracing::info!(trial = %id, "accepted");
            return Ok(id);
        }
        Admission::KeyReused => {
            Fault::Conflict.because("this key was used with another body; use a new one").at("Idempotency-Key")
        }
        Admission::NoAttemptsLeft => {
            Fault::Conflict.because(format!("every attempt that {task} allows (`max_attempts`) is spent")).at("task")
        }
        Admission::CellFull => {
            let detail = format!("every attempt that the experiment allows on {task} in this arm and phase is spent");
            Fault::Conflict.because(detail).at("experiment")
        }
        Admission::CapPassed => Fault::Conflict
            .because("the experiment's cost cap (`total_budget`) is passed; an amendment must raise it first")
            .at("experiment"),
        Admission::QueueFull => {
            Fault::TooMany.because("too much of your work is queued; wait for verdicts, then send this again")
        }
    })
}

/// Takes the one submission out of a request, as the bytes that are stored and hashed.
pub(in crate::app) fn take_submission(request: &mut NewTrial) -> Result<(Form, Vec<u8>)> {
    request.aborted.as_deref().map(|why| check_text("aborted", why)).transpose()?;
    let forms = [
        (Form::Files, request.files.take().and_then(|files| serde_json::to_vec(&files).ok())),
        (Form::Patch, request.patch.take().map(String::into_bytes)),
        // What is not base64 is no archive either, and fails as one.
        (Form::Archive, request.archive.take().map(|text| decode_base64(&text).unwrap_or_else(|| text.into_bytes()))),
        (Form::Completion, request.completion.take().map(String::into_bytes)),
        (Form::Answer, request.answer.take().map(|answer| answer.to_string().into_bytes())),
        (Form::Aborted, request.aborted.take().map(String::into_bytes)),
    ];
    let mut given = forms.into_iter().filter_map(|(form, bytes)| Some((form, bytes?)));
    match (given.next(), given.next()) {
        (Some(only), None) => Ok(only),
        (_, extra) => Err(Error::invalid(
            extra.map_or(Form::Files, |(form, _)| form).as_str(),
            "give exactly one of `files`, `patch`, `archive`, `completion`, `answer` and `aborted`",
        )),
    }
}

pub(in crate::app) fn check_form(manifest: &Manifest, form: Form) -> Result<()> {
    let cure = match (manifest.verifier, form) {
        _ if manifest.repository.is_some() => "stands for a repository: check a change with `proctor check`",
        (_, Form::Aborted) | (Verifier::Answer, Form::Answer) => return Ok(()),
        (Verifier::Answer, _) => "is graded against an answer key: send `answer`",
        (_, Form::Answer) => "is graded by running code: send `files`, `patch` or `archive`",
        (_, Form::Completion) if manifest.completion.is_none() => {
            "has no `[completion]`: send `files`, `patch` or `archive`"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(form.as_str(), format!("{} {cure}", manifest.id)))
}

fn check_covered(manifest: &Manifest, key: &str) -> Result<()> {
    check_name("deliverable", key)?;
    if Globs::keys(&manifest.covers).is_ok_and(|covers| covers.matches(key)) {
        return Ok(());
    }
    Err(Error::invalid(
        "deliverable",
        format!("{} cannot vouch for {key}: its author must list the key under `covers`", manifest.id),
    ))
}

pub(in crate::app) fn check_labels(labels: &BTreeMap<String, String>) -> Result<()> {
    labels.keys().try_for_each(|name| check_name("labels", name))?;
    if labels.len() > 100 || labels.values().any(|value| value.len() > 2000 || value.contains('\0')) {
        return Err(Error::invalid("labels", "give at most 100 labels, each of at most 2,000 bytes and with no NUL"));
    }
    Ok(())
}

pub(in crate::app) fn check_record(record: &Map<String, Value>) -> Result<()> {
    let record = Value::Object(record.clone());
    if holds_nul(&record) || record.to_string().len() > json_limits::RECORD.bytes {
        return Err(Error::invalid(
            "record",
            "a record is at most 256 KiB of JSON, with no NUL; store a trace elsewhere and name it",
        ));
    }
    Ok(())
}
