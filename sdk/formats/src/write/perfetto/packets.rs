//! One sequence of packets, with the names interned in it.

use foldhash::HashMap;

use crate::Named;
use crate::perfetto::{Category, Key, PACKET, event, interned, metadata, packet, track};
use crate::protobuf::Encoder;
use crate::write::file::Output;

/// Names past this many are written out each time, so that memory stays bounded.
const INTERNED_LIMIT: usize = 100_000;

pub(super) struct Packets {
    pub output: Output,
    sequence: u32,
    names: HashMap<String, u64>,
}

impl Packets {
    pub fn new(output: Output) -> Self {
        let names = HashMap::default();
        Self {
            output,
            sequence: 0,
            names,
        }
    }

    /// Starts afresh, so that what follows is read alike wherever in a file it lands.
    pub fn begin_sequence(&mut self, sequence: u32) {
        self.sequence = sequence;
        self.names.clear();
        self.packet(|packet| {
            packet.number(packet::SEQUENCE_FLAGS, packet::STATE_CLEARED);
            packet.message(packet::INTERNED_DATA, |data| {
                for &category in Category::ALL {
                    intern(
                        data,
                        interned::CATEGORIES,
                        category as u64 + 1,
                        category.name(),
                    );
                }
                for &key in Key::ALL {
                    intern(data, interned::ANNOTATION_NAMES, key as u64 + 1, key.name());
                }
            });
        });
    }

    #[inline]
    fn packet(&mut self, write: impl FnOnce(&mut Encoder<'_>)) {
        Encoder(&mut self.output.buffer).message(PACKET, |packet| {
            write(packet.number(packet::SEQUENCE_ID, self.sequence));
        });
    }

    pub fn name_iid(&mut self, name: &str) -> Option<u64> {
        let known = self.names.get(name).copied();
        if known.is_some() || self.names.len() >= INTERNED_LIMIT {
            return known;
        }
        let iid = self.names.len() as u64 + 1;
        self.names.insert(name.to_owned(), iid);
        self.packet(|packet| {
            packet.message(packet::INTERNED_DATA, |data| {
                intern(data, interned::EVENT_NAMES, iid, name);
            });
        });
        Some(iid)
    }

    #[inline]
    pub fn event(&mut self, ns: u64, kind: u64, track: u64, rest: impl FnOnce(&mut Encoder<'_>)) {
        self.packet(|packet| {
            packet.number(packet::TIMESTAMP, ns);
            packet.message(packet::TRACK_EVENT, |body| {
                rest(body.number(event::TYPE, kind).number(event::TRACK, track));
            });
        });
    }

    pub fn counter(&mut self, ns: u64, track: u64, value: f64) {
        self.event(ns, event::COUNTER, track, |body| {
            body.fixed(event::REAL_COUNTER, value.to_bits());
        });
    }

    pub fn track(
        &mut self,
        uuid: u64,
        parent: u64,
        name: &str,
        rest: impl FnOnce(&mut Encoder<'_>),
    ) {
        self.packet(|packet| {
            packet.message(packet::TRACK_DESCRIPTOR, |body| {
                body.number(track::UUID, uuid).number(track::PARENT, parent);
                rest(body.text(track::NAME, name));
            });
        });
    }

    /// An entry of the engine's `metadata` table.
    pub fn metadata(&mut self, name: &str, text: &str) {
        self.packet(|packet| {
            packet.message(packet::CHROME_EVENTS, |bundle| {
                bundle.message(metadata::ENTRY, |entry| {
                    entry.text(metadata::NAME, name).text(metadata::TEXT, text);
                });
            });
        });
    }
}

fn intern(data: &mut Encoder<'_>, table: u64, iid: u64, text: &str) {
    data.message(table, |entry| {
        entry.number(interned::IID, iid).text(interned::TEXT, text);
    });
}

/// The track of a process, or of one of its threads.
pub(super) struct Task {
    pub uuid: u64,
    pub name: String,
    pub pid: u32,
    pub tid: Option<u32>,
}

impl Task {
    pub fn describe(&self, buffer: &mut Vec<u8>) {
        let describe = |body: &mut Encoder<'_>| {
            body.number(track::UUID, self.uuid);
            match self.tid {
                None => body.message(track::PROCESS, |process| {
                    process.number(track::PID, self.pid);
                    process.text(track::PROCESS_NAME, &self.name);
                }),
                Some(tid) => body.message(track::THREAD, |thread| {
                    thread.number(track::PID, self.pid).number(track::TID, tid);
                    thread.text(track::THREAD_NAME, &self.name);
                }),
            };
        };
        Encoder(buffer).message(PACKET, |packet| {
            packet.message(packet::TRACK_DESCRIPTOR, describe);
        });
    }
}
