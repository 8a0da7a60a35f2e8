//! Each shared task as a column, with the control's outcome above the arm's.

use crate::report::experiment::{
    ExperimentReport,
    model::{ArmComparison, TaskOutcomes},
    wording::{counted, side},
};

const MAX_PLOTS: usize = 6;
/// Past this, tasks with the same two outcomes share one wide column.
const MAX_COLUMNS: usize = 60;

pub(super) struct Pairs {
    pub arm: String,
    pub control: String,
    pub tally: String,
    pub columns: Vec<Column>,
}

pub(super) struct Column {
    pub title: String,
    pub left: f64,
    pub width: f64,
    /// The shares of runs that were solved.
    pub control: f64,
    pub arm: f64,
}

impl Column {
    pub fn result(&self) -> &'static str {
        match self.arm.total_cmp(&self.control) {
            std::cmp::Ordering::Greater => "win",
            std::cmp::Ordering::Less => "loss",
            std::cmp::Ordering::Equal => "tie",
        }
    }
}

impl Pairs {
    pub fn of(report: &ExperimentReport) -> Vec<Self> {
        let paired = report.comparisons.iter().filter(|comparison| comparison.paired && !comparison.baseline);
        paired.take(MAX_PLOTS).map(|comparison| Self::one(&report.tasks, comparison)).collect()
    }

    fn one(tasks: &[TaskOutcomes], of: &ArmComparison) -> Self {
        let share = |task: &TaskOutcomes, arm: &str, phase: &Option<String>| {
            let cell = task.cells.iter().find(|cell| cell.arm == arm && cell.phase == *phase && cell.runs > 0)?;
            Some(cell.solved as f64 / cell.runs as f64)
        };
        let shared = tasks.iter().filter_map(|task| {
            Some((share(task, &of.control, &of.control_phase)?, share(task, &of.arm, &of.phase)?, &task.task))
        });
        let mut shared: Vec<_> = shared.collect();
        shared.sort_by(|a, b| (b.1 - b.0).total_cmp(&(a.1 - a.0)).then(b.1.total_cmp(&a.1)));
        let slot = (100.0 / shared.len() as f64).min(12.5);
        let mut left = 0.0;
        let groups = shared.chunk_by(|a, b| shared.len() > MAX_COLUMNS && (a.0, a.1) == (b.0, b.1));
        let columns = groups.map(|group| {
            let ((control, arm, task), width) = (group[0], slot * group.len() as f64);
            let title = if group.len() == 1 { task.clone() } else { counted(group.len() as u64, "task") };
            left += width;
            Column { title, left: left - width, width, control, arm }
        });
        Self {
            arm: side(&of.arm, &of.phase),
            control: side(&of.control, &of.control_phase),
            tally: format!("won {}, lost {}, tied {}", of.wins, of.losses, of.ties),
            columns: columns.collect(),
        }
    }
}
