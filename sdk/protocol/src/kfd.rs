//! The driver's events about a process: lines of text, whose formats are in `kfd_ioctl.h`.

use std::collections::{BTreeMap, VecDeque};

use crate::live::Tracing;
use crate::live::record::DriverEvent;

// The driver's numbers. The end of a migration, a fault or an eviction has the next one.
pub const MIGRATION: u32 = 5;
pub const PAGE_FAULT: u32 = 7;
pub const EVICTION: u32 = 9;
pub const UNMAP: u32 = 11;
pub const DROPPED: u32 = 14;

const PAGE_BYTES: u64 = 4096;
/// The driver drops lines, so some starts never get their end.
const MOST_UNENDED: usize = 1 << 16;

/// What to write to a GPU's descriptor. Dropped events are always asked for, as they are a loss.
pub fn mask(tracing: Tracing) -> u64 {
    let parts: [(_, &[u32]); 4] = [
        (Tracing::KFD_MIGRATIONS, &[MIGRATION, MIGRATION + 1]),
        (Tracing::KFD_MAPPINGS, &[PAGE_FAULT, PAGE_FAULT + 1, UNMAP]),
        (Tracing::KFD_QUEUES, &[EVICTION, EVICTION + 1]),
        (Tracing::KFD, &[DROPPED]),
    ];
    let events = parts
        .into_iter()
        .filter(|part| tracing.has(part.0))
        .flat_map(|part| part.1);
    events.fold(0, |mask, event| mask | 1 << (event - 1))
}

/// One of the events above, the number of its operation in AMD's SDK, and its fields.
pub type Paired = (u32, u32, DriverEvent);

/// Joins each start with its end.
#[derive(Default)]
pub struct Pairs(BTreeMap<(u32, u32, u64), VecDeque<Paired>>);

#[derive(Debug, PartialEq, Eq)]
pub struct Unreadable;

impl Pairs {
    /// Returns the event that this line completes, if any.
    pub fn add(&mut self, line: &str) -> Result<Option<Paired>, Unreadable> {
        let (event, operation, fields) = parse(line).ok_or(Unreadable)?;
        let key = |start: u32| (start, fields.gpu, fields.address);
        Ok(match event {
            UNMAP | DROPPED => Some((event, operation, fields)),
            MIGRATION | PAGE_FAULT | EVICTION => {
                if self.0.len() >= MOST_UNENDED {
                    self.0.clear();
                }
                let starts = self.0.entry(key(event)).or_default();
                // Only evictions nest. Any other start that is still here has lost its end.
                starts.truncate(if event == EVICTION { MOST_UNENDED } else { 0 });
                starts.push_back((event, operation, fields));
                None
            }
            // The queues could not be restored yet.
            _ if (event, operation) == (EVICTION + 1, 1) => None,
            _ => self.take(key(event - 1)).map(|(event, begun, start)| {
                let operation = if event == PAGE_FAULT {
                    2 * begun + operation
                } else {
                    begun
                };
                (
                    event,
                    operation,
                    DriverEvent {
                        end_ns: fields.end_ns,
                        error: fields.error,
                        ..start
                    },
                )
            }),
        })
    }

    fn take(&mut self, key: (u32, u32, u64)) -> Option<Paired> {
        let mut starts = self.0.remove(&key)?;
        let start = starts.pop_front();
        self.0.extend((!starts.is_empty()).then_some((key, starts)));
        start
    }
}

fn parse(line: &str) -> Option<Paired> {
    let mut words = line
        .split([' ', '@', '(', ')', ':', '>', '\0'])
        .filter(|word| !word.is_empty());
    let hex = |word: Option<&str>| u64::from_str_radix(word?.trim_end_matches('-'), 16).ok();
    let (event, time_ns, _pid) = (
        hex(words.next())? as u32,
        words.next()?.parse().ok()?,
        words.next()?,
    );
    let mut fields = DriverEvent {
        start_ns: time_ns,
        end_ns: time_ns,
        ..DriverEvent::default()
    };
    let is = |start: u32| (start..=start + 1).contains(&event);
    if is(MIGRATION) || is(PAGE_FAULT) || event == UNMAP {
        fields.address = hex(words.next())?.checked_mul(PAGE_BYTES)?;
        fields.size = if is(PAGE_FAULT) {
            1
        } else {
            hex(words.next())?
        }
        .checked_mul(PAGE_BYTES)?;
    }
    if event == DROPPED {
        fields.size = words.next()?.parse().ok()?;
        return Some((event, 0, fields));
    }
    fields.gpu = hex(words.next())? as u32;
    if is(MIGRATION) {
        fields.destination = hex(words.next())? as u32;
    }
    // A start gives two preferred places before its trigger. Older drivers end without an error or a letter.
    let operation = match (event, words.nth(if event == MIGRATION { 2 } else { 0 })) {
        (_, letter) if event == EVICTION + 1 => u32::from(letter == Some("R")),
        (_, letter) if is(PAGE_FAULT) => u32::from(matches!(letter?, "W" | "U")),
        (MIGRATION..=UNMAP, trigger) => trigger?.parse::<u8>().ok()?.into(),
        _ => return None,
    };
    fields.error = words.next().map_or(Some(0), |error| error.parse().ok())?;
    Some((event, operation, fields))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINES: [&str; 9] = [
        "7 100 -77 @7f001(2a8b) W",
        "5 110 -77 @7f000(200) 0->2a8b 0:0 1",
        "6 190 -77 @7f000(200) 0->2a8b 1 -12",
        "8 200 -77 @7f001(2a8b) M",
        "9 300 -77 2a8b 1",
        "a 350 -77 2a8b R",
        "a 400 -77 2a8b \0",
        "b 500 -77 @7f000(10) 2a8b 2",
        "e 600 -77 31",
    ];

    #[test]
    fn starts_are_joined_with_their_ends() {
        let mut pairs = Pairs::default();
        let events = LINES.iter().filter_map(|line| pairs.add(line).unwrap());
        let events = events.map(|(event, operation, it)| {
            (event, operation, it.start_ns..it.end_ns, it.size, it.error)
        });
        assert_eq!(
            Vec::from_iter(events),
            [
                (MIGRATION, 1, 110..190, 2 << 20, -12),
                (PAGE_FAULT, 2, 100..200, 4096, 0),
                (EVICTION, 1, 300..400, 0, 0),
                (UNMAP, 2, 500..500, 65536, 0),
                (DROPPED, 0, 600..600, 31, 0),
            ]
        );
    }

    #[test]
    fn a_line_that_is_cut_or_changed_anywhere_gives_a_known_event_or_none() {
        let mut pairs = Pairs::default();
        for line in LINES {
            for (at, filler) in (0..line.len())
                .flat_map(|at| ["", " ", "ffffffffffffffff", "-", "é"].map(|filler| (at, filler)))
            {
                for text in [
                    line[..at].to_owned(),
                    [&line[..at], filler, &line[at + 1..]].concat(),
                ] {
                    if let Ok(Some((event, ..))) = pairs.add(&text) {
                        assert!(
                            [MIGRATION, PAGE_FAULT, EVICTION, UNMAP, DROPPED].contains(&event),
                            "{text}"
                        );
                    }
                }
            }
        }
        assert_eq!(pairs.add("5 110 -77 @7f000(200)"), Err(Unreadable));
    }
}
