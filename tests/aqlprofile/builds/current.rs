//! The library as of August 2025.

mod v1;
mod v2;
mod v2_agent_info;
