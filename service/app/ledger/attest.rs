//! Signed verdicts, and the keys that sign them.

use serde_json::{Value, json};

use crate::{
    app::{
        App, Caller, Error, Fault, Result,
        redact::{self, Sight},
        wire::{KeyView, Page, Paging},
    },
    domain::{
        TrialId,
        ledger::chain::{Entry, Finding},
    },
    formats::dsse::Envelope,
    store::{RecordedKey, Verdict},
};

impl App {
    pub async fn keys(&self, paging: &Paging) -> Result<Page<KeyView>> {
        let (keys, own) = (self.store.keys(paging.position()?, paging.rows()?).await?, self.signer.key.public().id());
        let view = |RecordedKey { key_id, public_key, recorded_at, .. }| KeyView {
            current: key_id == own,
            key_id,
            public_key,
            recorded_at,
        };
        Ok(paging.page(keys, |key| key.seq.to_string())?.map(view))
    }

    pub async fn attestation(&self, caller: &Caller, id: TrialId) -> Result<Envelope> {
        let status = self.visible_trial(caller, id).await?;
        let withheld = || Fault::Forbidden.because("this task is held out, so its verdicts are not shown to agents");
        // This comes first, so that the answer does not tell whether grading has ended.
        if redact::sight(caller, &status.trial) < Sight::Verdict {
            return Err(withheld());
        }
        let Some(verdict) = &status.verdict else {
            return Err(Fault::Conflict.because("the trial has no verdict yet; wait for it first"));
        };
        let entry = self.signer.proven(verdict.seq).await?.map_err(unsigned)?;
        if !is_recorded_by(verdict, &entry) {
            return Err(unsigned(Finding::in_table(
                "verdicts",
                Some(entry.seq),
                "the row differs from its ledger entry",
            )));
        }
        self.log_held_out_verdicts(caller, std::slice::from_ref(&status)).await?;
        let attestation = redact::attestation(caller, status, self.store.installation.id, entry.link());
        Ok(self.signer.key.sign(&attestation.ok_or_else(withheld)?))
    }
}

fn is_recorded_by(verdict: &Verdict, entry: &Entry) -> bool {
    let Ok(Value::Object(mut body)) = serde_json::from_str(&entry.body) else { return false };
    body.extend([("seq".to_owned(), json!(entry.seq)), ("recorded_at".to_owned(), json!(entry.recorded_at))]);
    let recorded = serde_json::from_value::<Verdict>(body.into());
    recorded.is_ok_and(|recorded| json!(recorded) == json!(verdict) && recorded.recorded_at == verdict.recorded_at)
}

fn unsigned(finding: Finding) -> Error {
    tracing::error!(%finding, "a verdict is not signed");
    Fault::Conflict.because(format!("the verdict is not signed, since the database was altered ({finding})"))
}
