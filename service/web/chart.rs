//! The weekly trend as stacked bars. Widths are percentages and heights are pixels, so its text never shrinks.

use std::{collections::BTreeMap, iter::successors};

use askama::Template;

use super::show::{self, CLASSES};
use crate::{
    domain::ledger::{Count, Week},
    report::coverage::{Group, Tally},
};

const MAX_WEEKS: usize = 12;
/// Where the lines for 100% and 0% are.
const TOP: f64 = 26.0;
const BOTTOM: f64 = 186.0;

#[derive(Template)]
#[template(path = "chart.html")]
pub struct Chart<'a> {
    bars: Vec<Bar<'a>>,
    width: f64,
}

struct Bar<'a> {
    week: Week,
    centre: f64,
    /// `None` for a week in which nothing was closed.
    tally: Option<&'a Tally>,
    /// Its labels give way on a narrow screen.
    minor: bool,
}

struct Segment {
    count: Count,
    top: f64,
    height: f64,
}

impl<'a> Chart<'a> {
    /// The latest of the groups' weeks, with the gaps between them.
    pub fn of(groups: &'a [Group]) -> Self {
        let tallies: BTreeMap<Week, _> =
            groups.iter().filter_map(|group| Some((group.key.as_ref()?.parse().ok()?, &group.tally))).collect();
        let earlier = |week: &Week| tallies.range(..*week).next().map(|_| week.previous());
        let weeks: Vec<_> = successors(tallies.keys().next_back().copied(), earlier).take(MAX_WEEKS).collect();
        let slot = 100.0 / weeks.len().max(1) as f64;
        let bars = weeks.iter().enumerate().rev().map(|(age, week)| Bar {
            week: *week,
            centre: 100.0 - slot * (age as f64 + 0.5),
            tally: tallies.get(week).copied(),
            minor: age % weeks.len().div_ceil(3) != 0,
        });
        Self { bars: bars.collect(), width: (slot * 0.62).min(12.0) }
    }

    fn grid(&self) -> [(&'static str, f64); 3] {
        [("100%", TOP), ("50%", f64::midpoint(TOP, BOTTOM)), ("0%", BOTTOM)]
    }
}

impl Bar<'_> {
    fn segments(&self) -> Vec<Segment> {
        let Some(Tally { counts, .. }) = self.tally else { return Vec::new() };
        let mut top = BOTTOM;
        let present = CLASSES.into_iter().filter(|count| counts.get(*count) > 0);
        let stacked = present.map(|count| {
            let height = (BOTTOM - TOP) * counts.get(count) as f64 / counts.eligible as f64;
            top -= height;
            Segment { count, top, height }
        });
        stacked.collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::ledger::Counts;

    #[test]
    fn bars_are_to_scale_and_an_empty_week_keeps_its_place() {
        let counts = Counts { eligible: 4, strict: 1, unverified: 3, ..Counts::default() };
        let group =
            |week: &str| Group { key: Some(week.into()), tally: counts.clone().into(), deliverables: "".into() };
        let groups = ["2026-W52", "2027-W01"].map(group);
        let bars = Chart::of(&groups).bars;
        let heights = |bar: &Bar| bar.segments().iter().map(|segment| segment.height).collect::<Vec<_>>();
        assert_eq!(bars.iter().map(heights).collect::<Vec<_>>(), [vec![40.0, 120.0], vec![], vec![40.0, 120.0]]);
        assert_eq!(bars[1].week.to_string(), "2026-W53");
    }
}
