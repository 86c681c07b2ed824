//! Executable memory, as the runtime uses it.

use std::io;

/// The system refused to map memory or to make it executable.
#[derive(Debug, thiserror::Error)]
#[error("no executable memory: {0}")]
pub struct CacheError(#[from] io::Error);

/// Code in a [`CodeCache`]. It stays there until it is freed or the cache is dropped.
pub trait InstalledCode {
    /// The address of the first byte, which is the entry.
    fn address(&self) -> usize;

    /// How many bytes it has.
    fn bytes(&self) -> usize;
}

/// Holds the code of one engine, and is used only by the thread that runs that engine. It should
/// take no memory until the first installation.
pub trait CodeCache: Default {
    /// What it holds.
    type Code;

    /// Copies position-independent code in. `name` is called only if a profiler's map is kept.
    fn install(
        &mut self,
        bytes: &[u8],
        name: impl FnOnce() -> String,
    ) -> Result<Self::Code, CacheError>;

    /// Makes each call whose return address is at one of `offsets` trap when it returns. That holds
    /// for activations that are running or suspended, too. Patching twice does no harm.
    fn patch(
        &mut self,
        code: &Self::Code,
        offsets: impl IntoIterator<Item = u32>,
    ) -> Result<(), CacheError>;

    /// Lets the memory be used again. No stack may return into the code afterwards.
    fn free(&mut self, code: Self::Code);
}
