//! Whether a transcript stops in a turn or after one.

use postern_trust::Time;
use serde_json::Value;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Progress {
    /// No record with a timestamp has begun or ended a turn.
    #[default]
    Unknown,
    InTurn,
    /// Counted from the Unix epoch.
    EndedAt(Time),
}

impl Progress {
    pub fn turn_goes_on(&mut self, record: &Value) {
        *self = if record["timestamp"].is_string() { Self::InTurn } else { Self::Unknown };
    }

    pub fn turn_ends(&mut self, record: &Value) {
        *self = record["timestamp"].as_str().and_then(since_epoch).map_or(Self::Unknown, Self::EndedAt);
    }
}

/// Reads `2027-01-02T18:20:07.702Z`, the form in which both agents write times.
fn since_epoch(timestamp: &str) -> Option<Time> {
    const DAYS_BEFORE_MONTH: [u64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let number = |at: usize, digits: usize| timestamp.get(at..at + digits)?.parse::<u64>().ok();
    let leap_days_through = |year: u64| year / 4 - year / 100 + year / 400;
    if !timestamp.ends_with('Z') {
        return None;
    }
    let year = number(0, 4)?;
    let month = number(5, 2)?;
    let whole_years = year.checked_sub(1970)?;
    let leap_days = leap_days_through(if month > 2 { year } else { year - 1 }) - leap_days_through(1969);
    let days_this_year = DAYS_BEFORE_MONTH.get(month.checked_sub(1)? as usize)? + number(8, 2)?.checked_sub(1)?;
    let days = whole_years * 365 + leap_days + days_this_year;
    let seconds = ((days * 24 + number(11, 2)?) * 60 + number(14, 2)?) * 60 + number(17, 2)?;
    Some(Time::from_secs(seconds) + Time::from_millis(number(20, 3)?))
}
