//! The library of ROCm 6.2 and 6.3, which cannot be told where a GPU is on the bus.

mod v1;
mod v2;
