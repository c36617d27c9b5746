//! The stand-in against what AMD's library was seen to do.
#![allow(unsafe_code)]

mod client;
mod defects;
#[path = "../../builds/v1.rs"]
mod v1;
#[path = "../../builds/v2.rs"]
mod v2;
#[path = "../../builds/v2_agent_info.rs"]
mod v2_agent_info;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rocprof_test_aqlprofile::Event;
use rocprof_test_registers::{Chip, opcode};

use client::{Gpu, Set, address_of};

struct Row(BTreeMap<String, String>);

impl Row {
    fn text(&self, column: &str) -> &str {
        &self.0[column]
    }

    fn number(&self, column: &str) -> u32 {
        match self.text(column).strip_prefix("0x") {
            Some(digits) => u32::from_str_radix(digits, 16).unwrap(),
            None => self.text(column).parse().unwrap(),
        }
    }

    fn gpu(&self) -> Gpu {
        let counts = ["xcc_num", "se_num", "cu_num", "sa_per_se"].map(|name| self.number(name));
        Gpu::new(self.text("arch"), counts)
    }
}

/// Empty if the test is skipped.
fn table(name: &str) -> Vec<Row> {
    let Some(path) = rocprof_test_data::data(&format!("counters/{name}.tsv")) else {
        return Vec::new();
    };
    let text = fs::read_to_string(path).unwrap();
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let header = lines.next().unwrap();
    let rows: Vec<_> = lines
        .map(|cells| Row(header.clone().zip(cells).collect()))
        .collect();
    assert!(!rows.is_empty(), "{name}");
    rows
}

fn observed(name: &str) -> Vec<Row> {
    table(&format!("aqlprofile-observed/{name}"))
}

fn on_each_case(test: impl Fn(&str, &Row, Gpu, &Set)) {
    for case in observed("cases") {
        let mut events = Vec::new();
        for word in case.text("events").split(' ') {
            let numbers = word.split(['/', '*']).skip(1).map(|n| n.parse().unwrap());
            let [block, id, flags, instances] = numbers.collect::<Vec<u32>>()[..] else {
                panic!("{word}")
            };
            events.extend((0..instances).map(|instance| Event {
                instance,
                id,
                flags,
                block,
            }));
        }
        let gpu = case.gpu();
        test(case.text("case"), &case, gpu, &gpu.create(&events).unwrap());
    }
}

/// Each command in hexadecimal, with addresses rewritten as they are in the recordings.
fn listing(mut words: &[u32], results: u64) -> Vec<String> {
    let mut lines = Vec::new();
    while let Some(header) = words.first() {
        let mut command = words
            .split_off(..(header >> 16 & 0x3fff) as usize + 2)
            .unwrap()
            .to_vec();
        match (header >> 8) as u8 {
            opcode::COPY_DATA => {
                let offset = (u64::from(command[5]) << 32 | u64::from(command[4])) - results;
                command[4..].copy_from_slice(&[offset as u32, (offset >> 32) as u32]);
            }
            opcode::ACQUIRE_MEM => command[4..6].fill(0),
            _ => {}
        }
        lines.push(Vec::from_iter(command.iter().map(|word| format!("{word:08x}"))).join(" "));
    }
    lines
}

#[test]
fn commands_match_word_for_word() {
    on_each_case(|name, _, _, set| {
        let rows = observed(&format!("{name}.pm4"));
        let packets = &set.packets;
        for (part, packet) in [
            ("start", packets.start),
            ("read", packets.read),
            ("stop", packets.stop),
        ] {
            let wanted = rows.iter().filter(|row| row.text("packet") == part);
            let wanted: Vec<_> = wanted.map(|row| row.text("raw")).collect();
            assert_eq!(
                listing(set.words(&packet), set.buffers[0].address),
                wanted,
                "{name} {part}"
            );
        }
    });
}

