//! Tables with typed row ids, and the columns that they are made of.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut, Range};

use foldhash::HashMap;

/// Names a row of one table.
pub trait RowId: Copy {
    /// Panics beyond 2^32 - 2 rows; reading stops with an error before a table has so many.
    fn new(index: usize) -> Self;

    /// The position of the row, from 0.
    fn index(self) -> usize;
}

macro_rules! row_ids {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        // One is added to the position, so that an `Option` of an id takes no more room.
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(NonZeroU32);

        impl RowId for $name {
            #[inline]
            fn new(index: usize) -> Self {
                let number = u32::try_from(index + 1).ok().and_then(NonZeroU32::new);
                Self(number.expect("too many rows"))
            }

            #[inline]
            fn index(self) -> usize {
                (self.0.get() - 1) as usize
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    )*};
}

row_ids! {
    /// A span: see [`Run::span`](crate::Run::span).
    SpanId;
    /// A row of [`Run::edges`](crate::Run::edges).
    EdgeId;
    /// A text in [`Run::strings`](crate::Run::strings).
    StringId;
    /// A set of arguments. Spans with equal arguments have the same id.
    ArgumentsId;
    /// A row of [`Run::processes`](crate::Run::processes).
    ProcessId;
    /// A row of [`Run::tracks`](crate::Run::tracks).
    TrackId;
    /// A row of [`Run::kernels`](crate::Run::kernels).
    KernelId;
    /// A row of [`Run::variants`](crate::Run::variants).
    VariantId;
    /// A row of [`Run::functions`](crate::Run::functions).
    FunctionId;
    /// A row of [`Run::instructions`](crate::Run::instructions).
    InstructionId;
    /// A row of [`Run::wave_states`](crate::Run::wave_states).
    WaveStateId;
    /// A row of [`Run::listings`](crate::Run::listings).
    ListingId;
    /// The category, name and details that many spans share.
    LabelId;
    /// An argument that is a list or a map.
    JsonId;
}

/// Rows of `T` that only an `I` can look up.
#[derive(Debug, Clone)]
pub struct Table<I, T> {
    rows: Vec<T>,
    id: PhantomData<I>,
}

impl<I, T> Default for Table<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for Table<I, T> {
    fn from(rows: Vec<T>) -> Self {
        let id = PhantomData;
        Self { rows, id }
    }
}

impl<I, T> FromIterator<T> for Table<I, T> {
    fn from_iter<R: IntoIterator<Item = T>>(rows: R) -> Self {
        Vec::from_iter(rows).into()
    }
}

impl<I: RowId, T> Table<I, T> {
    #[inline]
    pub fn push(&mut self, row: T) -> I {
        self.rows.push(row);
        I::new(self.rows.len() - 1)
    }

    pub(crate) fn append(&mut self, mut rows: Vec<T>) {
        match self.rows.is_empty() {
            true => self.rows = rows,
            false => self.rows.append(&mut rows),
        }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.rows.iter()
    }

    pub fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.rows.iter_mut()
    }

    pub fn with_ids(&self) -> impl Iterator<Item = (I, &T)> {
        (0..).map(I::new).zip(&self.rows)
    }

    /// A table with a value for each row of this one, under the same ids.
    pub fn map<U>(&self, value: impl FnMut(&T) -> U) -> Table<I, U> {
        self.rows.iter().map(value).collect()
    }

    pub fn as_slice(&self) -> &[T] {
        &self.rows
    }

    /// Rearranges the last rows: `order` names each of them once.
    pub(crate) fn reorder(&mut self, order: &[I])
    where
        T: Copy,
    {
        let ordered: Vec<T> = order.iter().map(|&id| self[id]).collect();
        match self.rows.len() - order.len() {
            0 => self.rows = ordered,
            first => self.rows[first..].copy_from_slice(&ordered),
        }
    }
}

impl<I: RowId, T> Index<I> for Table<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.rows[id.index()]
    }
}

