//! Runs real ROCm programs on the virtual GPU, and reads back what the GPU really did.
//!
//! ```no_run
//! use rocprof_test_harness::{Rig, on_each_rocm};
//!
//! on_each_rocm(|rocm| {
//!     let rig = Rig::new(rocm, &["gfx90a"]);
//!     rig.run(rig.command(rig.fixture("steps")).args(["launch=3", "sync"])).succeeded();
//!     assert_eq!(rig.truth().named("busy").count(), 3);
//! });
//! ```
//!
//! [`Rig`] and [`product`] are for tests, and panic when something is amiss.

mod cache;
mod cargo;
mod container;
mod fixture;
mod machine;
mod model;
mod process;
mod rig;
mod rocm;
#[cfg(feature = "synthetic")]
pub mod synthetic;
mod topology;
mod truth;

pub use cache::root as cache_root;
pub use cargo::{example, library, product};
pub use container::in_container;
pub use fixture::{Kind, fixture, fixture_from};
pub use machine::Machine;
pub use process::{Finished, Running, send_signal};
pub use rig::Rig;
pub use rocm::{Rocm, on_each_rocm, on_every_rocm, on_rocm_7};
pub use truth::{Action, Counting, Dispatch, Transfer, Truth};
