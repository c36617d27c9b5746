//! The xGMI traffic in the driver's binary `gpu_metrics` table (`kgd_pp_interface.h`).
//!
//! Only the tables of MI300 and later have it: formats 1.4 to 1.8 at fixed places, and 1.9 as a
//! list of attributes. A value that the GPU does not give has all its bits set.

const LINKS: usize = 8;
const READ_ATTRIBUTE: u64 = 29;
const WRITTEN_ATTRIBUTE: u64 = 30;

/// The kilobytes read and written so far, over all links.
pub fn xgmi_kb(table: &[u8]) -> [Option<u64>; 2] {
    let fixed = |at: usize| [at, at + 8 * LINKS].map(|at| sum(table.get(at..at + 8 * LINKS)?, 8));
    match table {
        [_, _, 1, 4, ..] => fixed(104),
        [_, _, 1, 5, ..] => fixed(176),
        [_, _, 1, 6, ..] => fixed(128),
        [_, _, 1, 7 | 8, ..] => fixed(136),
        [_, _, 1, 9, ..] => [READ_ATTRIBUTE, WRITTEN_ATTRIBUTE].map(|id| attribute(table, id)),
        _ => [None; 2],
    }
}

/// After their count, each attribute is a word with its type, id and number of values, then those.
fn attribute(table: &[u8], wanted: u64) -> Option<u64> {
    let (count, mut rest) = table.get(4..)?.split_first_chunk()?;
    for _ in 0..u32::from_le_bytes(*count) {
        let (word, after) = rest.split_first_chunk()?;
        let word = u64::from_le_bytes(*word);
        let width = *[1, 2, 4, 8].get((word >> 21 & 7) as usize)?;
        let (values, after) = after.split_at_checked(width * (word & 0x3ff) as usize)?;
        if word >> 10 & 0x3ff == wanted {
            return sum(values, width);
        }
        rest = after;
    }
    None
}

fn sum(values: &[u8], width: usize) -> Option<u64> {
    let given = values
        .chunks(width)
        .filter(|bytes| bytes.iter().any(|&byte| byte != 0xff));
    let numbers = given.map(|bytes| {
        bytes
            .iter()
            .rfold(0, |number, &byte| number << 8 | u64::from(byte))
    });
    numbers.reduce(u64::saturating_add)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The fields before `xgmi_read_data_acc`, as runs of a width and a count, laid out as C does.
    fn table(revision: u8, fields: &[(usize, usize)]) -> Vec<u8> {
        let mut bytes = vec![0, 0, 1, revision];
        for &(width, count) in fields {
            bytes.resize(bytes.len().next_multiple_of(width) + width * count, 0x11);
        }
        let links = [
            u64::MAX,
            1,
            2,
            3,
            0,
            0,
            0,
            0,
            u64::MAX,
            10,
            20,
            30,
            0,
            0,
            0,
            0,
        ];
        bytes.extend(links.iter().flat_map(|kb| kb.to_le_bytes()));
        bytes
    }

    #[test]
    fn every_layout_gives_the_sums_over_the_links_that_count() {
        let mut listed = vec![0, 0, 1, 9, 3, 0, 0, 0];
        for (id, kind, values) in [
            (0u64, 2u64, &[55u8, 0][..]),
            (29, 6, &6u64.to_le_bytes()),
            (30, 4, &[60, 0, 0, 0]),
        ] {
            listed.extend(
                (9 << 24 | kind << 20 | id << 10 | 1)
                    .to_le_bytes()
                    .iter()
                    .chain(values),
            );
        }
        let tables = [
            table(4, &[(2, 10), (8, 2), (4, 2), (2, 4), (4, 2), (8, 5)]),
            table(
                5,
                &[(2, 42), (8, 2), (4, 2), (2, 4), (4, 2), (8, 5), (4, 2)],
            ),
            table(6, &[(2, 6), (8, 2), (4, 7), (2, 4), (4, 2), (8, 5), (4, 2)]),
            table(7, &[(2, 6), (8, 3), (4, 7), (2, 4), (4, 2), (8, 5), (4, 2)]),
            listed,
        ];
        let mut random = fastrand::Rng::with_seed(3);
        for mut table in tables {
            assert_eq!(xgmi_kb(&table), [Some(6), Some(60)]);
            assert_eq!(xgmi_kb(&table[..random.usize(..table.len())])[1], None);
            table[3] = 3;
            assert_eq!(xgmi_kb(&table), [None; 2]);
        }
    }
}
