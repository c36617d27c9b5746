//! The protobuf wire format. Perfetto traces are streamed through it with no message built in memory.

const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;

/// Appends the fields of a message.
pub(crate) struct Encoder<'a>(pub &'a mut Vec<u8>);

impl Encoder<'_> {
    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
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
