//! Counter and metric definitions per gfx target.

pub mod eval;
pub mod expr;
pub mod xml;