impl<I: RowId, T> IndexMut<I> for Table<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.rows[id.index()]
    }
}

impl<I, T> IntoIterator for Table<I, T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows.into_iter()
    }
}

impl<'a, I, T> IntoIterator for &'a Table<I, T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.rows.iter()
    }
}

/// Spans that lie next to each other in the table, in order of their start.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct SpanRows {
    start: usize,
    end: usize,
}

impl SpanRows {
    pub(crate) fn new(Range { start, end }: Range<usize>) -> Self {
        Self { start, end }
    }

    pub fn len(self) -> usize {
        self.end - self.start
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    #[inline]
    pub fn ids(self) -> impl DoubleEndedIterator<Item = SpanId> + ExactSizeIterator + Clone {
        self.indices().map(SpanId::new)
    }

    #[inline]
    pub(crate) fn indices(self) -> Range<usize> {
        self.start..self.end
    }
}

const CHUNK_ROWS: usize = 4096;

/// A column of the spans in which a stretch of default values takes no memory. Spans of one kind
/// lie together, so plain kernels do not pay for the arguments and parents of calls.
#[derive(Debug, Default)]
pub struct SparseColumn<T> {
    chunks: Vec<Option<Box<[T; CHUNK_ROWS]>>>,
}

impl<T: Copy + Default + PartialEq> SparseColumn<T> {
    #[inline]
    pub fn get(&self, id: SpanId) -> T {
        match self.chunks.get(id.index() / CHUNK_ROWS) {
            Some(Some(chunk)) => chunk[id.index() % CHUNK_ROWS],
            _ => T::default(),
        }
    }

    #[inline]
    pub fn set(&mut self, id: SpanId, value: T) {
        match self.chunks.get_mut(id.index() / CHUNK_ROWS) {
            Some(Some(chunk)) => chunk[id.index() % CHUNK_ROWS] = value,
            _ if value == T::default() => {}
            _ => self.add_chunk(id, value),
        }
    }

    #[cold]
    fn add_chunk(&mut self, id: SpanId, value: T) {
        let number = id.index() / CHUNK_ROWS;
        if self.chunks.len() <= number {
            self.chunks.resize(number + 1, None);
        }
        let chunk = self.chunks[number].insert(Box::new([T::default(); CHUNK_ROWS]));
        chunk[id.index() % CHUNK_ROWS] = value;
    }

    /// Rearranges the last rows, which begin at `first`: `order` names each of them once.
    pub(crate) fn reorder(&mut self, first: usize, order: &[SpanId]) {
        if self.chunks.len() <= first / CHUNK_ROWS {
            return;
        }
        let ordered: Vec<T> = order.iter().map(|&id| self.get(id)).collect();
        self.chunks.truncate(first.div_ceil(CHUNK_ROWS));
        for (index, value) in (first..).zip(ordered) {
            self.set(SpanId::new(index), value);
        }
    }
}

/// Finds the row of a table that already has a value. It keeps only hashes, not a second copy of
/// each value; should two values have one hash, the later merely gets a row each time.
#[derive(Debug)]
pub(crate) struct Interner<I>(HashMap<u64, I>);

impl<I> Default for Interner<I> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}

impl<I: RowId> Interner<I> {
    pub fn intern<T: Hash + Eq>(&mut self, table: &mut Table<I, T>, value: T) -> I {
        match self.find_or_add(&value, I::new(table.len()), |id| table[id] == value) {
            Some(known) => known,
            None => table.push(value),
        }
    }

    /// The row that holds `value`. If there is none, the caller must add it as `next`.
    pub fn find_or_add<T: Hash + ?Sized>(
        &mut self,
        value: &T,
        next: I,
        holds: impl FnOnce(I) -> bool,
    ) -> Option<I> {
        let hash = self.0.hasher().hash_one(value);
        let id = *self.0.entry(hash).or_insert(next);
        (id.index() != next.index() && holds(id)).then_some(id)
    }
}
