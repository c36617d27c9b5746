//! The small languages of option values: booleans, ranges and periods.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use clap::ValueEnum;
use rocprof_launcher::Period;

pub const TRUE: &str = "true";

/// A boolean in one spelling, so that sources can be compared. `None` for any other word.
pub fn boolean(word: &str) -> Option<&'static str> {
    match word.trim().to_ascii_lowercase().as_str() {
        "1" | "t" | "y" | "on" | "yes" | "true" => Some(TRUE),
        "0" | "f" | "n" | "no" | "off" | "false" => Some("false"),
        _ => None,
    }
}

/// Reads `0-3,8`, also with brackets and blanks as in `[1, [3-5]]`.
fn ranges(text: &str) -> Result<Vec<RangeInclusive<u64>>, String> {
    let text = text.replace(" -", "-").replace("- ", "-");
    let parts = text
        .split([',', '[', ']', ' '])
        .filter(|part| !part.is_empty());
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        match (first.parse(), last.parse()) {
            (Ok(first), Ok(last)) if first <= last => Ok(first..=last),
            _ => Err(format!(
                "{part:?} is neither a number nor a rising range such as 3-5"
            )),
        }
    };
    let ranges = parts.map(range).collect::<Result<Vec<_>, _>>()?;
    if ranges.is_empty() {
        return Err("expected numbers or ranges, such as 1,3-5".to_owned());
    }
    Ok(ranges)
}

#[derive(Debug, Clone)]
pub struct Ranks(Vec<RangeInclusive<u64>>);

impl Ranks {
    pub fn contains(&self, rank: u32) -> bool {
        self.0.iter().any(|range| range.contains(&rank.into()))
    }

    pub fn highest(&self) -> u64 {
        self.0.iter().map(|range| *range.end()).max().unwrap_or(0)
    }
}

impl FromStr for Ranks {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        ranges(text).map(Self)
    }
}

/// Dispatches, counted from 1.
#[derive(Debug, Clone)]
pub struct Iterations(pub Vec<RangeInclusive<u64>>);

impl FromStr for Iterations {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let ranges = ranges(text)?;
        if ranges.contains(&(0..=0)) {
            return Err("dispatches are counted from 1".to_owned());
        }
        Ok(Self(ranges))
    }
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum PeriodUnit {
    Hour,
    Min,
    Sec,
    Msec,
    Usec,
    Nsec,
}

/// A collection period, before its unit is known.
#[derive(Debug, Clone, Copy)]
pub struct Triplet(f64, f64, u32);

impl Triplet {
    pub fn period(self, unit: PeriodUnit) -> Period {
        let unit_ns = [3600e9, 60e9, 1e9, 1e6, 1e3, 1.0][unit as usize];
        let time = |count: f64| Duration::from_nanos((count * unit_ns) as u64);
        Period {
            delay: time(self.0),
            length: time(self.1),
            repeat: self.2,
        }
    }
}

impl FromStr for Triplet {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = |text: &str| {
            text.parse()
                .ok()
                .filter(|time: &f64| time.is_finite() && *time >= 0.0)
        };
        let read = || match text.split(':').collect::<Vec<_>>()[..] {
            [delay, length, repeat] => {
                Some(Self(time(delay)?, time(length)?, repeat.parse().ok()?))
            }
            _ => None,
        };
        let triplet = read().filter(|triplet| triplet.1 > 0.0);
        triplet.ok_or("expected DELAY:LENGTH:REPEAT with a length above 0, such as 5:0.5:3")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_back_in_every_spelling() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let firsts: Vec<_> = (0..random.usize(1..5)).map(|_| random.u64(..100)).collect();
            let wanted: Vec<_> = firsts.iter().map(|&n| n..=n + random.u64(..3)).collect();
            let spelt = wanted
                .iter()
                .map(|range| match (range.start(), range.end()) {
                    (a, b) if a == b && random.bool() => format!("{a}"),
                    (a, b) if random.bool() => format!("[{a} - {b}]"),
                    (a, b) => format!("{a}-{b}"),
                });
            let text = spelt.collect::<Vec<_>>().join(", ");
            assert_eq!(ranges(&text), Ok(wanted.clone()));
            assert_eq!(ranges(&format!("[{text}]")), Ok(wanted));
        }
        for bad in ["", "[]", "5-3", "a", "1-", "1:3", "1-2-3"] {
            assert!(ranges(bad).is_err(), "{bad}");
        }
    }
}

/// A positive number times its unit's scale.
fn scaled(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let digits = text.trim().trim_end_matches(char::is_alphabetic);
    let (_, scale) = units
        .iter()
        .find(|unit| unit.0.eq_ignore_ascii_case(&text.trim()[digits.len()..]))?;
    Some(digits.trim().parse::<f64>().ok()? * scale).filter(|amount| (1.0..1e18).contains(amount))
}

pub fn time(text: &str) -> Result<Duration, &'static str> {
    let ns = scaled(
        text,
        &[("ms", 1e6), ("s", 1e9), ("min", 60e9), ("h", 3600e9)],
    );
    ns.map(|ns| Duration::from_nanos(ns as u64))
        .ok_or("expected a time with its unit, such as 500ms, 10s or 5min")
}

/// How much a flight recorder keeps.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    pub length: Option<Duration>,
    pub bytes: u64,
}

impl FromStr for Limits {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let sizes = [
            ("kB", 1e3),
            ("MB", 1e6),
            ("GB", 1e9),
            ("KiB", 1024.0),
            ("MiB", 1_048_576.0),
            ("GiB", 1_073_741_824.0),
        ];
        let (mut length, mut bytes) = (None, None);
        for part in text.split(',') {
            match (time(part), scaled(part, &sizes)) {
                (Ok(time), _) if length.is_none() => length = Some(time),
                (_, Some(size @ 1e5..)) if bytes.is_none() => bytes = Some(size as u64),
                _ => {
                    return Err(
                        "expected a time, a size of at least 100kB or both, such as 10s, 256MB or 10s,256MB",
                    );
                }
            }
        }
        Ok(Self {
            length,
            bytes: bytes.unwrap_or(64_000_000),
        })
    }
}
