//! How much memory and address space the process can give to its heaps.
//!
//! All engines share the address space with each other, with stacks and with `malloc`, so no fixed
//! limit can tell when it runs out. Heaps therefore ask the system whether a margin is left, and
//! count as full when it is not. Allocation that cannot fail goes on into that margin until the next
//! poll. In case something else has taken the margin, the process also holds an emergency reserve.

use super::chunks::CHUNK_BYTES;
use crate::system::os::{MALLOC_ARENA_BYTES, Region, address_space_limit, physical_memory};
use crate::system::process::PerProcess;
use std::io;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Keeps the index of a block far within 32 bits.
pub(super) const LARGEST_CAPACITY: usize = 64 << 30;

/// The size of the margin, and of the reserve. Aligning a chunk takes twice its size for a moment,
/// and the rest is for what a collection and an error take from `malloc`.
const MARGIN_BYTES: usize = 4 * CHUNK_BYTES;

/// The most that one heap may ever take, garbage included.
pub(super) fn capacity() -> usize {
    static MEMORY: OnceLock<usize> = OnceLock::new();
    let memory = *MEMORY.get_or_init(|| {
        let read = |path: &Path| std::fs::read_to_string(path).ok();
        physical_memory().min(cgroup_limit(read).unwrap_or(usize::MAX))
    });
    // A quarter of the address space is for four stacks: see `affordable_stack_bytes`.
    let left_by_stacks_and_malloc = |limit| limit / 4 * 3 - MALLOC_ARENA_BYTES.min(limit / 4);
    let address_space = address_space_limit().map_or(usize::MAX, left_by_stacks_and_malloc);
    (memory / 8 * 7).min(address_space).min(LARGEST_CAPACITY)
}

/// The lowest limit on memory of the process's control group and those above it. In a container
/// the hierarchy may be mounted from the group itself, whose limit is then found at the root.
fn cgroup_limit(read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let limit_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(":/")?;
        let (root, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let limit_in = |group| {
            read(&Path::new(root).join(group).join(file))?
                .trim()
                .parse()
                .ok()
        };
        Path::new(group).ancestors().filter_map(limit_in).min()
    };
    let memberships = read(Path::new("/proc/self/cgroup"))?;
    memberships.lines().filter_map(limit_of).min()
}

/// Whether `bytes` more could be mapped, and still leave the margin.
pub(super) fn has_address_space(bytes: usize) -> bool {
    Region::reserve(bytes.saturating_add(MARGIN_BYTES)).is_ok()
}

fn reserve() -> MutexGuard<'static, Option<Region>> {
    static RESERVE: PerProcess<Mutex<Option<Region>>> = PerProcess::new();
    RESERVE.get().lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sets the reserve aside, if it is not there and address space allows.
pub(super) fn restore_reserve() {
    let mut reserve = reserve();
    if reserve.is_none() && has_address_space(MARGIN_BYTES) {
        *reserve = Region::reserve(MARGIN_BYTES).ok();
    }
}

/// Makes the reserve's address space available, to the heaps and to `malloc`.
pub(super) fn spend_reserve() {
    reserve().take();
}

/// Fails if a new heap would be full from the start.
pub(super) fn require_margin() -> io::Result<()> {
    Region::reserve(MARGIN_BYTES).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit_with(memberships: &str, files: &[(&str, &str)]) -> Option<usize> {
        cgroup_limit(|path| match path.strip_prefix("/sys/fs/cgroup") {
            Ok(path) => files
                .iter()
                .find(|(name, _)| path == *name)
                .map(|(_, text)| text.to_string()),
            Err(_) => Some(memberships.into()),
        })
    }

    #[test]
    fn the_lowest_limit_on_the_way_to_the_root_holds() {
        let files = [
            ("a/b/c/memory.max", "max\n"),
            ("a/b/memory.max", "2000\n"),
            ("a/memory.max", "1000\n"),
            ("other/memory.max", "5\n"),
        ];
        assert_eq!(limit_with("0::/a/b/c\n", &files), Some(1000));
        assert_eq!(limit_with("0::/\n", &files), None);
    }

    #[test]
    fn version_one_has_a_hierarchy_for_memory() {
        let files = [
            ("memory/job/memory.limit_in_bytes", "3000\n"),
            ("memory/other/memory.limit_in_bytes", "5\n"),
            ("memory/memory.limit_in_bytes", "9223372036854771712\n"),
        ];
        let memberships = "5:cpu,cpuacct:/other\n4:memory:/job\n0::/\n";
        assert_eq!(limit_with(memberships, &files), Some(3000));
    }

    #[test]
    fn a_container_finds_its_limit_at_the_root() {
        let files = [("memory/memory.limit_in_bytes", "4000\n")];
        assert_eq!(limit_with("4:memory:/docker/1f\n", &files), Some(4000));
    }
}
