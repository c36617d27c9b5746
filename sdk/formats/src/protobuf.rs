//! The protobuf wire format. Perfetto traces stream through it, with no message built in memory.

use std::borrow::Cow;

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// Appends the fields of a message.
pub(crate) struct Encoder<'a>(pub &'a mut Vec<u8>);

impl Encoder<'_> {
    #[inline]
    pub fn varint(&mut self, value: u64) {
        if value < 0x80 {
            return self.0.push(value as u8);
        }
        let mut bytes = [0; 16];
        let length = spell(value, &mut bytes, 0);
        self.append(bytes, length);
    }

    /// A copy of fixed size and a cut are several times faster than a copy of any size.
    #[inline]
    fn append(&mut self, bytes: [u8; 16], length: usize) {
        let end = self.0.len() + length;
        self.0.extend_from_slice(&bytes);
        self.0.truncate(end);
    }

    /// A message of two numbers, the first below 128, with ids below 16. Most of a trace is these.
    #[inline]
    pub fn pair(
        &mut self,
        field: u64,
        (key_field, key): (u64, u8),
        (value_field, value): (u64, u64),
    ) {
        let tags = [field << 3 | DELIMITED, key_field << 3, value_field << 3];
        debug_assert!(key < 0x80 && tags.iter().all(|tag| *tag < 0x80));
        let mut bytes = [0; 16];
        bytes[..5].copy_from_slice(&[tags[0] as u8, 0, tags[1] as u8, key, tags[2] as u8]);
        let length = spell(value, &mut bytes, 5);
        bytes[1] = length as u8 - 2;
        self.append(bytes, length);
    }

    #[inline]
    pub fn number(&mut self, field: u64, value: impl Into<u64>) -> &mut Self {
        self.varint(field << 3 | VARINT);
        self.varint(value.into());
        self
    }

    #[inline]
    pub fn fixed(&mut self, field: u64, bits: u64) -> &mut Self {
        self.varint(field << 3 | FIXED_64);
        self.0.extend_from_slice(&bits.to_le_bytes());
        self
    }

    pub fn text(&mut self, field: u64, text: &str) -> &mut Self {
        self.varint(field << 3 | DELIMITED);
        self.varint(text.len() as u64);
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    #[inline]
    pub fn message(&mut self, field: u64, write: impl FnOnce(&mut Self)) -> &mut Self {
        self.varint(field << 3 | DELIMITED);
        self.0.push(0);
        let start = self.0.len();
        write(self);
        let length = self.0.len() - start;
        self.0[start - 1] = length as u8;
        if length >= 0x80 {
            self.0[start - 1] |= 0x80;
            self.varint(length as u64 >> 7);
            let added = self.0.len() - start - length;
            self.0[start..].rotate_right(added);
        }
        self
    }
}

/// Writes a varint from `at`, and returns where it ends.
#[inline]
fn spell(mut value: u64, bytes: &mut [u8; 16], mut at: usize) -> usize {
    while value >= 0x80 {
        bytes[at] = value as u8 | 0x80;
        (value, at) = (value >> 7, at + 1);
    }
    bytes[at] = value as u8;
    at + 1
}

/// The value of one field: a number of any width, or the bytes of a text or message.
#[derive(Clone, Copy, Default)]
pub(crate) struct Field<'a> {
    pub number: u64,
    pub bytes: &'a [u8],
}

impl<'a> Field<'a> {
    pub fn text(self) -> Cow<'a, str> {
        String::from_utf8_lossy(self.bytes)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("not protobuf")]
pub(crate) struct Malformed;

pub(crate) fn take_varint(bytes: &mut &[u8]) -> Result<u64, Malformed> {
    let mut value = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.split_off_first().ok_or(Malformed)?;
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(Malformed)
}

/// Visits the fields of a message, each with its id.
pub(crate) fn for_each_field<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(u64, Field<'a>) -> Result<(), Malformed>,
) -> Result<(), Malformed> {
    while !message.is_empty() {
        let (tag, mut field) = (take_varint(&mut message)?, Field::default());
        match tag & 7 {
            VARINT => field.number = take_varint(&mut message)?,
            DELIMITED => {
                let length = take_varint(&mut message)? as usize;
                field.bytes = message.split_off(..length).ok_or(Malformed)?;
            }
            wire @ (FIXED_64 | FIXED_32) => {
                let bytes = message.split_off(..if wire == FIXED_64 { 8 } else { 4 });
                let from_top = bytes.ok_or(Malformed)?.iter().rev();
                field.number = from_top.fold(0, |bits, &byte| bits << 8 | u64::from(byte));
            }
            _ => return Err(Malformed),
        }
        visit(tag >> 3, field)?;
    }
    Ok(())
}

/// The last field with each of these ids.
pub(crate) fn fields<const N: usize>(
    message: &[u8],
    ids: [u64; N],
) -> Result<[Option<Field<'_>>; N], Malformed> {
    let mut found = [None; N];
    for_each_field(message, |id, field| {
        if let Some(at) = ids.iter().position(|wanted| *wanted == id) {
            found[at] = Some(field);
        }
        Ok(())
    })?;
    Ok(found)
}
