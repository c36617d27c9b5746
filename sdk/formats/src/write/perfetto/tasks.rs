//! Keeps processes and threads apart. The engine knows them by number alone, and numbers repeat
//! from host to host.

use foldhash::HashSet;

use super::packets::{Packets, Task};

/// Linux's own ids stay below this.
const FIRST_STAND_IN: u32 = 1 << 22;

/// No task is described in fewer bytes.
const TASK_BYTES: u64 = 16;

pub(super) enum Tasks {
    /// A trace of our own: a task has its real number, unless an earlier process had it.
    Own {
        taken: HashSet<u32>,
        last_stand_in: u32,
        /// The number shown for the current process.
        pid: u32,
    },
    /// A part of a shared trace: tasks are numbered once its place there is known.
    Shared(Vec<Task>),
}

impl Tasks {
    pub fn own() -> Self {
        Self::Own {
            taken: HashSet::default(),
            last_stand_in: FIRST_STAND_IN,
            pid: 0,
        }
    }

    /// A process comes before its threads.
    pub fn add(&mut self, packets: &mut Packets, mut task: Task) {
        let (taken, last_stand_in, pid) = match self {
            Self::Shared(tasks) => return tasks.push(task),
            Self::Own {
                taken,
                last_stand_in,
                pid,
            } => (taken, last_stand_in, pid),
        };
        let mut claim = |id: u32| {
            if (1..FIRST_STAND_IN).contains(&id) && taken.insert(id) {
                return id;
            }
            *last_stand_in += 1;
            *last_stand_in
        };
        match &mut task.tid {
            None => *pid = claim(task.pid),
            Some(tid) if *tid == task.pid => *tid = *pid,
            Some(tid) => *tid = claim(*tid),
        }
        task.pid = *pid;
        task.describe(&mut packets.output.buffer);
    }
}

/// Describes the tasks of a part that starts at `offset`. Numbers that follow from the offset are
/// unique with no record of those in use, for as much of a file as the engine can load.
pub(super) fn describe_at(offset: u64, tasks: Vec<Task>) -> Vec<u8> {
    let (mut buffer, mut pid) = (Vec::new(), 0);
    for (mut task, id) in tasks.into_iter().zip(offset / TASK_BYTES + 1..) {
        let id = (id % i32::MAX as u64) as u32;
        match &mut task.tid {
            None => pid = id,
            Some(tid) if *tid == task.pid => *tid = pid,
            Some(tid) => *tid = id,
        }
        task.pid = pid;
        task.describe(&mut buffer);
    }
    buffer
}
