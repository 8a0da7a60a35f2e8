//! The task folder that stands for a Harbor task.

use toml::{Table, Value, toml};

use super::Source;
use crate::{
    domain::{
        Changes, InvalidInput, Tree, TreePath, invalid,
        run::Limits,
        submission::patch,
        task::{Manifest, scope::Scope},
        text::{shell_word, some_of},
    },
    formats::folder,
};

/// The folder of the workdir in which Harbor's own files arrive. It is gone before any script of the task runs.
pub const STAGING: &str = ".harbor";

/// What running a task's image showed.
pub struct Observed {
    pub workdir: String,
    /// The workdir as the image has it.
    pub start: Tree,
    /// The workdir after solve.sh.
    pub solved: Tree,
    pub skills: Tree,
}

impl Source {
    /// A setup line that leads Harbor's fixed paths to /tmp, which can be written in a trial and starts empty.
    pub fn links(paths: &str) -> String {
        format!(
            "mkdir -p /logs && for path in {paths} /logs/verifier /logs/agent /logs/artifacts; do \
             [ ! -e $path ] || rmdir $path || {{ echo \"keep $path out of the image\"; exit 1; }}; \
             ln -s /tmp/harbor$path $path; done"
        )
    }

    /// Refuses the limits and the workdir that sealing would, before anything is run with them.
    pub fn check(&self, workdir: &str) -> Result<(), InvalidInput> {
        let problems = Manifest::parse(self.manifest(workdir).to_string().as_bytes())?.problems();
        if problems.iter().any(|problem| problem.contains("sandbox.workdir")) {
            return Err(invalid!(
                "its workdir is {workdir}, and a submission is the files of one folder outside the system's: name a \
                 folder such as /app with WORKDIR or `environment.workdir`"
            ));
        }
        if problems.is_empty() { Ok(()) } else { Err(problems.join("; ").into()) }
    }

    pub fn task(&self, Observed { workdir, start, solved, skills }: Observed) -> Result<Tree, InvalidInput> {
        let [mut start, mut solved] = [start, solved].map(folder::without_tool_output);
        self.keeps_its_answer(&workdir, &start)?;
        let changes = start.changes_to(&solved);
        if changes.is_empty() {
            return Err(invalid!(
                "solution/solve.sh changes no file in {workdir}, and a submission is only the files there: have the \
                 task's work end up in that folder"
            ));
        }
        let mut prompt =
            format!("{}\n---\n\nThe workspace is `{workdir}`. Only the files in it are graded.\n", self.instruction);
        if !skills.is_empty() {
            prompt += &format!("Your skills are in `{STAGING}/skills`.\n");
            for tree in [&mut start, &mut solved] {
                tree.overlay(&skills.under(&format!("{STAGING}/skills"))?);
            }
        }
        let mut manifest = self.manifest(&workdir);
        open_to_edits(&mut manifest, &start, &changes)?;
        // These may hold expected values, so they stay out of `sandbox.env`, which is kept in the image.
        let export = |(name, value)| format!("export {}\n", shell_word(&format!("{name}={value}")));
        let mut task = Tree::of(&[
            ("task.toml", &toml::to_string_pretty(&manifest).map_err(|error| error.to_string())?),
            ("prompt.md", &prompt),
            (&format!("hidden/{STAGING}/run.sh"), include_str!("run.sh")),
            (&format!("hidden/{STAGING}/variables"), &self.tests_env.iter().map(export).collect::<String>()),
        ]);
        task.overlay(&self.tests.under(&format!("hidden/{STAGING}/tests"))?);
        task.overlay(&start.under("workspace")?);
        task.overlay(&reference(&start, &solved, changes)?);
        if self.image.is_none() {
            task.overlay(&self.environment.under("environment")?);
        }
        Ok(task)
    }

    fn manifest(&self, workdir: &str) -> Table {
        let Limits { timeout_seconds, memory_mb, cpus, pids, disk_mb } = self.limits;
        let (id, labels, env) = (self.id.as_str(), self.labels.clone(), self.env.clone());
        let setup = [&[Self::links("/tests")], &self.setup[..]].concat();
        let mut sandbox = toml! {
            workdir = workdir
            setup = setup
            env = env
            timeout_seconds = timeout_seconds
            memory_mb = memory_mb
            cpus = cpus
            pids = pids
            disk_mb = disk_mb
        };
        match &self.image {
            Some(image) => sandbox.insert("image".into(), image.as_str().into()),
            None => sandbox.insert("dockerfile".into(), "environment/Dockerfile".into()),
        };
        let run = vec!["/bin/sh".to_owned(), format!("{STAGING}/run.sh")];
        toml! {
            id = id
            verifier = "command"
            protected = [STAGING]
            labels = labels
            sandbox = sandbox
            [command]
            run = run
            result = "reward"
            file = "/tmp/harbor/result/reward.*"
        }
    }
}

/// Where the right answer changes a file that is protected by default, such as setup.cfg, so may a submission.
fn open_to_edits(manifest: &mut Table, start: &Tree, changes: &Changes) -> Result<(), InvalidInput> {
    let scope = Scope::new(&Manifest::parse(manifest.to_string().as_bytes())?, start)?;
    let closed: Vec<_> = changes.keys().filter(|path| !scope.is_wholly_open(path)).collect();
    if !closed.is_empty() {
        let paths = std::iter::once("**").chain(closed.into_iter().map(TreePath::as_str));
        manifest.insert("writable".into(), Value::Array(paths.map(Value::from).collect()));
    }
    Ok(())
}

/// Only a patch can delete, and only whole files can hold any bytes.
fn reference(start: &Tree, solved: &Tree, changes: Changes) -> Result<Tree, InvalidInput> {
    let deleted = some_of(changes.iter().filter(|(_, file)| file.is_none()).map(|(path, _)| path));
    if deleted.is_empty() {
        return changes.into_iter().filter_map(|(path, file)| Some((path, file?))).collect::<Tree>().under("reference");
    }
    let diff = patch::diff(start, solved);
    if !patch::apply(start, diff.as_bytes(), &|_| true).is_ok_and(|applied| applied.changes == changes) {
        return Err(invalid!(
            "solution/solve.sh both deletes files ({deleted}) and changes some that a text patch cannot hold: have it do \
             only one of the two"
        ));
    }
    Ok(Tree::of(&[("reference.patch", &diff)]))
}
