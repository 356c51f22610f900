//! Dealing out a host's GPUs and cores among its ranks.

use std::{num::NonZero, sync::OnceLock, thread};

use arrayfuse::{Device, raw};
use mpi::topology::{Communicator, SimpleCommunicator};

use super::wire::Wire;

/// Gives the process its share, and returns its device. The first world of a process decides.
pub(super) fn share(ranks: &SimpleCommunicator) -> Device {
    static DEVICE: OnceLock<Device> = OnceLock::new();
    let host = ranks.split_shared(0);
    let available = thread::available_parallelism().map_or(1, NonZero::get);
    let cores = Wire(&host).all_lists(&allowed_cores().unwrap_or_else(|| vec![1; available]));
    let turn = host.rank() as usize;
    DEVICE.get_or_init(|| raw::share_host(turn, threads(&cores, turn, available))).clone()
}

/// How many threads rank `own` may keep busy. A launcher may bind ranks to cores of their own, or to a socket that
/// several share, or not at all. So each core is divided among the ranks that may run on it.
///
/// `cores` has a 1 for each core of each rank. `available` is less than their count under a container's quota.
fn threads(cores: &[Vec<u8>], own: usize, available: usize) -> usize {
    let sharers = |core: usize| cores.iter().filter(|mask| mask.get(core) == Some(&1)).count();
    let own_cores = (0..cores[own].len()).filter(|&core| cores[own][core] == 1);
    let shares = Vec::from_iter(own_cores.map(|core| 1.0 / sharers(core) as f64));
    // Thirds must add up to a whole.
    let share = (shares.iter().sum::<f64>() + 1e-6) as usize;
    let quota = if available < shares.len() { available / cores.len() } else { available };
    share.min(quota).max(1)
}

#[cfg(target_os = "linux")]
fn allowed_cores() -> Option<Vec<u8>> {
    // SAFETY: zeros are an empty set, which has the size that is given, and every core is below its capacity.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        (libc::sched_getaffinity(0, size_of_val(&set), &mut set) == 0).then(|| {
            (0..libc::CPU_SETSIZE as usize).map(|core| libc::CPU_ISSET(core, &set).into()).collect()
        })
    }
}

#[cfg(not(target_os = "linux"))]
fn allowed_cores() -> Option<Vec<u8>> {
    None
}

#[cfg(test)]
mod tests {
    use std::ops::Range;

    use super::threads;

    fn bound_to(cores: Range<usize>) -> Vec<u8> {
        (0..96).map(|core| cores.contains(&core).into()).collect()
    }

    #[test]
    fn each_core_is_divided_among_the_ranks_that_may_use_it() {
        assert_eq!(threads(&vec![bound_to(0..96); 3], 2, 96), 32);
        assert_eq!(threads(&[bound_to(0..8), bound_to(8..24)], 1, 16), 16);
        let sockets = [bound_to(0..48), bound_to(48..96), bound_to(0..48)];
        assert_eq!([0, 1, 2].map(|rank| threads(&sockets, rank, 48)), [24, 48, 24]);
        assert_eq!(threads(&vec![bound_to(0..2); 4], 0, 2), 1);
    }

    #[test]
    fn so_is_a_quota() {
        assert_eq!(threads(&vec![bound_to(0..96); 4], 0, 8), 2);
    }
}
