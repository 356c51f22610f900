//! Devices: choosing one, accounting for its memory, and launching kernels on it.

mod buffer;
mod choice;
mod hardware;
pub(crate) mod host;
mod info;
mod launch;
mod memory;
mod on_host;
mod profile;

use std::{
    collections::BTreeMap,
    fmt,
    hash::{Hash, Hasher},
    panic::{RefUnwindSafe, UnwindSafe},
    ptr,
    sync::{Mutex, PoisonError},
};

pub(crate) use buffer::{Buffer, allocated_by_thread};
pub(crate) use choice::take_turn;
pub use info::{Info, info};
pub use memory::Memory;
pub(crate) use profile::note_plan;
pub use profile::{Profile, Profiler, profile};

use crate::{
    cpu_fallback::Cpu,
    cuda::{self, Cuda},
    error::{Error, Result},
    kernel::{Backend, KernelInfo},
    process::{ForkSafeLazy, ForkSafeMutex},
};

/// Where arrays live and kernels run: the CPU, or one GPU.
///
/// New arrays go to [`Device::current`]. A handle is cheap to clone, and prints as
/// `ARRAYFUSE_DEVICE` would name it.
///
/// ```
/// use arrayfuse::{Array, Device};
///
/// let cpu = Device::cpu();
/// let x = cpu.scope(|| Array::from([1.0f32, 2.0]));
/// assert_eq!(x.device(), cpu);
/// assert_eq!(cpu.to_string(), "cpu");
/// ```
#[derive(Clone)]
pub struct Device(&'static State);

/// Lives until the process ends, so arrays in statics and thread-locals may outlast anything.
struct State {
    /// As `ARRAYFUSE_DEVICE` names it.
    name: String,
    /// The GPU's number; `None` for the CPU.
    ordinal: Option<usize>,
    /// An error if `ARRAYFUSE_DEVICE` names a device that cannot be used.
    backend: Result<Box<dyn Backend>>,
    account: memory::Account,
}

/// The GPUs that have been opened, by ordinal.
static GPUS: ForkSafeMutex<BTreeMap<usize, Device>> = ForkSafeMutex::new(BTreeMap::new());

impl Device {
    /// The host's processors.
    pub fn cpu() -> Self {
        static CPU: ForkSafeLazy<Device> =
            ForkSafeLazy::new(|| Device::new("cpu".into(), None, Ok(Box::new(Cpu::new()))));
        CPU.get().clone()
    }

    /// The GPU with this number, counted from 0.
    ///
    /// # Errors
    /// [`Error::Device`], naming the cause and the remedy, if there is no such GPU, no driver or
    /// no suitable NVRTC, or if this process was forked after CUDA had started.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        static OPENING: Mutex<()> = Mutex::new(());
        // A forked child stops here, so it does not matter whether it inherits the lock held.
        cuda::start_driver(ordinal)?;
        let _opening = OPENING.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(gpu) = GPUS.lock().get(&ordinal) {
            return Ok(gpu.clone());
        }
        let gpu =
            Self::new(format!("cuda:{ordinal}"), Some(ordinal), Ok(Box::new(Cuda::open(ordinal)?)));
        GPUS.lock().insert(ordinal, gpu.clone());
        Ok(gpu)
    }

    /// How many GPUs the driver shows, whether or not they can be used; 0 if there is no driver.
    pub fn cuda_count() -> usize {
        cuda::device_count().unwrap_or(0)
    }

    /// A GPU's number, as [`cuda`](Self::cuda) takes it; `None` for the CPU.
    pub fn ordinal(&self) -> Option<usize> {
        self.0.ordinal
    }

    /// A GPU's compute capability: `(9, 0)` for `sm_90`. `None` for the CPU.
    pub fn compute_capability(&self) -> Option<(u32, u32)> {
        cuda::compute_capability(self.0.ordinal?)
    }

    /// Whether this is a GPU.
    pub fn is_cuda(&self) -> bool {
        self.0.ordinal.is_some()
    }

    /// Waits for every kernel launched on this device. Evaluates nothing.
    ///
    /// # Errors
    /// [`Error::Device`] if the device has failed.
    pub fn sync(&self) -> Result<()> {
        self.backend()?.sync()
    }

    /// The registry's kernels for `op`: `map`, `gather`, `gradient`, `reduce`, `matmul`, `scan`,
    /// `sort`, `search`, `selection`, `scatter`, `fft`, `rank_filter`, `recurrence`, `label` or `linalg`.
    ///
    /// ```
    /// use arrayfuse::{DType, Device};
    ///
    /// let gathers = Device::cpu().kernels("gather");
    /// assert_eq!(gathers.iter().filter(|kernel| kernel.dtype == DType::F32).count(), 2);
    /// ```
    pub fn kernels(&self, op: &str) -> Vec<KernelInfo> {
        let rows = self.backend().map(Backend::kernels).unwrap_or_default();
        rows.into_iter().filter(|row| row.op == op).collect()
    }

    /// The hardware, in a few words: the GPU's name, or the CPU's threads and instruction set.
    pub fn description(&self) -> String {
        self.backend().map_or_else(|error| format!("unusable ({error})"), Backend::description)
    }

    /// The bytes to which a kernel's addresses must be aligned, beyond the alignment of their elements.
    pub(crate) fn alignment(&self) -> usize {
        if self.is_cuda() { 16 } else { 1 }
    }

    /// Every device that may hold an array.
    pub(crate) fn opened() -> Vec<Self> {
        GPUS.lock().values().cloned().chain([Self::cpu()]).collect()
    }

    /// With an error for a back end, it is a stand-in on which every allocation and launch gives that.
    pub(crate) fn new(
        name: String,
        ordinal: Option<usize>,
        backend: Result<Box<dyn Backend>>,
    ) -> Self {
        let account = memory::Account::default();
        Self(Box::leak(Box::new(State { name, ordinal, backend, account })))
    }

    #[inline]
    pub(crate) fn backend(&self) -> Result<&'static dyn Backend> {
        self.0.backend.as_deref().map_err(Error::clone)
    }
}

impl PartialEq for Device {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.0, other.0)
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        ptr::hash(self.0, state);
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0.name)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}

// A back end stays usable whatever its caller does, panicking included.
impl UnwindSafe for Device {}
impl RefUnwindSafe for Device {}
