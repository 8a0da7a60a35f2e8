//! Sample data for the pages, made through the API. Its strict verdicts are really graded.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use chrono::{TimeDelta, Utc};
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{client, right_and_wrong};
use crate::{
    app::wire::{NewDeliverable, NewExclusion, NewPrincipal, NewReview, NewToken, NewTrial},
    cli::{client::Client, task::examples, terminal::note},
    domain::{
        File, Role, TreePath,
        task::{MANIFEST, Verifier},
        verdict::{Claim, SealState},
    },
    formats::archive,
};

const AGENTS: [&str; 3] = ["sample-fixer", "sample-analyst", "sample-upgrader"];
const KINDS: [&str; 3] = ["bug fix", "analysis", "upgrade"];
const DELIVERABLES: usize = 180;
const HOURS_APART: i64 = 7;
/// Each of these costs a container.
const MAX_CODE_TRIALS: usize = 3;

pub(crate) async fn fill(url: &str, tokens: &Path) -> Result<()> {
    note("Adding sample data.");
    let (admin, reviewer) = (client(url, tokens, "admin")?, client(url, tokens, "reviewer")?);
    let mut agents = Vec::new();
    for name in AGENTS {
        admin.create_principal(&NewPrincipal { name: name.to_owned(), roles: vec![Role::Agent] }).await?;
        let made = admin.create_token(&NewToken { principal: name.to_owned(), label: None }).await?;
        agents.push(Client::new(url, made.token.as_deref())?);
    }
    let author = client(url, tokens, "author")?;
    let (code, answers) = tokio::try_join!(covering(&author, Verifier::Pytest), covering(&author, Verifier::Answer))?;

    let (mut dice, now) = (StdRng::seed_from_u64(1), Utc::now());
    let key = |index: usize| format!("SAMPLE-{}", 101 + index);
    let deliverables = (0..DELIVERABLES).map(|index| NewDeliverable {
        key: key(index),
        agent: Some(AGENTS[index % 3].to_owned()),
        kind: Some(KINDS[index % 3].to_owned()),
        closed_at: Some((now - TimeDelta::hours(HOURS_APART * (DELIVERABLES - index) as i64)).to_rfc3339()),
        claim: dice.random_bool(0.4).then_some(Claim::Pass),
        labels: Some([("data".to_owned(), "sample".to_owned())].into()),
        ..NewDeliverable::default()
    });
    for deliverable in deliverables {
        reviewer.register(&deliverable).await?;
    }

    for index in 0..DELIVERABLES {
        // More is checked as the weeks go by, so that there is a trend to draw.
        let care = 0.1 + 0.8 * index as f64 / DELIVERABLES as f64;
        let (agent, passes) = (index % 3, dice.random_bool(0.75));
        let trial = match agent {
            0 if index >= DELIVERABLES - 3 * MAX_CODE_TRIALS => Some(&code[index % 2]),
            1 if dice.random_bool(care) => Some(&answers[usize::from(passes)]),
            _ => None,
        };
        if let Some(trial) = trial {
            agents[agent].grade(&NewTrial { deliverable: Some(key(index)), ..trial.clone() }).await?;
        } else if index % 45 == 38 {
            reviewer.exclude(&key(index), &NewExclusion { reason: "Sample data: a duplicate.".to_owned() }).await?;
        } else if dice.random_bool(care / 2.0) {
            let outcome = if passes { Claim::Pass } else { Claim::Fail };
            let comment = Some("Sample data: nobody read this work.".to_owned());
            reviewer.review(&NewReview { deliverable: key(index), outcome, comment, judge: None, model: None }).await?;
        }
    }
    Ok(())
}

/// Seals a version of an example that vouches for the samples, and gives a wrong and a right answer to it.
async fn covering(author: &Client, verifier: Verifier) -> Result<[NewTrial; 2]> {
    let mut folder = examples::task(verifier);
    let keys = folder.get(MANIFEST).context("an example must have a manifest")?.content();
    let keys = [b"covers = [\"SAMPLE-*\"]\n".as_slice(), keys].concat();
    folder.insert(TreePath::new(MANIFEST)?, File::regular(keys));
    let seal = author.seal(archive::write(&folder).into(), |_| ()).await?;
    ensure!(seal.state == SealState::Sealed, "the sample task was refused: {}", seal.problems.join("; "));
    let [(_, _, right), (_, _, wrong)] = right_and_wrong(&folder)?;
    Ok([wrong, right])
}
