//! What a trial submitted, for people to read.

use bytes::Bytes;

use crate::{
    app::{App, Caller, Error, Result},
    domain::{
        Role, TreeLimit, TreePath, TrialId,
        change::Submission,
        submission::{Form, changes_of, patch},
        task::{Task, resolve::resolve},
    },
    store::{Material, TrialFile},
    worker::read_edit,
};

const MAX_BYTES: usize = 256 << 10;
const MAX_LINES: usize = 5000;

#[derive(Debug, PartialEq)]
pub struct Submitted {
    pub text: String,
    /// The text is a diff from the start state to the graded tree. Otherwise it is what was sent.
    pub is_diff: bool,
    /// The text is only the beginning.
    pub cut: bool,
}

impl Submitted {
    fn new(text: &str, is_diff: bool) -> Self {
        let head = &text[..text.floor_char_boundary(MAX_BYTES)];
        let kept: String = head.split_inclusive('\n').take(MAX_LINES).collect();
        Self { cut: kept.len() < text.len(), text: kept, is_diff }
    }

    fn as_sent(form: Form, stored: &[u8]) -> Self {
        let json = matches!(form, Form::Answer | Form::Files).then(|| serde_json::from_slice(stored).ok());
        match json.flatten().map(|json: serde_json::Value| format!("{json:#}")) {
            Some(pretty) => Self::new(&pretty, false),
            None if form == Form::Archive => Self::new("", false),
            None => Self::new(&String::from_utf8_lossy(stored), false),
        }
    }

    fn against(task: &Task, form: Form, stored: Bytes, limit: TreeLimit) -> Self {
        match read_edit(form, stored.clone(), limit).and_then(|edit| resolve(task, edit, limit).tree) {
            Ok(tree) => Self::new(&patch::diff(&task.workspace, &tree), true),
            Err(_) => Self::as_sent(form, &stored),
        }
    }
}

impl App {
    /// `None` if the submission is no longer stored. Of a check, only the `wanted` files are shown.
    pub async fn submitted(
        &self,
        caller: &Caller,
        id: TrialId,
        wanted: impl Fn(&TreePath) -> bool,
    ) -> Result<Option<Submitted>> {
        caller.require(&[Role::Author, Role::Reviewer])?;
        let trial = self.visible_trial(caller, id).await?.trial;
        let Some(stored) = self.store.trial_file(id, TrialFile::Submission).await? else { return Ok(None) };
        // A submission that passed is as good as the reference.
        self.store.log_trial_reads(caller.name(), &[id], Material::Submission).await?;
        let (form, limit) = (trial.form, self.settings.submission_limit());
        if matches!(form, Form::Answer | Form::Aborted) {
            return Ok(Some(tokio::task::spawn_blocking(move || Submitted::as_sent(form, &stored)).await?));
        }
        let sealed = self.version_for(caller, &trial.task, Some(trial.version)).await?.sealed;
        if form == Form::Change {
            let mut submission = Submission::read(&stored).map_err(Error::internal)?;
            submission.files.retain(|path, _| TreePath::new(path).is_ok_and(|path| wanted(&path)));
            let base =
                self.store.tree(submission.base, |path| submission.files.contains_key(path.as_str()), |_| None).await?;
            let render = move || {
                let mut head = base.clone();
                head.apply(&changes_of(submission.files).unwrap_or_default());
                Submitted::new(&patch::diff(&base, &head), true)
            };
            return Ok(Some(tokio::task::spawn_blocking(render).await?));
        }
        let graded = |path: &TreePath| matches!(path.folders().next(), Some("workspace" | "hidden"));
        let folder = self.store.tree(sealed.folder, graded, |_| None).await?;
        let render = move || {
            let task = Task::assemble(sealed.manifest, &folder).map_err(Error::internal)?;
            Ok(Some(Submitted::against(&task, form, stored.into(), limit)))
        };
        tokio::task::spawn_blocking(render).await?
    }
}