#[test]
fn buffers_and_packets_match() {
    on_each_case(|name, case, _, set| {
        for (buffer, kind) in set.buffers.iter().zip(["result", "command"]) {
            let wanted = ["bytes", "flags"].map(|what| case.number(&format!("{kind}_{what}")));
            assert_eq!([buffer.bytes as u32, buffer.flags], wanted, "{name} {kind}");
        }
        let packets = &set.packets;
        for (part, packet) in [
            ("start", packets.start),
            ("read", packets.read),
            ("stop", packets.stop),
        ] {
            let offset = address_of(&packet) - set.buffers[1].address;
            let place = format!("{offset}+{}", size_of_val(set.words(&packet)));
            assert_eq!(place, case.text(&format!("{part}_offset+bytes")), "{name}");
            let bits = format!("{:08x} {:08x}", packet.jump[0], packet.jump[3] & !0xf_ffff);
            assert_eq!(bits, case.text("ib_header_and_control_bits"), "{name}");
            assert_eq!(
                (size_of_val(&packet), packet.format, packet.remaining_words),
                (64, 1, 10)
            );
        }
    });
}

#[test]
fn samples_come_in_the_same_order_with_the_same_wrong_labels() {
    on_each_case(|name, _, gpu, set| {
        let (samples, rows) = (set.samples(), observed(&format!("{name}.samples")));
        assert_eq!(samples.len(), rows.len(), "{name}");
        for ((event, id, offset), row) in samples.into_iter().zip(rows) {
            let columns = [
                "block_id",
                "block_index",
                "event",
                "flags",
                "sample_id",
                "result_offset",
            ];
            let found = [
                event.block,
                event.instance,
                event.id,
                event.flags,
                id as u32,
                offset as u32,
            ];
            assert_eq!(found, columns.map(|column| row.number(column)), "{name}");
            let labels = gpu
                .coordinates(event, id)
                .into_iter()
                .map(|(axis, _, at)| format!("{axis}={at}"));
            assert_eq!(
                Vec::from_iter(labels).join(" "),
                row.text("reported_coordinates"),
                "{name}"
            );
        }
    });
}

#[test]
fn every_slot_has_the_observed_registers() {
    for row in observed("registers") {
        let chip = Chip::of(row.text("arch")).unwrap();
        let (block, slot) = (
            chip.block_named(row.text("block")).unwrap(),
            row.number("slot") as usize,
        );
        let found = [block.selects[slot], block.event_mask, block.lows[slot]];
        assert_eq!(
            found,
            ["select_reg", "event_mask", "lo_reg"].map(|c| row.number(c)),
            "{:?}",
            row.0
        );
        let high = block
            .high(slot)
            .map_or("-".into(), |high| format!("{high:#x}"));
        assert_eq!(high, row.text("hi_reg"), "{:?}", row.0);
    }
}

#[test]
fn blocks_are_reported_alike_on_every_target() {
    let modelled: BTreeSet<_> = observed("registers")
        .iter()
        .map(|row| row.text("block").to_owned())
        .collect();
    let mut seen = BTreeMap::<String, usize>::new();
    for row in table("blocks")
        .iter()
        .filter(|row| modelled.contains(row.text("block")))
    {
        *seen.entry(row.text("arch").into()).or_default() += 1;
        let gpu = row.gpu();
        let (block, instances) = gpu.block(row.text("block")).unwrap();
        let events: Vec<_> = (0..instances)
            .map(|instance| Event {
                block,
                instance,
                ..Event::default()
            })
            .collect();
        let samples = gpu.create(&events).unwrap().samples().len() as u32;
        let columns = [
            "block_id",
            "instances",
            "slots_advertised",
            "samples_per_counter",
        ];
        let found = [block, instances, gpu.slots(events[0]), samples];
        assert_eq!(
            found,
            columns.map(|column| row.number(column)),
            "{:?}",
            row.0
        );
        let axes = gpu
            .coordinates(events[0], 0)
            .into_iter()
            .map(|(axis, extent, _)| format!("{axis}={extent}"));
        assert_eq!(
            Vec::from_iter(axes).join(" "),
            row.text("reported_dimensions"),
            "{:?}",
            row.0
        );
    }
    for (target, blocks) in seen {
        assert_eq!(
            Chip::of(&target).unwrap().blocks.len(),
            blocks,
            "{target} has a block too many"
        );
    }
}
