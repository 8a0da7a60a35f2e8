//! Making a pool from start to finish, or from where an earlier run stopped.

use std::{
    collections::{BTreeMap, HashSet},
    fs,
    path::Path,
};

use anyhow::Context;
use futures_util::{StreamExt, stream::FuturesUnordered};

use super::{
    Options, PoolError, PoolRecord,
    candidates::{self, Candidate},
    folders::Folders,
    lab::Lab,
    project::Project,
    record::{Entry, Journal, SURVEY},
    selection::walk,
    survey::Survey,
    vetting::{Outcome, Outcomes, Vetting},
};
use crate::{
    domain::{
        Tree,
        task::{SandboxSection, Task},
    },
    formats::folder,
    images::{BaseImage, ImageBuilder, Recipe},
    sandbox::Sandbox,
};

pub enum Step<'a> {
    Preparing(&'a str),
    Trying { kept: usize, tried: usize },
}

pub struct Order<'a> {
    pub files: Tree,
    /// Names the project if its own files do not.
    pub folder_name: &'a str,
    pub options: &'a Options,
    pub out: &'a Path,
    pub count: usize,
    pub jobs: usize,
    pub progress: &'a (dyn Fn(Step) + Send + Sync),
}

/// The pool has fewer tasks than were ordered only if the project gives no more.
pub(crate) async fn make(
    sandbox: &dyn Sandbox,
    builder: &ImageBuilder,
    order: Order<'_>,
) -> Result<PoolRecord, PoolError> {
    let Order { options, out, .. } = order;
    let project = Project::read(order.files.clone(), order.folder_name, options)?;
    let folders = Folders::new(&project, options);
    let base = Task::from_folder(&folders.base()).map_err(|problems| problems.join("\n"))?;
    let journal = Journal::open(out, folders.digest)?;
    if let Some(made) = PoolRecord::read(out).ok().map(|pool| pool.tasks.len()).filter(|&made| made > order.count) {
        return Err(
            format!("{} already holds {made} tasks; raise --count, or choose another --out", out.display()).into()
        );
    }
    let say = |text: &str| (order.progress)(Step::Preparing(text));
    let recipe = Recipe {
        base: BaseImage::Named(folders.image().to_owned()),
        setup: project.setup.clone(),
        env: BTreeMap::new(),
        workdir: SandboxSection::default().workdir().to_owned(),
        workspace: base.workspace,
    };
    let image_id = builder.prepare(&recipe, &say).await?;
    let lab = Lab { sandbox, image_id, project: &project, folders: &folders, options };
    let survey = match journal.load(SURVEY) {
        Some(survey) => survey,
        None => Survey::take(&lab, order.jobs, &say).await?,
    };
    journal.save(SURVEY, &survey)?;
    let candidates = candidates::list(&lab, &survey)?;
    let outcomes = try_enough(&Vetting::new(&lab, &survey), &candidates, &journal, &order).await?;
    let walked = walk(&candidates, &outcomes, options.stratify, order.count);
    let mut record = PoolRecord {
        project: project.name.clone(),
        base: base.manifest.id,
        options: options.clone(),
        candidates: candidates.len(),
        tried: walked.len(),
        dropped: BTreeMap::new(),
        modules: BTreeMap::new(),
        notes: survey.notes,
        tasks: Vec::new(),
    };
    write_once(out, "base", &folders.base())?;
    for candidate in &walked {
        add(&mut record, &folders, candidate, &outcomes[&candidate.fingerprint], out)?;
    }
    record.write(out)?;
    journal.settle(&Vec::from_iter(walked.iter().map(|tried| (tried.fingerprint, &outcomes[&tried.fingerprint]))))?;
    Ok(record)
}

async fn try_enough(
    vetting: &Vetting<'_>,
    candidates: &[Candidate],
    journal: &Journal,
    order: &Order<'_>,
) -> Result<Outcomes, PoolError> {
    let (mut outcomes, mut started, mut running) = (journal.outcomes(), HashSet::new(), FuturesUnordered::new());
    loop {
        let needed = walk(candidates, &outcomes, order.options.stratify, order.count);
        let known: Vec<_> = needed.iter().filter_map(|candidate| outcomes.get(&candidate.fingerprint)).collect();
        let kept = known.iter().filter(|outcome| matches!(outcome, Outcome::Kept(_))).count();
        (order.progress)(Step::Trying { kept, tried: known.len() });
        if known.len() == needed.len() {
            return Ok(outcomes);
        }
        // Looking a little further keeps every job busy while the last few are found.
        for candidate in walk(candidates, &outcomes, order.options.stratify, order.count + order.jobs - 1) {
            let fingerprint = candidate.fingerprint;
            if running.len() < order.jobs && !outcomes.contains_key(&fingerprint) && started.insert(fingerprint) {
                running.push(async move { (fingerprint, vetting.outcome(candidate).await) });
            }
        }
        let (fingerprint, outcome) = running.next().await.expect("a candidate that is needed is being tried");
        let outcome = outcome?;
        journal.add(fingerprint, &outcome)?;
        outcomes.insert(fingerprint, outcome);
    }
}

fn add(
    record: &mut PoolRecord,
    folders: &Folders,
    candidate: &Candidate,
    outcome: &Outcome,
    out: &Path,
) -> anyhow::Result<()> {
    let kept = match outcome {
        Outcome::Kept(kept) => kept,
        Outcome::Dropped(flaw) => {
            *record.dropped.entry(*flaw).or_default() += 1;
            return Ok(());
        }
    };
    let (folder, module) = (folders.name_of(candidate), candidate.path.to_string());
    write_once(out, &folder, &folders.task(&record.base, candidate, kept))?;
    *record.modules.entry(module.clone()).or_default() += 1;
    record.tasks.push(Entry {
        id: folders.id_of(candidate),
        folder,
        module,
        line: candidate.mutant.line,
        function: candidate.mutant.function.clone(),
        operator: candidate.mutant.operator.to_owned(),
        fingerprint: candidate.fingerprint,
        required: kept.required,
        failing: kept.failing,
        failing_files: kept.failing_files.clone(),
    });
    Ok(())
}

/// A folder appears whole or not at all, and one that is there keeps its author's edits.
fn write_once(out: &Path, name: &str, files: &Tree) -> anyhow::Result<()> {
    let (place, draft) = (out.join(name), out.join(format!(".{name}")));
    if !place.exists() {
        folder::write(files, &draft)?;
        fs::rename(&draft, &place).with_context(|| format!("cannot write {}", place.display()))?;
    }
    Ok(())
}
