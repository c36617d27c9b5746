//! The command processor: it runs the PM4 commands that a vendor packet points to.

use crate::registers::{opcode, perfmon, register};

use crate::engine::Context;
use crate::fault;
use crate::memory::AddressSpace;
use crate::view::View;

/// The commands of one packet.
pub struct Commands(View);

impl Commands {
    /// From the `INDIRECT_BUFFER` command that the packet holds.
    pub fn at([header, low, high, control]: [u32; 4], memory: AddressSpace) -> Self {
        if opcode_of(header) != opcode::INDIRECT_BUFFER {
            fault(format_args!("a PM4 packet starts with {header:#x}"));
        }
        let address = u64::from(high) << 32 | u64::from(low);
        Self(memory.view(address, 4 * u64::from(control & 0xf_ffff)))
    }

    /// Whether nothing happens until the queue's kernels have ended.
    pub fn wait_for_idle(&self) -> bool {
        opcode_of(self.0.read(0)) == opcode::EVENT_WRITE
    }

    /// Returns what they did to the counters, if anything.
    pub fn run(&self, enabled: &mut bool, context: &mut Context) -> Option<&'static str> {
        let mut processor = Processor {
            was_enabled: *enabled,
            enabled,
            context,
            action: None,
            swapped: 0,
        };
        processor.run(self.0, u8::MAX);
        processor.action
    }
}

fn opcode_of(header: u32) -> u8 {
    if header >> 30 != 3 {
        fault(format_args!("{header:#x} is not a PM4 command"));
    }
    (header >> 8) as u8
}

struct Processor<'a, 'b> {
    context: &'a mut Context<'b>,
    /// The queue's `COMPUTE_PERFCOUNT_ENABLE`.
    enabled: &'a mut bool,
    /// What it was before these commands. The start commands set it too, but AMD's tools do not
    /// rely on that, so here it is too late.
    was_enabled: bool,
    action: Option<&'static str>,
    /// What the last atomic operation found.
    swapped: u64,
}

impl Processor<'_, '_> {
    /// `dies` has a bit for each die that runs the commands.
    fn run(&mut self, mut rest: View, dies: u8) {
        while rest.bytes() > 0 {
            let header: u32 = rest.read(0);
            let mut bytes = 4 * u64::from((header >> 16 & 0x3fff) + 2);
            let command = rest.part(0, bytes);
            match opcode_of(header) {
                opcode::SET_UCONFIG_REG => self.set(command.read(4), dies),
                opcode::SET_SH_REG => self.set_in_queue(command.read(4)),
                opcode::COPY_DATA => self.copy(command.read(4), dies),
                opcode::PRED_EXEC => {
                    let operand: u32 = command.read(4);
                    let guarded = rest.part(bytes, 4 * u64::from(operand & 0x3fff));
                    self.run(guarded, (operand >> 24) as u8);
                    bytes += guarded.bytes();
                }
                kind @ (opcode::ATOMIC_MEM
                | opcode::WAIT_REG_MEM
                | opcode::DMA_DATA
                | opcode::WRITE_DATA) => self.access_memory(kind, command, dies),
                opcode::ACQUIRE_MEM | opcode::EVENT_WRITE => {}
                other => fault(format_args!("unknown PM4 opcode {other:#x}")),
            }
            rest = rest.part(bytes, rest.bytes() - bytes);
        }
    }

    fn each(&self, dies: u8) -> impl Iterator<Item = usize> + use<> {
        (0..self.context.gpu.layout.dies as usize).filter(move |die| dies >> die & 1 == 1)
    }

    fn set(&mut self, [offset, value]: [u32; 2], dies: u8) {
        let address = register::UCONFIG_BASE + offset;
        if address != register::CP_PERFMON_CNTL {
            return self
                .each(dies)
                .for_each(|die| self.context.counters.write(die, address, value));
        }
        self.context.counters.control(value, self.was_enabled);
        self.action = Some(match value & !perfmon::SAMPLE {
            perfmon::COUNT if value == perfmon::COUNT => "start",
            perfmon::COUNT => "read",
            _ => "stop",
        });
    }

    /// The commands with which the runtime fetches PC samples.
    fn access_memory(&mut self, kind: u8, command: View, dies: u8) {
        const SWAP_64: u32 = 39;
        const MEMORY_EQUALS: u32 = 0x13;
        let (memory, control, address) =
            (self.context.memory, command.read::<u32>(4), command.read(8));
        for _ in self.each(dies) {
            match kind {
                opcode::ATOMIC_MEM if control & 0x7f == SWAP_64 => {
                    self.swapped = memory
                        .view(address, 8)
                        .atomic_u64(0)
                        .swap(command.read(16), std::sync::atomic::Ordering::AcqRel);
                }
                // Only this thread could change the value, so a wait would never end.
                opcode::WAIT_REG_MEM
                    if control == MEMORY_EQUALS
                        && memory.view(address, 4).read::<u32>(0) == command.read::<u32>(16) => {}
                opcode::DMA_DATA => memory.copy(
                    command.read(16),
                    address,
                    (command.read::<u32>(24) & 0x3ff_ffff).into(),
                ),
                opcode::WRITE_DATA => memory.view(address, 4).write(0, command.read::<u32>(16)),
                _ => fault(format_args!(
                    "PM4 opcode {kind:#x} with {control:#x} cannot complete"
                )),
            }
        }
    }

    fn set_in_queue(&mut self, [offset, value]: [u32; 2]) {
        if register::SH_BASE + offset != register::COMPUTE_PERFCOUNT_ENABLE {
            fault(format_args!("a queue has no register {offset:#x}"));
        }
        *self.enabled = value & 1 == 1;
        self.action = Some(if *self.enabled { "enable" } else { "disable" });
    }

    fn copy(&mut self, [control, source, _, low, high]: [u32; 5], dies: u8) {
        let (from, to) = (control & 0xf, control >> 8 & 0xf);
        if (from, to) == (6, 2) {
            let target = self
                .context
                .memory
                .view(u64::from(high) << 32 | u64::from(low), 8);
            return target.write(0, self.swapped);
        }
        if !matches!((from, to), (0 | 4, 2 | 5)) {
            fault(format_args!(
                "COPY_DATA {control:#x} is not from a register to memory"
            ));
        }
        let target = self
            .context
            .memory
            .view(u64::from(high) << 32 | u64::from(low), 4);
        for die in self.each(dies) {
            target.write(0, self.context.counters.read(die, source));
        }
    }
}
