//! Enrolling a repository: showing that its tests run, and freezing its settings and hidden tests as a version.

use tokio::task::block_in_place;

use super::{Enrolment, image::Build};
use crate::{
    domain::{
        InvalidInput,
        change::{Layout, survey::Survey},
        invalid,
        task::{Calibration, Task, alteration::AlteredTests, proof::Findings},
        text::{clip, some_of},
        verdict::Isolation,
    },
    execution::Proof,
    sandbox::Progress,
    worker::grader::{Grader, JobError},
};

impl Grader {
    /// Gives the image of the enrolled tree with the proof, unless it has none.
    pub(in crate::worker) async fn enrol(
        &self,
        task: &Task,
        attempt: &str,
        progress: Progress<'_>,
    ) -> Result<Result<(String, Proof), InvalidInput>, JobError> {
        let (enrolment, tree) = (Enrolment { grader: self, task, attempt }, &task.workspace);
        let image = match enrolment.image(tree, tree, Build::AtLeastDependencies, progress).await? {
            Ok(image) => image,
            Err(why) => return Ok(Err(invalid!("{why}\nGive the right lines with --setup, or another --image."))),
        };
        let split = block_in_place(|| Layout::of(task).split(tree));
        let (survey, altered) = enrolment.sealed_base(tree, &split, &image.image_id, progress).await?;
        let mut findings = Findings::default();
        findings
            .notes
            .extend((!image.installs).then(|| "the project does not install, so it runs from its tree".to_owned()));
        describe("tests", &survey.suites.visible, &altered.visible, &mut findings);
        if !task.hidden.is_empty() {
            describe("hidden tests", &survey.suites.hidden, &altered.hidden, &mut findings);
        }
        findings.notes.extend(survey.notes.iter().take(5).map(|note| clip(note, 4000)));
        let calibration = Calibration { altered: Some(AlteredTests::default()), ..Calibration::default() };
        let (required, tools) = (survey.suites.visible.steady(), survey.tools);
        Ok(Ok((
            image.image_id,
            Proof { isolation: Isolation::Shared, required, calibration, tools, findings, is_unproven: false },
        )))
    }
}

fn describe(what: &str, survey: &Survey, altered: &AlteredTests, findings: &mut Findings) {
    let (steady, unsteady) = (survey.steady().len(), some_of(survey.red_or_flaky()));
    if let Some(why) = survey.unfinished {
        findings.problems.push(format!(
            "the {what} do not finish ({why}): raise --timeout or --memory-mb, or leave some out with --test-arg"
        ));
    } else if steady == 0 {
        findings.problems.push(format!("none of the {what} passes, so they could check no change"));
    } else {
        let alterations = altered.rounds.iter().flatten().count();
        findings
            .notes
            .push(format!("{what} that pass steadily: {steady}; assertions with an altered form: {alterations}"));
    }
    findings
        .notes
        .extend((!unsteady.is_empty()).then(|| format!("these {what} are red or flaky, and blame nobody: {unsteady}")));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::verdict::Reason;

    #[test]
    fn a_suite_that_does_not_finish_is_refused_with_the_flags_that_help() {
        let (survey, mut findings) =
            (Survey { unfinished: Some(Reason::Timeout), ..Survey::default() }, Findings::default());
        describe("tests", &survey, &AlteredTests::default(), &mut findings);
        assert!(findings.problems[0].ends_with("--timeout or --memory-mb, or leave some out with --test-arg"));
    }
}
