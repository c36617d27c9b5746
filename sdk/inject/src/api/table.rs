//! The stubs and rows that the build makes from the tables of `rocprof_abi::api`.
#![allow(unsafe_code, non_snake_case)]

use std::arch::naked_asm;

use rocprof_abi::table::Table;
use rocprof_protocol::live::Tracing;
use rocprof_protocol::live::definition::{Shape, domain};

use super::entry::{enter, enter_marker, enter_quickly};
use super::{DIRECT, Function, Role, StreamSource};

/// The row travels in `xmm2`, which no function of these APIs takes an argument in.
macro_rules! stub {
    ($(#[$export:meta])? $name:ident $row:literal $entry:path) => {
        #[unsafe(naked)]
        $(#[$export])?
        unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "mov r11, qword ptr [rip + {direct} + 8 * {row}]",
                "test r11, r11",
                "jz 2f",
                "jmp r11",
                "2: mov r11d, {row}",
                "movq xmm2, r11",
                "jmp {entry}",
                ".cfi_endproc",
                direct = sym DIRECT,
                row = const $row,
                entry = sym $entry,
            )
        }
    };
}

include!(concat!(env!("OUT_DIR"), "/functions.rs"));
