//! The traps that a caller must guard against are all still there.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::sync::Arc;
use std::{env, ptr, thread};

use rocprof_test_aqlprofile::{Agent, ERROR, Event, INVALID_ARGUMENT, SUCCESS};

use crate::client::Gpu;
use crate::{v1, v2};

const SQ_WAVES: Event = Event {
    block: 6,
    instance: 0,
    id: 4,
    flags: 0,
};
const TCC_HIT: Event = Event {
    block: 12,
    instance: 0,
    id: 17,
    flags: 0,
};
const MI210: [u32; 4] = [1, 8, 104, 1];
const RX_6900: [u32; 4] = [1, 4, 80, 2];

/// Runs the calling test again in a child, where it does `work`, and returns what killed that.
fn fatal_signal(work: impl FnOnce()) -> Option<i32> {
    if env::var_os("AQLPROFILE_TEST_CHILD").is_some() {
        // SAFETY: it only keeps the crash from leaving a core file.
        unsafe { libc::prctl(libc::PR_SET_DUMPABLE, 0) };
        work();
        std::process::exit(0);
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child
        .args(["--exact", thread::current().name().unwrap()])
        .env("AQLPROFILE_TEST_CHILD", "1");
    child.output().unwrap().status.signal()
}

#[test]
fn a_block_that_the_target_lacks_is_a_segfault() {
    let gpu = Gpu::new("gfx1030", RX_6900);
    assert_eq!(gpu.block("TCC"), Err(ERROR));
    assert_eq!(
        fatal_signal(|| drop(gpu.create(&[TCC_HIT]))),
        Some(libc::SIGSEGV)
    );
}

#[test]
fn the_ninth_of_gfx12s_sixteen_slots_aborts() {
    let gpu = Gpu::new("gfx1201", [1, 4, 64, 2]);
    assert!(gpu.create(&[SQ_WAVES; 8]).is_ok());
    assert_eq!(
        fatal_signal(|| drop(gpu.create(&[SQ_WAVES; 9]))),
        Some(libc::SIGABRT)
    );
}

#[test]
fn too_many_events_are_a_bare_error_and_the_hidden_one_counts() {
    let gpu = Gpu::new("gfx90a", MI210);
    assert_eq!(gpu.create(&[TCC_HIT; 5]).err(), Some(ERROR));
    let mut events = [SQ_WAVES; 8];
    assert!(gpu.create(&events).is_ok());
    events[7] = Event {
        id: 5,
        flags: 2,
        ..SQ_WAVES
    };
    assert_eq!(gpu.create(&events).err(), Some(ERROR));
    assert_eq!(
        Gpu::new("gfx906", [1, 4, 60, 1]).create(&events[7..]).err(),
        Some(INVALID_ARGUMENT)
    );
}

#[test]
fn an_event_out_of_range_is_masked_and_any_instance_is_built() {
    let gpu = Gpu::new("gfx90a", MI210);
    let [plain, large] = [17, 17 + 1024].map(|id| gpu.create(&[Event { id, ..TCC_HIT }]).unwrap());
    assert_eq!(
        plain.words(&plain.packets.start),
        large.words(&large.packets.start)
    );
    let (absent, mut valid) = (
        Event {
            instance: 40,
            ..TCC_HIT
        },
        1,
    );
    assert_eq!(
        (
            v2::aqlprofile_validate_pmc_event(gpu.0, &absent, &mut valid),
            valid
        ),
        (ERROR, 0)
    );
    assert!(gpu.create(&[absent]).is_ok());
}

#[test]
fn an_unknown_target_registers_and_then_fails() {
    assert_eq!(Gpu::new("gfx90c", [1, 1, 8, 1]).block("SQ"), Err(ERROR));
}

#[test]
fn a_second_model_without_an_address_gets_the_tables_of_the_first() {
    let [_, radeon] = [(c"gfx90a", MI210), (c"gfx1030", RX_6900)].map(|(target, counts)| {
        let (info, mut handle) = (
            v2::AgentInfo {
                target: target.as_ptr(),
                counts,
            },
            0,
        );
        // SAFETY: the target is a C string.
        unsafe { v2::aqlprofile_register_agent(&mut handle, &info) };
        Gpu(handle)
    });
    assert_eq!(
        (radeon.block("GL2C"), radeon.block("TCC")),
        (Err(ERROR), Ok((12, 32)))
    );
}

#[test]
fn the_sizes_that_v1_states_are_too_small() {
    let agent = Agent::new("gfx942", [8, 32, 304, 1]).unwrap();
    v1::AGENTS.lock().unwrap().insert(1, Arc::new(agent));
    let events: Vec<_> = (0..64)
        .map(|n| v1::EventV1 {
            block: 13,
            instance: n % 16,
            id: n / 16,
        })
        .collect();
    let [results, commands] = [(); 2].map(|()| v1::Descriptor {
        start: ptr::null_mut(),
        bytes: 0,
    });
    let mut profile = v1::Profile {
        agent: 1,
        kind: 0,
        events: events.as_ptr(),
        event_count: 64,
        parameters: ptr::null(),
        parameter_count: 0,
        results,
        commands,
    };
    let mut stated = [0u32; 2];
    // SAFETY: the profile is whole, and both attributes take a number.
    unsafe {
        for (attribute, size) in (0..).zip(&mut stated) {
            v1::hsa_ven_amd_aqlprofile_get_info(&mut profile, attribute, (&raw mut *size).cast());
        }
        assert_eq!(
            v1::hsa_ven_amd_aqlprofile_start(&mut profile, None),
            SUCCESS
        );
    }
    assert_eq!(stated, [8192, 6144]);
    assert_eq!(
        [profile.commands.bytes, profile.results.bytes],
        [266_240, 16_384]
    );
    assert_eq!(
        [size_of::<v1::Profile>(), size_of::<v1::Sample>()],
        [80, 32]
    );
}
