//! Walks the outer objects and lists of a JSON file, and parses one inner value at a time.

use std::fmt::Display;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use rocprof_events::{Error, Result};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::read::failure;
use crate::read::open::{self, Bytes};

const READ_BYTES: usize = 1 << 20;
/// The largest real value, a list of GPU caches, takes about 100 kB.
const VALUE_LIMIT_BYTES: usize = 64 << 20;
/// Lists and objects are skipped piece by piece down to this depth, as those above it can be huge.
const SKIP_DEPTH: u32 = 2;

/// The file ended inside a value.
#[derive(Debug, thiserror::Error)]
#[error("{}: the file breaks off at line {line}", path.display())]
pub(super) struct CutShort {
    path: PathBuf,
    pub line: usize,
}

pub(super) struct Stream {
    path: PathBuf,
    reader: Bytes,
    buffer: Vec<u8>,
    at: usize,
    has_ended: bool,
    /// The line and column at which the buffer starts, from 0.
    origin: (usize, usize),
    /// An object or list has just been opened, so no comma is due.
    is_first: bool,
}

impl Stream {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            reader: open::text(path).map_err(|cause| failure(path, cause))?,
            buffer: Vec::new(),
            at: 0,
            has_ended: false,
            origin: (0, 0),
            is_first: false,
        })
    }

    fn place(&self, at: usize) -> (usize, usize) {
        let (passed, (line, column)) = (&self.buffer[..at], self.origin);
        match memchr::memrchr(b'\n', passed) {
            Some(last) => (
                line + memchr::memchr_iter(b'\n', passed).count(),
                at - last - 1,
            ),
            None => (line, column + at),
        }
    }

    /// An error that names the file and the place reached.
    pub fn error(&self, cause: impl Display) -> Error {
        let (line, column) = self.place(self.at);
        failure(
            &self.path,
            format!("line {}, column {}: {cause}", line + 1, column + 1),
        )
    }

    fn read_more(&mut self) -> Result<()> {
        if self.has_ended {
            let (path, (line, _)) = (self.path.clone(), self.place(self.buffer.len()));
            return Err(CutShort {
                path,
                line: line + 1,
            }
            .into());
        }
        self.origin = self.place(self.at);
        self.buffer.drain(..std::mem::take(&mut self.at));
        if self.buffer.len() > VALUE_LIMIT_BYTES {
            return Err(self.error(format!("a value of over {} MiB", VALUE_LIMIT_BYTES >> 20)));
        }
        let wanted = READ_BYTES.max(self.buffer.len());
        self.has_ended = match (&mut self.reader)
            .take(wanted as u64)
            .read_to_end(&mut self.buffer)
        {
            Ok(count) => count < wanted,
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => true,
            Err(error) => return Err(failure(&self.path, error)),
        };
        Ok(())
    }

    pub fn peek(&mut self) -> Result<u8> {
        loop {
            match self.buffer.get(self.at) {
                Some(byte) if byte.is_ascii_whitespace() => self.at += 1,
                Some(&byte) => return Ok(byte),
                None => self.read_more()?,
            }
        }
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.peek()? != mark {
            return Err(self.error(format!("expected '{}'", char::from(mark))));
        }
        self.at += 1;
        Ok(())
    }

    /// Steps into a list (`[`) or an object (`{`).
    pub fn enter(&mut self, opening: u8) -> Result<()> {
        self.is_first = true;
        self.expect(opening)
    }

    fn has_more(&mut self, closing: u8) -> Result<bool> {
        let is_first = std::mem::take(&mut self.is_first);
        if self.peek()? == closing {
            self.at += 1;
            return Ok(false);
        }
        if !is_first {
            self.expect(b',')?;
        }
        Ok(true)
    }

    /// Whether an element is next. If not, the list has been left.
    pub fn next_element(&mut self) -> Result<bool> {
        self.has_more(b']')
    }

    /// The key of the member whose value is next. At the end, the object has been left.
    pub fn next_key(&mut self) -> Result<Option<String>> {
        if !self.has_more(b'}')? {
            return Ok(None);
        }
        let key = self.value()?;
        self.expect(b':').map(|()| Some(key))
    }

    pub fn value<T: DeserializeOwned>(&mut self) -> Result<T> {
        loop {
            self.peek()?;
            let rest = &self.buffer[self.at..];
            let mut values = serde_json::Deserializer::from_slice(rest).into_iter();
            match values.next() {
                // A number may go on in what has not been read yet.
                Some(Ok(value))
                    if values.byte_offset() < rest.len()
                        || !rest[rest.len() - 1].is_ascii_digit() =>
                {
                    self.at += values.byte_offset();
                    return Ok(value);
                }
                Some(Err(error)) if !is_incomplete(rest) => {
                    let text = error.to_string();
                    let cause = text
                        .rsplit_once(" at line ")
                        .map_or(&*text, |(cause, _)| cause);
                    return Err(self.error(format!(
                        "in the value that starts here: {}",
                        rocprof_text::elide(cause, 200)
                    )));
                }
                _ => self.read_more()?,
            }
        }
    }

    /// Visits the elements of a list. A refusal by `visit` is reported with its place.
    pub fn each<T: DeserializeOwned>(
        &mut self,
        mut visit: impl FnMut(T) -> Result<Verdict>,
    ) -> Result<()> {
        self.enter(b'[')?;
        while self.next_element()? {
            visit(self.value()?)?.map_err(|cause| self.error(cause))?;
        }
        Ok(())
    }

    pub fn list<T: DeserializeOwned>(&mut self) -> Result<Vec<T>> {
        let mut all = Vec::new();
        self.enter(b'[')?;
        while self.next_element()? {
            all.push(self.value()?);
        }
        Ok(all)
    }

    pub fn skip(&mut self) -> Result<()> {
        self.skip_below(SKIP_DEPTH)
    }

    fn skip_below(&mut self, depth: u32) -> Result<()> {
        match self.peek()? {
            b'[' if depth > 0 => self.each(|IgnoredAny| Ok(Ok(()))),
            b'{' if depth > 0 => {
                self.enter(b'{')?;
                while self.next_key()?.is_some() {
                    self.skip_below(depth - 1)?;
                }
                Ok(())
            }
            _ => self.value().map(|IgnoredAny| ()),
        }
    }

    /// Fails if anything follows the document, such as a second one.
    pub fn finish(&mut self) -> Result<()> {
        match self.peek() {
            Ok(_) => Err(self.error("text follows the end of the document")),
            Err(error) if error.is::<CutShort>() => Ok(()),
            Err(error) => Err(error),
        }
    }
}

/// What is wrong with a record that was well formed.
pub(super) type Verdict = std::result::Result<(), String>;

/// Whether the bytes are sound as far as they go, and stop inside their first value.
fn is_incomplete(bytes: &[u8]) -> bool {
    // A number cut after its sign, point or exponent is reported as invalid, not as unfinished.
    let sound = bytes.iter().rposition(|byte| !b"-+.eE".contains(byte));
    let bytes = &bytes[..sound.map_or(0, |last| last + 1)];
    let mut values = serde_json::Deserializer::from_slice(bytes).into_iter::<IgnoredAny>();
    values
        .next()
        .is_none_or(|value| value.is_err_and(|error| error.is_eof()))
}
