//! The mutants that are worth trying, in the order that the seed gives them.

use std::collections::HashSet;

use super::{PoolError, lab::Lab, naming::is_named_after, outline, project::Project, survey::Survey};
use crate::{
    domain::{Digest, Tree, TreePath, task::scope::Access},
    generate::mutants::{Mutant, mutants},
};

pub struct Candidate {
    pub path: TreePath,
    pub mutant: Mutant,
    /// The same for one bug in any pool.
    pub fingerprint: Digest,
}

impl Candidate {
    pub fn injected(&self, project: &Project, mut tree: Tree) -> Tree {
        tree.insert(self.path.clone(), project.rewritten(&self.path, self.mutant.apply(&project.sources[&self.path])));
        tree
    }
}

pub fn list(lab: &Lab, survey: &Survey) -> Result<Vec<Candidate>, PoolError> {
    let scope = lab.folders.rehearsal(&[], lab.time_limit())?.scope;
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    for (path, source) in lab.project.sources.iter().filter(|(path, _)| scope.access(path) == Access::Writable) {
        let bodies = outline::bodies(path.as_str(), source);
        for mutant in mutants(path.as_str(), source) {
            let covering = survey.covering(path.as_str(), Some(mutant.line));
            let is_named = |suite: &String| lab.options.cross_module && is_named_after(lab.project, suite, path);
            if covering.iter().all(is_named) {
                continue;
            }
            let fingerprint = Digest::of_parts([path.as_str(), &mutant.apply(source)]);
            let is_in_a_body = bodies.iter().any(|body| body.bytes.contains(&mutant.span.start));
            if is_in_a_body && seen.insert(fingerprint) {
                let is_measured = covering.iter().any(|suite| !survey.suites[suite].lines.is_empty());
                let luck = Digest::keyed(&lab.options.seed.to_le_bytes(), fingerprint).to_string();
                // The likeliest to be kept come first.
                let rank = (!is_measured, covering.iter().any(is_named), luck);
                found.push((rank, Candidate { path: path.clone(), mutant, fingerprint }));
            }
        }
    }
    found.sort_by(|one, other| one.0.cmp(&other.0));
    Ok(found.into_iter().map(|(_, candidate)| candidate).collect())
}
