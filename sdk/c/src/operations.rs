//! The operations of each kind of tracing, and the arguments of those that are functions.

use std::ffi::CStr;

use crate::Outcome;
use crate::abi::*;

pub struct Family {
    /// Its kind in each of the lists of kinds.
    pub callback: u32,
    pub buffer: u32,
    pub extended: Option<u32>,
    pub request: u32,
    /// The sizes of its library's two unions.
    pub argument_words: u8,
    pub result_words: u8,
    pub operations: &'static [Operation],
}

pub struct Operation {
    pub name: &'static CStr,
    pub aliases: &'static [&'static str],
    pub parameters: &'static [Parameter],
    /// Each word of the call, and its offset in the structure, in order of offset.
    pub moves: &'static [(u8, u8)],
    pub returns: Returns,
}

pub struct Parameter {
    pub name: &'static CStr,
    pub type_name: &'static CStr,
    pub offset: usize,
    pub bytes: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Signed,
    Unsigned,
    Address,
    Text,
    Float,
    Dim3,
    Bytes,
}

#[derive(Clone, Copy)]
pub enum Returns {
    Nothing,
    HalfWord,
    Word,
    /// The address of a `hipChannelFormatDesc`.
    ChannelFormat,
}

include!(concat!(env!("OUT_DIR"), "/operations.rs"));

#[derive(Clone, Copy)]
pub enum Kind {
    Callback(u32),
    Buffer(u32),
}

/// Without its `ROCPROFILER_` and whatever else `prefix` has.
pub fn short_name(names: &[&'static CStr], number: u32, prefix: &str) -> Option<&'static CStr> {
    Some(&names.get(number as usize)?["ROCPROFILER_".len() + prefix.len()..])
}

impl Kind {
    pub fn name(self) -> Outcome<&'static CStr> {
        let name = match self {
            Kind::Callback(kind) => {
                short_name(CALLBACK_TRACING_KIND_NAMES, kind, "CALLBACK_TRACING_")
            }
            Kind::Buffer(kind) => short_name(BUFFER_TRACING_KIND_NAMES, kind, "BUFFER_TRACING_"),
        };
        name.ok_or(STATUS_ERROR_KIND_NOT_FOUND)
    }

    pub fn family(self) -> Option<&'static Family> {
        FAMILIES.iter().find(|family| match self {
            Kind::Callback(kind) => family.callback == kind,
            Kind::Buffer(kind) => family.buffer == kind || family.extended == Some(kind),
        })
    }

    /// Their names, by number. It fails for a kind that cannot be traced.
    pub fn operations(self) -> Outcome<Vec<&'static CStr>> {
        let names = self.enumerators()?;
        let named = (0..names.len() as u32).filter_map(|number| short_name(names, number, ""));
        let functions = self
            .family()
            .into_iter()
            .flat_map(|family| family.operations);
        Ok(named
            .chain(functions.map(|operation| operation.name))
            .collect())
    }

    pub fn operation_name(self, operation: i32) -> Outcome<&'static CStr> {
        let function = self
            .family()
            .and_then(|family| family.operations.get(operation as usize));
        let named = short_name(self.enumerators()?, operation as u32, "");
        function
            .map(|it| it.name)
            .or(named)
            .ok_or(STATUS_ERROR_OPERATION_NOT_FOUND)
    }

    fn enumerators(self) -> Outcome<&'static [&'static CStr]> {
        use Kind::*;
        Ok(match self {
            _ if self.family().is_some() => &[],
            Callback(CALLBACK_TRACING_CODE_OBJECT) => CODE_OBJECT_OPERATION_NAMES,
            Callback(CALLBACK_TRACING_KERNEL_DISPATCH) | Buffer(BUFFER_TRACING_KERNEL_DISPATCH) => {
                KERNEL_DISPATCH_OPERATION_NAMES
            }
            Callback(CALLBACK_TRACING_MEMORY_COPY) | Buffer(BUFFER_TRACING_MEMORY_COPY) => {
                MEMORY_COPY_OPERATION_NAMES
            }
            Callback(CALLBACK_TRACING_MEMORY_ALLOCATION)
            | Buffer(BUFFER_TRACING_MEMORY_ALLOCATION) => MEMORY_ALLOCATION_OPERATION_NAMES,
            Buffer(BUFFER_TRACING_SCRATCH_MEMORY) => SCRATCH_MEMORY_OPERATION_NAMES,
            Callback(CALLBACK_TRACING_NONE) | Buffer(BUFFER_TRACING_NONE) => {
                return Err(STATUS_ERROR_KIND_NOT_FOUND);
            }
            _ => return self.name().and(Err(STATUS_ERROR_NOT_IMPLEMENTED)),
        })
    }
}
