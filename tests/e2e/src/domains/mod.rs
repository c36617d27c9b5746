//! What the tests and the benchmark of tracing share: the programs of `fixtures/domains`, a way to
//! run them under `rocprofv3`, and SQL over what it wrote.

mod database;
mod lab;
pub mod programs;

pub use database::Database;
pub use lab::{
    Lab, assert_has, assert_says, eventually, exports, has_tool, members, on_each, on_one,
    on_release,
};
