//! Executable memory.
//!
//! Invariant: no page is ever writable and executable at once. A cache belongs to one thread, which
//! cannot be running generated code while it writes, so pages are unprotected in place.
#![allow(unsafe_code)]

use super::{perf_map, unwind::Registration};
use crate::convention::{PATCH_POINT, TRAP};
use memmap2::{Mmap, MmapOptions};
use std::collections::BTreeMap;
use std::io;

const CHUNK_BYTES: usize = 4 << 20;
const PAGE_BYTES: usize = 4096;
/// A cache line, which loop heads are aligned within.
const ALIGNMENT: usize = 64;

/// The system refused to map memory or to make it executable.
#[derive(Debug, thiserror::Error)]
#[error("no executable memory: {0}")]
pub struct CacheError(#[from] io::Error);

/// Code in a [`CodeCache`]. It stays there until it is freed or the cache is dropped.
#[derive(Debug)]
pub struct Installed {
    address: usize,
    bytes: usize,
}

impl Installed {
    /// The address of the first byte, which is the entry.
    pub fn address(&self) -> usize {
        self.address
    }

    /// How many bytes it has.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

struct Chunk {
    /// Declared first, to be withdrawn before the memory goes.
    _unwind: Registration,
    memory: Mmap,
    /// The length of each free range, by address. No two are adjacent.
    free: BTreeMap<usize, usize>,
}

impl Chunk {
    fn map(bytes: usize) -> io::Result<Chunk> {
        let memory = MmapOptions::new().len(bytes).map_anon()?.make_exec()?;
        let address = memory.as_ptr() as usize;
        Ok(Chunk {
            _unwind: Registration::new(address, bytes),
            memory,
            free: BTreeMap::from([(address, bytes)]),
        })
    }

    fn contains(&self, address: usize) -> bool {
        self.memory.as_ptr_range().contains(&(address as *const u8))
    }

    fn take(&mut self, bytes: usize) -> Option<usize> {
        let (&address, &length) = self.free.iter().find(|(_, length)| **length >= bytes)?;
        self.free.remove(&address);
        if length > bytes {
            self.free.insert(address + bytes, length - bytes);
        }
        Some(address)
    }

    fn give_back(&mut self, address: usize, bytes: usize) {
        let bytes = bytes + self.free.remove(&(address + bytes)).unwrap_or(0);
        match self.free.range_mut(..address).next_back() {
            Some((before, length)) if before + *length == address => *length += bytes,
            _ => _ = self.free.insert(address, bytes),
        }
    }
}

/// Holds the code of one engine. It maps nothing until the first installation.
#[derive(Default)]
pub struct CodeCache {
    chunks: Vec<Chunk>,
}

impl CodeCache {
    /// Copies position-independent code in. `name` is called only if a profiler's map is kept.
    pub fn install(
        &mut self,
        code: &[u8],
        name: impl FnOnce() -> String,
    ) -> Result<Installed, CacheError> {
        let address = self.take(footprint(code.len()))?;
        let installed = Installed {
            address,
            bytes: code.len(),
        };
        self.write(&installed, |memory| memory.copy_from_slice(code))?;
        perf_map::record(address, code.len(), name);
        Ok(installed)
    }

    /// Makes each call whose return address is at one of `offsets` trap when it returns. That holds
    /// for activations that are running or suspended, too. Patching twice does no harm.
    pub fn patch(
        &mut self,
        code: &Installed,
        offsets: impl IntoIterator<Item = u32>,
    ) -> Result<(), CacheError> {
        let mut offsets = offsets.into_iter().peekable();
        if offsets.peek().is_none() {
            return Ok(());
        }
        self.write(code, |memory| {
            for offset in offsets {
                let point = &mut memory[offset as usize..][..TRAP.len()];
                assert!(*point == PATCH_POINT || *point == TRAP, "not a patch point");
                point.copy_from_slice(&TRAP);
            }
        })
    }

    /// Lets the memory be used again. No stack may return into the code afterwards.
    pub fn free(&mut self, code: Installed) {
        self.chunk_of(&code)
            .give_back(code.address, footprint(code.bytes));
    }

    fn chunk_of(&mut self, code: &Installed) -> &mut Chunk {
        let chunk = self
            .chunks
            .iter_mut()
            .find(|chunk| chunk.contains(code.address));
        chunk.expect("the code belongs to this cache")
    }

    fn take(&mut self, bytes: usize) -> io::Result<usize> {
        loop {
            if let Some(address) = self.chunks.iter_mut().find_map(|chunk| chunk.take(bytes)) {
                return Ok(address);
            }
            self.chunks
                .push(Chunk::map(bytes.next_multiple_of(CHUNK_BYTES))?);
        }
    }

    fn write(&mut self, code: &Installed, edit: impl FnOnce(&mut [u8])) -> Result<(), CacheError> {
        assert!(
            self.chunk_of(code)
                .contains(code.address + code.bytes.saturating_sub(1))
        );
        let start = code.address / PAGE_BYTES * PAGE_BYTES;
        let length = code.address + code.bytes - start;
        let protect = |protection| {
            // SAFETY: the pages lie in a chunk of this cache, to which no Rust reference exists.
            match unsafe { libc::mprotect(start as *mut _, length, libc::PROT_READ | protection) } {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            }
        };
        protect(libc::PROT_WRITE)?;
        // SAFETY: the range lies in a chunk, is writable now, and `&mut self` excludes other writers.
        edit(unsafe { std::slice::from_raw_parts_mut(code.address as *mut u8, code.bytes) });
        Ok(protect(libc::PROT_EXEC)?)
    }
}

fn footprint(bytes: usize) -> usize {
    bytes.max(1).next_multiple_of(ALIGNMENT)
}
