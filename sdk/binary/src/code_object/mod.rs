//! Finds the AMD GPU code in programs and libraries, and reads its kernels' metadata.
//!
//! It reads HIP and OpenMP programs, shared and static libraries, object files, offload bundles
//! (compressed or not), `.kpack` archives and bare code objects, and needs no ROCm.
//!
//! ```no_run
//! use rocprof_binary::code_object::{CodeObject, Format, for_each_image};
//!
//! for_each_image(&std::fs::read("app")?, &mut |image| {
//!     if image.format() == Format::Machine {
//!         let object = CodeObject::parse(image.bytes)?;
//!         println!("{}: {} kernels", object.target, object.kernels.len());
//!     }
//!     Ok(())
//! })?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bundle;
mod container;
mod elf;
mod error;
mod image;
mod kpack;
mod target;

pub use container::for_each_image;
pub use elf::{CodeObject, Kernel};
pub use error::Error;
pub use image::{Format, Image};
pub use target::TargetId;
