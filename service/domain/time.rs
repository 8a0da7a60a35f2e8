//! Times as people and spreadsheets write them.

use std::ops::RangeInclusive;

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;

use super::{text::clip, words};
use crate::domain::error::{InvalidInput, invalid};

pub const YEARS: RangeInclusive<i32> = 1970..=9000;

words! {
    /// How to read a date such as 01/02/2026.
    DateOrder {
        DayFirst = "dmy",
        MonthFirst = "mdy",
    }
}

impl DateOrder {
    /// The order that this time can only be in, if it is written year last.
    pub fn shown_by(text: &str) -> Option<Self> {
        match year_last(text.trim())? {
            (13.., ..) => Some(Self::DayFirst),
            (_, 13.., ..) => Some(Self::MonthFirst),
            _ => None,
        }
    }
}

/// The first instant of a day, which is not midnight where the clocks skip it.
pub fn start_of(day: NaiveDate, zone: Tz) -> DateTime<Utc> {
    let midnight = day.and_time(NaiveTime::MIN);
    let times = (0..200).map(|step| midnight + TimeDelta::minutes(15 * step));
    times
        .filter_map(|time| zone.from_local_datetime(&time).earliest())
        .next()
        .map_or(midnight.and_utc(), |at| at.to_utc())
}

/// Reads a time, to the microsecond. One with no offset is in `zone`, and a bare date is its day's start.
pub fn parse(text: &str, zone: Tz, order: Option<DateOrder>) -> Result<DateTime<Utc>, InvalidInput> {
    let text = text.trim();
    let unknown = || invalid!("{:?} is not a time; write it like 2026-10-01T09:30:00Z or 2026-10-01", clip(text, 60));
    let reordered = year_moved_forward(text);
    let at = match (text.parse::<i64>(), text.len()) {
        (Ok(seconds), 9 | 10) => DateTime::from_timestamp(seconds, 0),
        (Ok(milliseconds), 12 | 13) => DateTime::from_timestamp_millis(milliseconds),
        _ => match (with_offset(text), date(reordered.as_deref().unwrap_or(text), order)?) {
            (Some(at), _) => Some(at),
            (_, Some((day, rest))) => on_day(day, rest.trim_start_matches(['T', 't', ',', ' ']), zone)?,
            _ => None,
        },
    };
    at.filter(|at| YEARS.contains(&at.year()) && at.timestamp_subsec_nanos() < 1_000_000_000)
        .map(|at| at.trunc_subsecs(6))
        .ok_or_else(unknown)
}

/// As [`parse`], for a spreadsheet's cell, which may also hold the number that Excel keeps for a date.
pub fn parse_cell(text: &str, zone: Tz, order: Option<DateOrder>) -> Result<DateTime<Utc>, InvalidInput> {
    match excel_serial(text) {
        Some(local) if local.time() == NaiveTime::MIN => Ok(start_of(local.date(), zone)),
        Some(local) => in_zone(local, zone),
        None => parse(text, zone, order),
    }
}

/// Days since 30 December 1899, to the second. Only the years 2000 to 2099 count, so that few other numbers pass.
pub fn excel_serial(text: &str) -> Option<NaiveDateTime> {
    let text = text.trim().replace(',', ".");
    let is_plain = text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let days = text.parse::<f64>().ok().filter(|days| is_plain && (36_526.0..73_051.0).contains(days))?;
    let epoch = NaiveDate::from_ymd_opt(1899, 12, 30)?.and_time(NaiveTime::MIN);
    Some(epoch + TimeDelta::seconds((days * 86_400.0).round() as i64))
}

/// An e-mail's date, or git's `--date=raw`.
fn with_offset(text: &str) -> Option<DateTime<Utc>> {
    let raw = || DateTime::parse_from_str(text, "%s %z").ok().filter(|_| matches!(text.find(' '), Some(9 | 10)));
    DateTime::parse_from_rfc2822(text).ok().or_else(raw).map(|at| at.to_utc())
}

/// git and `date` write the year after the time, as in `Tue Oct 13 15:30:00 2026 +0200`.
fn year_moved_forward(text: &str) -> Option<String> {
    let is_year = |word: &str| word.len() == 4 && word.bytes().all(|byte| byte.is_ascii_digit());
    let [weekday, month, day, time, ref rest @ ..] = text.split_whitespace().collect::<Vec<_>>()[..] else {
        return None;
    };
    let (year, offset) = match *rest {
        [year] => (year, ""),
        [year, offset] if is_year(year) => (year, offset),
        [offset, year] => (year, offset),
        _ => return None,
    };
    let day = NaiveDate::parse_from_str(&format!("{weekday} {month} {day} {year}"), "%a %b %d %Y").ok()?;
    Some(format!("{day} {time} {offset}"))
}

fn in_zone(local: NaiveDateTime, zone: Tz) -> Result<DateTime<Utc>, InvalidInput> {
    let single = zone.from_local_datetime(&local).single().map(|at| at.to_utc());
    single.ok_or(invalid!("the clocks in {zone} skip or repeat {local}; add its offset, such as +01:00"))
}

