//! The limit that Linux's control groups put on the memory of a process.

use std::path::Path;

pub fn memory_limit() -> Option<usize> {
    cgroup_limit(|path| std::fs::read_to_string(path).ok())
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
