//! Executable memory.
//!
//! Invariant: no page is ever writable and executable at once. A cache belongs to one thread, which
//! cannot be running generated code while it writes, so pages are unprotected in place.
#![allow(unsafe_code)]

use super::{perf_map, unwind::Registration};
use crate::convention::{PATCH_POINT, TRAP};
use memmap2::{Mmap, MmapOptions};
use perigord::platform::page_bytes;
use perigord_backend::{CacheError, CodeCache, InstalledCode};
use std::collections::BTreeMap;
use std::io;

const CHUNK_BYTES: usize = 4 << 20;
/// A cache line, which loop heads are aligned within.
const ALIGNMENT: usize = 64;

/// Code in a [`Cache`].
#[derive(Debug)]
pub struct Installed {
    address: usize,
    bytes: usize,
}

impl InstalledCode for Installed {
    #[inline]
    fn address(&self) -> usize {
        self.address
    }

    #[inline]
    fn bytes(&self) -> usize {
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
pub struct Cache {
    chunks: Vec<Chunk>,
}

impl CodeCache for Cache {
    type Code = Installed;

    fn install(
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

    fn patch(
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

    fn free(&mut self, code: Installed) {
        self.chunk_of(&code)
            .give_back(code.address, footprint(code.bytes));
    }
}

impl Cache {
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
        let start = code.address - code.address % page_bytes();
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

#[cfg(test)]
mod tests {
    use super::*;

    fn install(cache: &mut Cache, bytes: usize) -> Installed {
        cache.install(&vec![0xc3; bytes], String::new).unwrap()
    }

    /// The permissions of the mapping that holds `address`, as Linux lists them.
    fn permissions(address: usize) -> String {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let found = maps.lines().find_map(|line| {
            let mut fields = line
                .split([' ', '-'])
                .map(|field| usize::from_str_radix(field, 16));
            let range = fields.next()?.ok()?..fields.next()?.ok()?;
            range.contains(&address).then(|| line.split(' ').nth(1))?
        });
        found.unwrap().to_owned()
    }

    #[test]
    fn nothing_is_mapped_until_code_comes_and_then_nothing_is_writable() {
        let mut cache = Cache::default();
        assert!(cache.chunks.is_empty());
        let code = cache.install(&PATCH_POINT, String::new).unwrap();
        assert_eq!(permissions(code.address()), "r-xp");
        cache.patch(&code, [0, 0]).unwrap();
        assert_eq!(permissions(code.address()), "r-xp");
        assert_eq!(cache.chunks[0].memory[..TRAP.len()], TRAP);
    }

    #[test]
    fn freed_neighbours_join_and_are_used_again() {
        let mut cache = Cache::default();
        let [first, second, third, kept] = [100; 4].map(|bytes| install(&mut cache, bytes));
        let start = first.address();
        [first, third, second]
            .into_iter()
            .for_each(|code| cache.free(code));
        assert_eq!(install(&mut cache, kept.address() - start).address(), start);
        assert!(install(&mut cache, 1).address() > kept.address());
    }

    #[test]
    fn code_larger_than_a_chunk_gets_its_own() {
        let mut cache = Cache::default();
        let small = install(&mut cache, 1);
        let large = install(&mut cache, CHUNK_BYTES + 1);
        assert_eq!(permissions(large.address() + CHUNK_BYTES), "r-xp");
        assert_eq!(
            install(&mut cache, 1).address(),
            small.address() + ALIGNMENT
        );
    }

    #[test]
    fn memory_that_the_system_refuses_is_an_error() {
        assert!(Cache::default().take(1 << 60).is_err());
    }
}