/// The numbers of a date such as 31/12/2026 or 31.12.26, and what follows it.
fn year_last(text: &str) -> Option<(u32, u32, i32, &str)> {
    let (date, rest) = text.split_at(text.find([' ', 'T', ',']).unwrap_or(text.len()));
    let [first, second, year] = date.split(['/', '.', '-']).collect::<Vec<_>>()[..] else { return None };
    let century = if year.len() == 2 { 2000 } else { 0 };
    (first.len() <= 2).then_some((
        first.parse().ok()?,
        second.parse().ok()?,
        century + i32::from(year.parse::<u16>().ok()?),
        rest,
    ))
}

fn date(text: &str, order: Option<DateOrder>) -> Result<Option<(NaiveDate, &str)>, InvalidInput> {
    if let Some((first, second, year, rest)) = year_last(text) {
        let dotted = text[..text.len() - rest.len()].contains('.');
        let (month, day) =
            match order.or(DateOrder::shown_by(text)).or((dotted || first == second).then_some(DateOrder::DayFirst)) {
                Some(DateOrder::DayFirst) => (second, first),
                Some(DateOrder::MonthFirst) => (first, second),
                None => {
                    return Err(invalid!(
                        "{text:?} could have the day or the month first; write the year first, or give the date order"
                    ));
                }
            };
        return Ok(NaiveDate::from_ymd_opt(year, month, day).map(|day| (day, rest)));
    }
    let formats =
        ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d %B %Y", "%d-%B-%Y", "%d-%B-%y", "%B %d, %Y", "%B %d %Y"];
    let mut readings = formats.iter().filter_map(|format| NaiveDate::parse_and_remainder(text, format).ok());
    Ok(readings.find(|(day, rest)| YEARS.contains(&day.year()) && !rest.starts_with(|c: char| c.is_ascii_digit())))
}

fn on_day(day: NaiveDate, text: &str, zone: Tz) -> Result<Option<DateTime<Utc>>, InvalidInput> {
    if text.is_empty() {
        return Ok(Some(start_of(day, zone)));
    }
    let formats = ["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M", "%H%M%S"];
    let Some((time, offset)) = formats.iter().find_map(|format| NaiveTime::parse_and_remainder(text, format).ok())
    else {
        return Ok(None);
    };
    let local = NaiveDateTime::new(day, time);
    let offset = match offset.trim().trim_start_matches("UTC").trim_start_matches("GMT") {
        _ if offset.trim().is_empty() => return in_zone(local, zone).map(Some),
        "" | "Z" | "z" => "+00".to_owned(),
        // A query string turns a plus into a space.
        unsigned if offset.starts_with(' ') && unsigned.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("+{unsigned}")
        }
        signed => signed.to_owned(),
    };
    Ok(DateTime::parse_from_str(&format!("{local} {offset}"), "%Y-%m-%d %H:%M:%S%.f %#z").ok().map(|at| at.to_utc()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn in_berlin(text: &str) -> Result<String, InvalidInput> {
        parse(text, Tz::Europe__Berlin, None).map(|at| at.to_rfc3339())
    }

    #[test]
    fn one_instant_reads_the_same_however_it_is_spelled() {
        let spellings = "2026-10-13T13:30:00Z|2026-10-13 15:30|2026-10-13T15:30:00+02:00|2026-10-13T15:30:00 02:00|\
            2026-10-13 13:30:00.000 UTC|2026-10-13 08:30:00-05|2026/10/13 15:30:00|13.10.2026 15:30|10/13/2026 3:30 PM|\
            13/10/26 15:30|13 Oct 2026 15:30|October 13, 2026, 3:30:00 pm|13-Oct-26 15:30|1791898200|1791898200000|\
            Tue, 13 Oct 2026 13:30:00 GMT|20261013T133000Z|Tue Oct 13 15:30:00 2026 +0200|2026-10-13 15:30:00 +0200|\
            1791898200 +0200|Tue Oct 13 15:30:00 2026|Tue Oct 13 13:30:00 UTC 2026";
        for text in spellings.split('|') {
            assert_eq!(in_berlin(text).as_deref(), Ok("2026-10-13T13:30:00+00:00"), "{text}");
        }
    }

    #[test]
    fn what_has_two_readings_or_none_is_refused() {
        for (text, cause) in [
            ("01/02/2026", "day or the month"),
            ("2026-10-25 02:30", "skip or repeat"),
            ("2026-02-30", "not a time"),
            ("2026-10-13 15:30 EST", "not a time"),
            ("46308", "not a time"),
            ("Mon Oct 13 15:30:00 2026 +0200", "not a time"),
            ("Tue Oct 13 15:30:00 CST 2026", "not a time"),
        ] {
            assert!(in_berlin(text).is_err_and(|error| error.message().contains(cause)), "{text}");
        }
    }

    #[test]
    fn a_cell_may_hold_excels_number_for_a_local_time() {
        let cell = |text| parse_cell(text, Tz::Europe__Berlin, None).map(|at| at.to_rfc3339());
        assert_eq!(cell("46308").unwrap(), "2026-10-12T22:00:00+00:00");
        assert_eq!(cell("46308,6458333333").unwrap(), "2026-10-13T13:30:00+00:00");
        assert!(["2026", "46.308", "4.6e4", "99999"].into_iter().all(|text| cell(text).is_err()));
    }

    #[test]
    fn a_day_whose_midnight_is_skipped_starts_when_it_can() {
        assert_eq!(parse("2026-09-06", Tz::America__Santiago, None).unwrap().to_rfc3339(), "2026-09-06T04:00:00+00:00");
    }
}
