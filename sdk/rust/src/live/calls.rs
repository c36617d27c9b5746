//! API calls: to callbacks on the program's thread, and to events.

use rocprof_protocol::tool::{Function, Hub, Shape, Slot, domain};

use super::Control;
use super::control::Item;
use super::markers::{self, Ranges};
use super::setup::{Watch, Watcher};
use crate::client::Externals;
use crate::{Call, Event, Origin, Span, Topic, Value};

/// A call in progress, as [`Setup::on_call`](crate::Setup::on_call) shows it.
pub struct LiveCall<'a> {
    row: &'a Row,
    pub(super) call: &'a rocprof_protocol::tool::Call<'a>,
    external: u64,
}

struct Row {
    name: &'static str,
    function: Function,
    parameters: Vec<&'static str>,
    watchers: Vec<&'static Watch>,
    is_event: bool,
    marker: Option<markers::Role>,
}

pub(super) struct Calls {
    control: Control,
    rows: Vec<Row>,
    externals: &'static Externals,
    ranges: Ranges,
}

fn topic(domain: u64) -> Option<Topic> {
    Some(match domain {
        domain::HIP_RUNTIME => Topic::Hip,
        domain::HIP_COMPILER => Topic::HipCompiler,
        domain::HSA_CORE..=domain::HSA_FINALIZER => Topic::Hsa,
        domain::RCCL => Topic::Rccl,
        domain::MARKER_CONTROL..=domain::MARKER => Topic::Markers,
        _ => return None,
    })
}

impl Calls {
    pub fn new(
        hub: &Hub,
        control: Control,
        topics: &[Topic],
        watchers: Vec<(Vec<Topic>, Watcher)>,
    ) -> Self {
        // Calls may come until the process ends.
        let watchers: &'static [_] = watchers.leak();
        let row = |function: Function| {
            let is_among =
                |topics: &[Topic]| topic(function.domain).is_some_and(|it| topics.contains(&it));
            let [name, declarations] = [function.name, function.declarations]
                .map(|text| str::from_utf8(text.items()).unwrap_or_default());
            Row {
                name,
                function,
                parameters: declarations.split_terminator(',').step_by(2).collect(),
                watchers: watchers
                    .iter()
                    .filter(|(topics, _)| is_among(topics))
                    .map(|(_, watcher)| &**watcher)
                    .collect(),
                is_event: is_among(topics),
                marker: markers::Role::of(name),
            }
        };
        Self {
            control,
            rows: crate::client::functions(hub).map(row).collect(),
            externals: &control.controls().externals,
            ranges: Ranges::default(),
        }
    }

    pub fn rows(&self) -> Vec<bool> {
        self.rows
            .iter()
            .map(|row| row.is_event || !row.watchers.is_empty())
            .collect()
    }

    pub fn wants_times(&self) -> bool {
        self.rows.iter().any(|row| row.is_event)
    }

    #[inline]
    pub fn take(&self, call: &rocprof_protocol::tool::Call<'_>, slot: &mut Slot) {
        let (row, externals) = (&self.rows[call.row as usize], self.externals);
        let external = if call.has_returned {
            slot.external
        } else {
            externals.current()
        };
        let live = LiveCall {
            row,
            call,
            external,
        };
        match row.watchers[..] {
            [only] => only(&live),
            ref all => all.iter().for_each(|watcher| watcher(&live)),
        }
        match (call.has_returned, row.is_event) {
            // An id that a callback has just pushed is for this call too.
            (false, _) => slot.external = externals.current(),
            (true, true) => self.deliver(&live),
            (true, false) => {}
        }
    }

    #[inline(never)]
    fn deliver(&self, live: &LiveCall<'_>) {
        let event = match live.row.marker {
            Some(role) => self.ranges.take(role, live).map(Event::Marker),
            None => Some(Event::Call(Call {
                function: live.function(),
                origin: live.origin(),
                parent: live.call.parent,
                span: Span {
                    start_ns: live.call.start_ns,
                    end_ns: live.call.end_ns,
                },
                arguments: live.arguments(),
                result: live.result(),
            })),
        };
        event
            .into_iter()
            .for_each(|event| self.control.add(Item::Event(event)));
    }
}

impl LiveCall<'_> {
    /// The function's name.
    #[inline]
    pub fn function(&self) -> &'static str {
        self.row.name
    }

    /// False as the call is entered, and true as it is left.
    #[inline]
    pub fn has_returned(&self) -> bool {
        self.call.has_returned
    }

    /// Its thread and ids.
    #[inline]
    pub fn origin(&self) -> Origin {
        Origin {
            thread: self.call.tid,
            correlation: self.call.correlation,
            external: self.external,
            stream: 0,
        }
    }

    /// As in [`Call::arguments`]. What the call is to store is 0 until it has returned.
    pub fn arguments(&self) -> Vec<(&'static str, Value)> {
        let function = &self.row.function;
        let mut words = function
            .words
            .iter()
            .map(|&word| self.call.passed.word(word));
        let values = function.shapes.iter().map_while(|&shape| match shape {
            Shape::Text => Some(Value::Text(
                String::from_utf8_lossy(&self.call.text).into_owned(),
            )),
            Shape::Dim3 => {
                let (both, z) = (words.next()?, words.next()?);
                Some(Value::Dim3([both as u32, (both >> 32) as u32, z as u32]))
            }
            Shape::Output => words.next().and(Some(Value::Address(self.call.output))),
            _ => value(shape, words.next()?),
        });
        self.row.parameters.iter().copied().zip(values).collect()
    }

    /// `None` until it has returned, and for a function that returns nothing.
    pub fn result(&self) -> Option<Value> {
        value(self.row.function.result, self.call.result).filter(|_| self.has_returned())
    }
}

fn value(shape: Shape, word: u64) -> Option<Value> {
    let bits = |width: u32| word & (u64::MAX >> (64 - width));
    Some(match shape {
        Shape::U8 => Value::Unsigned(bits(8)),
        Shape::U16 => Value::Unsigned(bits(16)),
        Shape::U32 => Value::Unsigned(bits(32)),
        Shape::U64 => Value::Unsigned(word),
        Shape::I32 => Value::Signed((word as i32).into()),
        Shape::I64 => Value::Signed(word as i64),
        Shape::Address => Value::Address(word),
        _ => return None,
    })
}
