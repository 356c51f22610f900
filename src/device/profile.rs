//! Counting and timing what a thread launches.

use std::{
    cell::RefCell,
    cmp::Reverse,
    collections::BTreeMap,
    fmt,
    marker::PhantomData,
    mem::{self, ManuallyDrop},
    time::Duration,
};

use crate::{
    error::{Error, Result},
    kernel::{Kernel, Summary},
    origin::{Line, Origin},
};

/// What ran during a call to [`profile`]. It prints as a table of time by kernel.
///
/// Each row names the line of your program that made the kernel's result, or the last of its results. In a
/// backward pass, that is the line whose derivative it is.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Profile {
    /// Kernels run. One that takes several passes, as a long reduction may, counts once.
    pub launches: usize,
    /// Kernels that were new to this process, on either device, those from the disk cache included.
    pub compiles: usize,
    /// Plans made. An evaluation with the structure of a recent one reuses its plan.
    pub plans: usize,
    /// Device memory taken for arrays and for kernels' scratch, whether or not it was freed again.
    pub allocated_bytes: usize,
    /// The most memory that was in use at once, beyond what was at the start: the highest level that the
    /// thread's allocations, less what it freed, reached.
    pub peak_bytes: usize,
    /// That level now.
    level: isize,
    /// Launches and time, by kernel summary and source line.
    kernels: BTreeMap<(String, Option<Line>), (usize, Duration)>,
}

type Numbered = (usize, Result<Profile>);

thread_local! {
    /// The profiles in progress, oldest first, each with its number. It holds no memory while there is
    /// none, and with no destructor it is still there while the thread ends.
    static OPEN: ManuallyDrop<RefCell<Vec<Numbered>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
}

fn with_open<T>(visit: impl FnOnce(&mut Vec<Numbered>) -> T) -> T {
    OPEN.with(|open| visit(&mut open.borrow_mut()))
}

/// Runs `body`, and reports what the calling thread launched, compiled and allocated meanwhile.
///
/// Arrays are lazy, so `body` must evaluate or read the ones of interest. Each kernel is timed on
/// its own, which makes a GPU wait for it.
///
/// ```
/// use arrayfuse::{Array, profile};
///
/// let x = Array::from([1.0f32, 2.0, 3.0]);
/// let (values, profile) = profile(|| (&x * &x + 1.0).to_vec::<f32>())?;
/// assert_eq!(values, [2.0, 5.0, 10.0]);
/// assert_eq!((profile.launches, profile.allocated_bytes, profile.peak_bytes), (1, 12, 12));
/// # Ok::<(), arrayfuse::Error>(())
/// ```
///
/// # Errors
/// Whatever `body` returns, and [`Error::Device`] if a kernel could not be timed.
pub fn profile<T>(body: impl FnOnce() -> Result<T>) -> Result<(T, Profile)> {
    let profiler = Profiler::start();
    Ok((body()?, profiler.finish()?))
}

/// A [`profile`] in progress on this thread, for code that is not one closure. Dropping it abandons the profile.
#[derive(Debug)]
#[must_use]
pub struct Profiler {
    number: usize,
    _thread: PhantomData<*const ()>,
}

impl Profiler {
    /// Starts to count. Profiles may overlap, and end in any order.
    pub fn start() -> Self {
        with_open(|open| {
            let number = open.last().map_or(0, |(last, _)| last + 1);
            open.push((number, Ok(Profile::default())));
            Self { number, _thread: PhantomData }
        })
    }

    /// What the thread has done since the start.
    ///
    /// # Errors
    /// [`Error::Device`] if a kernel could not be timed.
    pub fn finish(self) -> Result<Profile> {
        ManuallyDrop::new(self).close()
    }

    fn close(&self) -> Result<Profile> {
        with_open(|open| {
            let position = open.iter().position(|(number, _)| *number == self.number);
            let (_, profile) = open.remove(position.expect("a profiler closes once"));
            open.shrink_to_fit();
            profile
        })
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        drop(self.close());
    }
}

#[inline]
pub(super) fn is_recording() -> bool {
    with_open(|open| !open.is_empty())
}

/// Applies `update` to each of this thread's open profiles.
pub(super) fn record(update: impl FnMut(&mut Profile)) {
    with_open(|open| open.iter_mut().flat_map(|(_, profile)| profile).for_each(update));
}

pub(crate) fn note_plan() {
    record(|profile| profile.plans += 1);
}

#[inline]
pub(super) fn note_allocation(bytes: usize) {
    record(|profile| {
        profile.allocated_bytes += bytes;
        profile.level = profile.level.saturating_add_unsigned(bytes);
        profile.peak_bytes = profile.peak_bytes.max(profile.level.try_into().unwrap_or(0));
    });
}

#[inline]
pub(super) fn note_release(bytes: usize) {
    record(|profile| profile.level = profile.level.saturating_sub_unsigned(bytes));
}

/// Makes each of this thread's open profiles end in `error`.
pub(super) fn spoil(error: &Error) {
    with_open(|open| open.iter_mut().for_each(|(_, profile)| *profile = Err(error.clone())));
}

impl Profile {
    /// The time that devices spent running kernels. Compiling and copying are not included.
    pub fn kernel_time(&self) -> Duration {
        self.kernels.values().map(|&(_, time)| time).sum()
    }

    /// The profile with one row for each kernel, and no source lines. In a language binding, those would be its own.
    #[must_use]
    pub fn without_lines(mut self) -> Self {
        for ((kernel, _), (launches, time)) in mem::take(&mut self.kernels) {
            let row = self.kernels.entry((kernel, None)).or_default();
            *row = (row.0 + launches, row.1 + time);
        }
        self
    }

    pub(super) fn add_launch(&mut self, launch: &[Kernel], origin: Origin, time: Duration) {
        self.launches += 1;
        let (launches, total) =
            self.kernels.entry((Summary(launch).to_string(), origin.line())).or_default();
        *launches += 1;
        *total += time;
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let milliseconds = |time: Duration| time.as_secs_f64() * 1e3;
        let mebibytes = |bytes: usize| bytes as f64 / f64::from(1 << 20);
        let mut rows: Vec<_> = self.kernels.iter().collect();
        rows.sort_by_key(|&(_, &(_, time))| Reverse(time));
        writeln!(f, "{:>10}  {:>8}  kernel", "ms", "launches")?;
        for ((kernel, line), &(launches, time)) in rows {
            let line = line.map(|line| format!("  from {line}")).unwrap_or_default();
            writeln!(f, "{:>10.3}  {launches:>8}  {kernel}{line}", milliseconds(time))?;
        }
        write!(
            f,
            "{:>10.3}  {:>8}  in all; {} planned, {} compiled, {:.1} MiB allocated, {:.1} MiB at the peak",
            milliseconds(self.kernel_time()),
            self.launches,
            self.plans,
            self.compiles,
            mebibytes(self.allocated_bytes),
            mebibytes(self.peak_bytes),
        )
    }
}
