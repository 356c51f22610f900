//! How much memory the process may have: the machine's, or less under a control group.
//!
//! Linux grants more than that, and kills the process when it is used. Where Linux's files are
//! absent, no limit is known.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

/// The most by which the process may grow between two looks at its size.
const MAX_INTERVAL: usize = 64 << 20;

pub(crate) struct MemoryLimit {
    /// The folder that holds `proc` and `sys`.
    root: PathBuf,
    capacity: Option<Capacity>,
    /// The bytes admitted since the last look.
    growth: AtomicUsize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Capacity {
    ram: usize,
    with_swap: usize,
}

impl MemoryLimit {
    pub(crate) fn under(root: impl Into<PathBuf>) -> Self {
        let root = root.into();
        Self { capacity: capacity(&root), root, growth: AtomicUsize::new(0) }
    }

    pub(crate) fn ram_bytes(&self) -> Option<usize> {
        self.capacity.map(|capacity| capacity.ram)
    }

    /// Whether the process can grow by `bytes`. Only what it holds itself and the system cannot
    /// reclaim is counted, so a busy machine causes no refusal.
    pub(crate) fn admits(&self, bytes: usize) -> bool {
        let Some(known) = self.capacity else { return true };
        let interval = (known.with_swap / 32).min(MAX_INTERVAL);
        if bytes < interval && self.growth.fetch_add(bytes, Relaxed) + bytes < interval {
            return true;
        }
        let held = kibibytes(&read(&self.root.join("proc/self/status")), "RssAnon:").unwrap_or(0);
        let fits = |capacity: Capacity| bytes.saturating_add(held + interval) <= capacity.with_swap;
        // A container's limit may have been raised meanwhile.
        let admits = fits(known) || capacity(&self.root).is_some_and(fits);
        if admits {
            self.growth.store(0, Relaxed);
        }
        admits
    }
}

fn capacity(root: &Path) -> Option<Capacity> {
    let machine = read(&root.join("proc/meminfo"));
    let mut ram = kibibytes(&machine, "MemTotal:")?;
    let (mut swap, mut both) = (kibibytes(&machine, "SwapTotal:").unwrap_or(0), usize::MAX);
    for group in control_groups(root) {
        // A file that is absent, or says `max`, sets no limit.
        let file = |name| read(&group.join(name)).trim().parse().unwrap_or(usize::MAX);
        // Version 1 also tells of the groups above those that a container can see.
        let statistics = read(&group.join("memory.stat"));
        let inherited = |name| number(&statistics, name).unwrap_or(usize::MAX);
        ram = ram.min(file("memory.max")).min(file("memory.limit_in_bytes"));
        ram = ram.min(inherited("hierarchical_memory_limit"));
        swap = swap.min(file("memory.swap.max"));
        both = both.min(inherited("hierarchical_memsw_limit"));
    }
    Some(Capacity { ram, with_swap: both.min(ram + swap) })
}

/// The folders of the groups that govern the process's memory: its own, and those above it.
fn control_groups(root: &Path) -> Vec<PathBuf> {
    let [memberships, mounts] =
        ["cgroup", "mountinfo"].map(|name| read(&root.join("proc/self").join(name)));
    let has_memory = |list: &str| list.split(',').any(|controller| controller == "memory");
    let folders = |mount: &str| {
        let (place, kind) = mount.split_once(" - ")?;
        let (place, kind) = (Vec::from_iter(place.split(' ')), Vec::from_iter(kind.split(' ')));
        let (top_group, mount_point) = (*place.get(3)?, place.get(4)?.trim_start_matches('/'));
        let governs = |controllers: &str| match kind[..] {
            ["cgroup2", ..] => controllers.is_empty(),
            ["cgroup", _, options] => has_memory(options) && has_memory(controllers),
            _ => false,
        };
        let mut groups =
            memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let (_, group) = groups.find(|(controllers, _)| governs(controllers))?;
        // A container may show its own group at the mount point, under another name.
        let below = Path::new(group).strip_prefix(top_group).unwrap_or(Path::new(""));
        Some(Vec::from_iter(below.ancestors().map(|group| root.join(mount_point).join(group))))
    };
    mounts.lines().filter_map(folders).flatten().collect()
}

fn read(file: &Path) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// The number after `name`, in a table with a name at the start of each line.
fn number(table: &str, name: &str) -> Option<usize> {
    table.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

fn kibibytes(table: &str, name: &str) -> Option<usize> {
    number(table, name)?.checked_mul(1 << 10)
}

#[cfg(test)]
pub(crate) mod tests {
    use tempfile::TempDir;

    use super::*;

    const GIB: usize = 1 << 30;
    const VERSION_1: &str = "39 36 0:35 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu\n\
        40 36 0:36 /docker/a /sys/fs/cgroup/memory ro master:7 - cgroup cgroup rw,memory\n\
        46 36 0:42 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw";
    const VERSION_2: &str = "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw";

    /// A machine with 64 GiB of RAM and 8 of swap, with these files below `sys/fs/cgroup`.
    fn machine(mounts: &str, groups: &str, files: &[(&str, &str)]) -> TempDir {
        let root = tempfile::tempdir().unwrap();
        let write = |folder: &str, (name, text): (&str, &str)| {
            let file = root.path().join(folder).join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, format!("{text}\n")).unwrap();
        };
        write("proc", ("meminfo", "MemTotal:  67108864 kB\nSwapTotal:  8388608 kB"));
        write("proc/self", ("mountinfo", mounts));
        write("proc/self", ("cgroup", groups));
        files.iter().for_each(|&file| write("sys/fs/cgroup", file));
        root
    }

    /// A container of `bytes` and no swap, in which the process holds `held` bytes.
    pub(crate) fn container(bytes: usize, held: usize) -> TempDir {
        let limits = [("memory.max", &*bytes.to_string()), ("memory.swap.max", "0")];
        let root = machine(VERSION_2, "0::/", &limits);
        let status = format!("Name:\ttest\nRssAnon:\t  {} kB\n", held >> 10);
        fs::write(root.path().join("proc/self/status"), status).unwrap();
        root
    }

    fn gibibytes(root: TempDir) -> [usize; 2] {
        let Capacity { ram, with_swap } = capacity(root.path()).unwrap();
        [ram / GIB, with_swap / GIB]
    }

    #[test]
    fn version_2_limits_come_from_the_group_and_those_above_it() {
        let files = [
            ("job/memory.max", "2147483648"),
            ("job/step/memory.max", "max"),
            ("job/step/memory.swap.max", "1073741824"),
            ("other/memory.max", "4096"),
        ];
        assert_eq!(gibibytes(machine(VERSION_2, "0::/job/step", &files)), [2, 3]);
        assert_eq!(gibibytes(machine(VERSION_2, "0::/job", &files)), [2, 10]);
        assert_eq!(gibibytes(machine(VERSION_2, "0::/", &files)), [64, 72]);
    }

    #[test]
    fn version_1_limits_are_found_below_a_containers_mount() {
        let groups = "4:memory:/docker/a/inner\n1:cpu:/\n0::/";
        let unlimited = ("memory/inner/memory.limit_in_bytes", "9223372036854771712");
        let own = ("memory/memory.limit_in_bytes", "4294967296");
        let above = "hierarchical_memory_limit 3221225472\nhierarchical_memsw_limit 5368709120";
        assert_eq!(gibibytes(machine(VERSION_1, groups, &[unlimited])), [64, 72]);
        assert_eq!(gibibytes(machine(VERSION_1, groups, &[unlimited, own])), [4, 12]);
        assert_eq!(gibibytes(machine(VERSION_1, "4:memory:/", &[own])), [4, 12]);
        let files = [own, ("memory/inner/memory.stat", above)];
        assert_eq!(gibibytes(machine(VERSION_1, groups, &files)), [3, 5]);
    }

    #[test]
    fn growth_is_admitted_up_to_the_limit_of_the_moment() {
        let root = container(GIB, GIB / 2);
        let limit = MemoryLimit::under(root.path());
        assert_eq!([GIB / 4, GIB / 2, usize::MAX].map(|it| limit.admits(it)), [true, false, false]);
        fs::write(root.path().join("sys/fs/cgroup/memory.max"), "max").unwrap();
        assert!(limit.admits(GIB));

        let full = container(GIB, GIB);
        let limit = MemoryLimit::under(full.path());
        assert_eq!((0..100).position(|_| !limit.admits(1 << 20)), Some(31));
    }

    #[test]
    fn nothing_is_refused_where_no_limit_is_known() {
        let limit = MemoryLimit::under(tempfile::tempdir().unwrap().path());
        assert!(limit.ram_bytes().is_none() && limit.admits(usize::MAX));
        assert_eq!(MemoryLimit::under("/").ram_bytes().is_some(), cfg!(target_os = "linux"));
    }
}
