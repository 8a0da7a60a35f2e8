//! The tables that set one arm or phase against another.

use super::tables::{Row, table};
use crate::report::{
    document::{Cell, Section},
    experiment::{
        ExperimentReport,
        model::{ArmComparison, ComputeRatio, Separation, Transfer},
        wording::{figure, number, p_value, pair, points, resource, side, signed, span},
    },
};

const COLUMNS: [&str; 6] = ["Comparison", "Wins, losses, ties", "Difference in points", "95% interval", "p", "Finding"];

pub(super) fn sections(report: &ExperimentReport) -> Vec<Section> {
    let compute = report.comparisons.iter().flat_map(|comparison| {
        comparison.compute.iter().map(|ComputeRatio { name, arm, control, ratio }| {
            row([pair(comparison), resource(name), number(*arm), number(*control), figure(ratio, number)])
        })
    });
    let batches = report.comparisons.iter().flat_map(|comparison| {
        comparison.batches.iter().map(|of| row([pair(comparison), of.batch.clone(), points(of.difference)]))
    });
    // With one arm, the comparisons are those over time.
    let over_time = report.over_time.iter().filter(|comparison| !report.comparisons.contains(comparison));
    vec![
        table("Comparisons", &COLUMNS, report.comparisons.iter().map(comparison)),
        table("Compute per run", &["Comparison", "Of", "Arm", "Control", "Ratio"], compute),
        table("Difference by batch", &["Comparison", "Batch", "Difference"], batches),
        table("Before and after", &COLUMNS, over_time.map(comparison)),
        differences_in_differences(report),
        table("Retention", &["Arm", "Novel gain over taught gain"], report.transfer.iter().map(retention)),
        forgetting(report),
        discrimination(report),
    ]
}

fn row<const N: usize>(texts: [String; N]) -> Row {
    texts.map(Cell::Text).into()
}

fn comparison(of: &ArmComparison) -> Row {
    let counts = if of.paired {
        format!("{}, {}, {}", of.wins, of.losses, of.ties)
    } else {
        format!("unpaired: {} and {} tasks", of.tasks, of.control_tasks)
    };
    let finding = match (of.detected, of.difference > 0.0) {
        _ if of.baseline => "before the change",
        (false, _) => "not detected",
        (true, true) if of.higher_compute => "reliability at higher compute",
        (true, true) => "gain detected",
        (true, false) => "loss detected",
    };
    row([pair(of), counts, signed(of.difference), span(of.interval), p_value(of.p_value), finding.to_owned()])
}

fn taught(transfer: &Transfer) -> String {
    side(&transfer.arm, &Some(transfer.phase.clone()))
}

fn differences_in_differences(report: &ExperimentReport) -> Section {
    let rows = report.transfer.iter().flat_map(|transfer| {
        [&transfer.overall].into_iter().chain(&transfer.by_distance).map(|of| {
            row([
                taught(transfer),
                of.distance.clone().unwrap_or("all".to_owned()),
                of.tasks.to_string(),
                figure(&of.arm_gain, signed),
                figure(&of.control_gain, signed),
                figure(&of.difference, signed),
                of.interval.map_or("undefined: it needs two tasks in both arms and phases".to_owned(), span),
            ])
        })
    });
    let columns = ["Arm", "Distance", "Tasks", "Its gain", "The control's gain", "Difference", "95% interval"];
    table("Difference in differences, in points", &columns, rows)
}

fn retention(of: &Transfer) -> Row {
    let caveat = if of.retention_unstable && of.retention.value.is_some() { " (unstable)" } else { "" };
    row([taught(of), figure(&of.retention, number) + caveat])
}

fn forgetting(report: &ExperimentReport) -> Section {
    let rows = report.forgetting.iter().map(|of| {
        let [before, after, lost] = [of.before, of.after, of.forgetting].map(number);
        row([
            of.arm.clone(),
            of.score.clone(),
            format!("{} to {}", of.from, of.to),
            of.tasks.to_string(),
            before,
            after,
            lost,
        ])
    });
    table("Forgetting", &["Arm", "Score", "Phases", "Tasks", "Before", "After", "Before minus after"], rows)
}

fn discrimination(report: &ExperimentReport) -> Section {
    let over = |interval: Option<[f64; 2]>, seeds: u64| match interval {
        Some([low, high]) => format!("{} to {} over {seeds} seeds", number(low), number(high)),
        None => format!("undefined: too few seeds ({seeds})"),
    };
    let rows = report.discrimination.iter().map(|of| {
        let finding = match of.finding {
            Separation::Discriminates => "discriminates: the intervals are disjoint",
            Separation::MeasuredNull => "a measured null: the intervals overlap",
            Separation::Undetermined => "undetermined: it takes five seeds on each side",
        };
        let (own, control) = (over(of.interval, of.seeds), over(of.control_interval, of.control_seeds));
        row([side(&of.arm, &of.phase), of.score.clone(), own, control, finding.to_owned()])
    });
    table("Discrimination", &["Arm", "Score", "95% interval", "The control's", "Finding"], rows)
}
