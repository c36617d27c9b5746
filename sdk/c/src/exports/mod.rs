//! The functions that tools call, by header.
//!
//! A pointer that may be null is an `Option`, and one that is only written points to a `MaybeUninit`.
//! An exception from a tool's iteration callback passes through to that tool, as it would in C++.
#![allow(unsafe_code)]

mod agents;
mod arguments;
mod contexts;
mod counters;
mod lacking;
mod names;
mod registration;
mod tracing;

use std::mem::MaybeUninit;
use std::slice;

use crate::Outcome;
use crate::abi::{STATUS_ERROR_INVALID_ARGUMENT, STATUS_SUCCESS};

type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// Exports functions whose bodies give an [`Outcome`], as functions that return a status.
macro_rules! exports {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name($($parameter: $type),*) -> u32 {
            $crate::exports::status(|| $body)
        }
    )*};
}
use exports;

fn status(work: impl FnOnce() -> Outcome) -> u32 {
    work().err().unwrap_or(STATUS_SUCCESS)
}

/// For a status that a tool's callback has returned.
fn outcome(status: u32) -> Outcome {
    if status == STATUS_SUCCESS {
        Ok(())
    } else {
        Err(status)
    }
}

fn given<T>(argument: Option<T>) -> Outcome<T> {
    argument.ok_or(STATUS_ERROR_INVALID_ARGUMENT)
}

fn put<T>(place: Out<'_, T>, value: T) -> Outcome {
    given(place)?.write(value);
    Ok(())
}

fn put_if_wanted<T>(place: Out<'_, T>, value: T) {
    let _ = put(place, value);
}

/// A tool's array, which comes as a pointer and, in the next argument, a count.
#[repr(transparent)]
struct List<T>(*const T);

impl<T> List<T> {
    fn of(&self, count: usize) -> Outcome<&[T]> {
        match (count, self.0.is_null()) {
            (0, _) => Ok(&[]),
            (_, true) => Err(STATUS_ERROR_INVALID_ARGUMENT),
            // SAFETY: only a tool makes a `List`, and callers pass the count that came with it.
            (_, false) => Ok(unsafe { slice::from_raw_parts(self.0, count) }),
        }
    }
}

fn set_once<T>(place: &mut Option<T>, service: T) -> Outcome {
    if place.is_some() {
        return Err(crate::abi::STATUS_ERROR_SERVICE_ALREADY_CONFIGURED);
    }
    *place = Some(service);
    Ok(())
}
