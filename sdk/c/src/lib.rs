//! `librocprofiler-sdk.so.1`: the C ABI of the core of rocprofiler-sdk 1.0. `include/` declares it.
//!
//! To the injected library this is one more tool, and each [`context`] is a subscriber. [`exports`]
//! has the functions that tools call, and [`listen`] turns what the hooks publish into their records.

mod abi;
mod buffer;
mod catch;
mod clients;
mod context;
mod counters;
mod exports;
mod later;
mod listen;
mod loader;
mod operations;

/// An error is a `rocprofiler_status_t`.
type Outcome<T = ()> = Result<T, u32>;
