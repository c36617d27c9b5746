//! A stand-in for the amdgpu kernel driver and the GPUs behind it, preloaded under the real ROCm
//! runtimes. It runs no shaders: it consumes packets, moves bytes, keeps time and logs what it did.
//!
//! It shares no code with the product, so that a mistake made there is not repeated here.
//! `tests/virtual-gpu/README.md` says what is modelled, and how strictly.

mod aql;
mod buffers;
mod builtin;
mod clock;
mod counters;
mod device_info;
mod driver;
mod drm;
mod engine;
mod events;
mod interpose;
mod ioctl;
mod kernels;
mod machine;
mod memory;
mod pm4;
mod registers;
mod sampling;
mod sdma;
mod truth;
mod view;

/// Ends the process, as the runtimes do when a real GPU reports a fault.
fn fault(what: std::fmt::Arguments) -> ! {
    eprintln!("virtual GPU: fault: {what}");
    std::process::abort()
}
