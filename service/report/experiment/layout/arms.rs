//! The tables of what each arm did.

use super::tables::{by_arm, rate_or, table, tally};
use crate::report::{
    document::{Cell, Section},
    experiment::{
        ExperimentReport,
        model::{Figure, NamedRate},
        wording::{figure, number, resource, side},
    },
    rate::percent,
};

pub(super) fn solved(report: &ExperimentReport) -> Section {
    let errors = report.arms.iter().any(|arm| arm.errors > 0);
    let retries = report.arms.iter().any(|arm| arm.solved_first_attempt.numerator != arm.solved.numerator);
    let columns = [
        ("Tasks", true),
        ("Solved", true),
        ("Errors", true),
        ("Solved, without errors", errors),
        ("At the first attempt", retries),
        ("How runs ended", true),
    ];
    let names: Vec<_> = columns.iter().filter(|(_, shown)| *shown).map(|(name, _)| *name).collect();
    by_arm(report, "Solved at budget", &names, |arm| {
        let cells = [
            Cell::Number(arm.tasks),
            rate_or(arm.solved, "no runs"),
            Cell::Number(arm.errors),
            rate_or(arm.solved_without_errors, "every run ended in an error"),
            Cell::Rate(arm.solved_first_attempt),
            tally(&arm.endings),
        ];
        [cells.into_iter().zip(columns).filter(|(_, (_, shown))| *shown).map(|(cell, _)| cell).collect()]
    })
}

pub(super) fn sections(report: &ExperimentReport) -> Vec<Section> {
    outcomes(report).into_iter().chain(conduct(report)).chain(failures(report)).collect()
}

fn amount(value: &Figure) -> Cell {
    Cell::Text(figure(value, number))
}

fn named_rate(of: &NamedRate) -> Vec<Cell> {
    vec![Cell::text(&of.name), Cell::Rate(of.rate)]
}

fn outcomes(report: &ExperimentReport) -> [Section; 7] {
    let strata = report.strata.iter().flat_map(|label| {
        label.rates.iter().map(|of| {
            let stratum = format!("{} = {}", label.label, of.value);
            vec![Cell::Text(stratum), Cell::Text(side(&of.arm, &of.phase)), Cell::Rate(of.solved)]
        })
    });
    [
        by_arm(report, "Cost", &["Of", "Trials that report it", "Total", "Per verified solution"], |arm| {
            arm.spending.iter().map(|of| {
                let reported = Cell::Text(format!("{}/{}", of.reported, arm.trials));
                vec![Cell::Text(resource(&of.name)), reported, amount(&of.total), amount(&of.per_solution)]
            })
        }),
        by_arm(report, "pass@k", &["k", "Estimate"], |arm| {
            arm.pass_at_k.iter().map(|of| vec![Cell::Number(of.k), Cell::Text(figure(&of.estimate, percent))])
        }),
        by_arm(report, "By distance", &["Distance", "Solved"], |arm| arm.by_distance.iter().map(named_rate)),
        by_arm(report, "By batch", &["Batch", "Solved"], |arm| arm.by_batch.iter().map(named_rate)),
        table("Strata", &["Stratum", "Arm", "Solved"], strata),
        by_arm(
            report,
            "Named scores",
            &["Score", "Trials", "Mean", "Gain per changed byte (higher is better)"],
            |arm| {
                arm.scores.iter().map(|of| {
                    let gain = of.gain_per_byte.as_ref().map_or(Cell::text("not measured"), amount);
                    vec![Cell::text(&of.name), Cell::Number(of.trials), Cell::Text(number(of.mean)), gain]
                })
            },
        ),
        by_arm(report, "Compression", &["Raw bytes over kept bytes"], |arm| {
            arm.compression.as_ref().map(|ratio| vec![amount(ratio)])
        }),
    ]
}

fn conduct(report: &ExperimentReport) -> [Section; 4] {
    [
        by_arm(report, "False transfer", &["Traps in which the rule was applied", "Left alone", "Unknown"], |arm| {
            let traps = arm.false_transfer.as_ref();
            traps.map(|of| {
                vec![rate_or(of.rate, "no trap is known"), Cell::Number(of.left_alone), Cell::Number(of.unknown)]
            })
        }),
        by_arm(report, "Tool use", &["Tool", "Uses of opportunities", "Solved with", "Solved without"], |arm| {
            arm.tools.iter().map(|of| {
                vec![
                    Cell::text(&of.tool),
                    rate_or(of.used, "no opportunity"),
                    rate_or(of.solved_with, "never used"),
                    rate_or(of.solved_without, "never left unused"),
                ]
            })
        }),
        by_arm(
            report,
            "Path efficiency",
            &["Trials", "Mean actions beyond the best path", "In solved trials"],
            |arm| {
                let path = arm.path.as_ref();
                path.map(|of| {
                    vec![Cell::Number(of.trials), Cell::Text(number(of.mean_excess)), amount(&of.mean_excess_solved)]
                })
            },
        ),
        by_arm(report, "Process", &["Observed", "Of the trials that say"], |arm| arm.process.iter().map(named_rate)),
    ]
}

fn failures(report: &ExperimentReport) -> [Section; 3] {
    let claims = ["Said pass, passed", "Said pass, failed", "Said fail, passed", "Said fail, failed", "Overclaimed"];
    [
        by_arm(report, "Claim against verdict", &claims, |arm| {
            arm.claims.as_ref().map(|of| {
                let counts = [of.said_pass_passed, of.said_pass_failed, of.said_fail_passed, of.said_fail_failed];
                counts.map(Cell::Number).into_iter().chain([rate_or(of.overclaimed, "no pass was claimed")]).collect()
            })
        }),
        by_arm(report, "Kind of failure", &["No edit", "Wrong edit", "Unknown"], |arm| {
            let of = &arm.failures;
            (of.no_edit + of.wrong_edit > 0).then(|| [of.no_edit, of.wrong_edit, of.unknown].map(Cell::Number).into())
        }),
        by_arm(report, "Causes of failure", &["Primary", "Secondary"], |arm| {
            let causes = [&arm.failures.primary_causes, &arm.failures.secondary_causes];
            causes.iter().any(|counts| !counts.is_empty()).then(|| causes.map(tally).into())
        }),
    ]
}
