//! Reads programs and libraries: their GPU code, functions, source lines and unwinding rules.

pub mod code_object;
pub mod disassembly;
pub mod symbols;
