//! ISO weeks.

use std::{fmt, str::FromStr};

use chrono::{DateTime, Datelike, Days, NaiveDate, Utc, Weekday};
use chrono_tz::Tz;
use serde::{Deserialize, Serialize};

use crate::domain::{
    error::{InvalidInput, invalid},
    time,
};

/// A week such as `2026-W40`, from Monday to Sunday.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, example = "2026-W40")]
pub struct Week(NaiveDate);

impl Week {
    pub fn containing(at: DateTime<Utc>, zone: Tz) -> Self {
        Self(at.with_timezone(&zone).date_naive().week(Weekday::Mon).first_day())
    }

    /// The week's first instant, and the next week's.
    pub fn bounds(self, zone: Tz) -> (DateTime<Utc>, DateTime<Utc>) {
        (time::start_of(self.0, zone), time::start_of(self.next().0, zone))
    }

    pub fn next(self) -> Self {
        Self(self.0 + Days::new(7))
    }

    pub fn previous(self) -> Self {
        Self(self.0 - Days::new(7))
    }
}

impl fmt::Display for Week {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let week = self.0.iso_week();
        f.pad(&format!("{}-W{:02}", week.year(), week.week()))
    }
}

impl FromStr for Week {
    type Err = InvalidInput;

    fn from_str(text: &str) -> Result<Self, InvalidInput> {
        let parts = text.trim().split_once(['W', 'w']);
        let parts = parts.and_then(|(year, week)| Some((year.trim_end_matches('-').parse().ok()?, week.parse().ok()?)));
        let (year, week) = parts.filter(|(year, _)| time::YEARS.contains(year)).ok_or("write a week like 2026-W40")?;
        NaiveDate::from_isoywd_opt(year, week, Weekday::Mon).map(Self).ok_or(invalid!("{year} has no week {week}"))
    }
}

impl TryFrom<String> for Week {
    type Error = InvalidInput;

    fn try_from(text: String) -> Result<Self, InvalidInput> {
        text.parse()
    }
}

impl From<Week> for String {
    fn from(week: Week) -> Self {
        week.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_week_of_2026_runs_into_2027() {
        let week: Week = "2026-W53".parse().unwrap();
        assert_eq!(Week::containing("2027-01-03T23:59:59Z".parse().unwrap(), Tz::UTC), week);
        assert_eq!(week.next().to_string(), "2027-W01");
        assert_eq!("2027-W53".parse::<Week>().unwrap_err().message(), "2027 has no week 53");
    }

    #[test]
    fn a_week_follows_the_clocks() {
        let hours = |week: &str| {
            let (from, to) = week.parse::<Week>().unwrap().bounds(Tz::Europe__Berlin);
            (to - from).num_hours()
        };
        assert_eq!(["2026-W13", "2026-W14", "2026-W43"].map(hours), [167, 168, 169]);
    }
}
