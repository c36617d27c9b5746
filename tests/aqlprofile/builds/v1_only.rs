//! The library of ROCm 5.

mod v1;
