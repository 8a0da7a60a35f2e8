//! The mutants of a reference that an audit tries.

use std::collections::BTreeMap;

use rand::{SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::solution::{changes, is_source, utf8};
use crate::{
    domain::{
        File, Tree, TreePath,
        submission::patch,
        task::{
            Task,
            audit::{AuditFinding, AuditOptions, Weakness},
        },
        text::clip,
    },
    generate::mutants::{Mutant, mutants},
};

pub struct Candidate {
    path: TreePath,
    mutant: Mutant,
}

impl Candidate {
    /// The reference with this bug.
    pub fn tree(&self, reference: &Tree) -> Tree {
        let mut tree = reference.clone();
        if let Some((file, source)) = reference.get(self.path.as_str()).zip(utf8(reference, &self.path)) {
            tree.insert(self.path.clone(), File::new(file.kind, self.mutant.apply(source)));
        }
        tree
    }

    pub fn survived(&self, reference: &Tree) -> AuditFinding {
        let Mutant { line, operator, function, .. } = &self.mutant;
        let within = function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
        let message = format!(
            "the reference still passes with this change ({}){within}: add a test that it fails, unless it changes no \
             behaviour that the prompt asks for",
            operator.replace('_', " ")
        );
        let diff = Some(clip(&patch::diff(reference, &self.tree(reference)), 8000));
        AuditFinding { diff, ..AuditFinding::new(Weakness::SurvivingMutant, format!("{}:{line}", self.path), message) }
    }
}

/// How many mutants there are, and those to try, in source order.
///
/// They lie in the functions that the reference changes; if those have none, in the files that it changes.
pub fn candidates(task: &Task, reference: &Tree, options: AuditOptions) -> (usize, Vec<Candidate>) {
    let changed: BTreeMap<_, _> = changes(task, reference)
        .filter(|change| is_source(task, change.path))
        .map(|change| (change.path, change.touched().lines))
        .collect();
    let everywhere = options.everywhere || task.manifest.noop_passes;
    let mut found = Vec::new();
    for path in reference.paths().filter(|path| changed.contains_key(path) || (everywhere && is_source(task, path))) {
        let source = utf8(reference, path).unwrap_or_default();
        found.extend(mutants(path.as_str(), source).into_iter().map(|mutant| Candidate { path: path.clone(), mutant }));
    }
    let is_near = |one: &Candidate| {
        changed.get(&one.path).is_some_and(|lines| lines.iter().any(|lines| lines.contains(&one.mutant.line)))
    };
    if !everywhere && found.iter().any(is_near) {
        found.retain(is_near);
    }
    let possible = found.len();
    found.shuffle(&mut ChaCha8Rng::seed_from_u64(options.seed.into()));
    found.truncate(options.mutants as usize);
    found.sort_by(|a, b| (&a.path, a.mutant.span.start).cmp(&(&b.path, b.mutant.span.start)));
    (possible, found)
}
