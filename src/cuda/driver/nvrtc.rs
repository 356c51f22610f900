//! Bindings to one NVRTC library, chosen by its path.
//!
//! cudarc loads whichever NVRTC comes first on the loader's path, which need not suit the driver.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    fmt,
    mem::ManuallyDrop,
    path::{Path, PathBuf},
    ptr,
    sync::atomic::{AtomicBool, Ordering},
};

use libloading::Library;

use super::{Version, exit, search};
use crate::process::{self, ForkSafeMutex};

/// NVRTC recurses deeply, and a caller's stack may be of any size. Only the pages used take memory.
const STACK_BYTES: usize = 64 << 20;

type Program = *mut c_void;
type Status = c_int;
type Text = *const c_char;

/// A compiled module, in the forms that a driver loads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Image {
    /// Empty if only PTX was asked for.
    pub cubin: Vec<u8>,
    pub ptx: CString,
}

/// The pair of functions that fetch one product of a compilation.
struct Output {
    size: unsafe extern "C" fn(Program, *mut usize) -> Status,
    copy: unsafe extern "C" fn(Program, *mut u8) -> Status,
}

/// A loaded library. It is never unloaded.
pub(super) struct Nvrtc {
    path: PathBuf,
    pub version: Version,
    /// Each `XX` for which it compiles `sm_XX`.
    pub architectures: Vec<u32>,
    has_compiled: AtomicBool,
    create:
        unsafe extern "C" fn(*mut Program, Text, Text, c_int, *const Text, *const Text) -> Status,
    compile: unsafe extern "C" fn(Program, c_int, *const Text) -> Status,
    destroy: unsafe extern "C" fn(*mut Program) -> Status,
    describe: unsafe extern "C" fn(Status) -> Text,
    log: Output,
    cubin: Output,
    ptx: Output,
}

impl Nvrtc {
    /// The library at `path`, or of that bare name on the loader's path.
    pub(super) fn load(path: &Path) -> Result<&'static Self, String> {
        static LOADED: ForkSafeMutex<Vec<&Nvrtc>> = ForkSafeMutex::new(Vec::new());
        let mut loaded = LOADED.lock();
        if let Some(nvrtc) = loaded.iter().find(|nvrtc| nvrtc.path == path) {
            return Ok(nvrtc);
        }
        let explain = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            format!("{} does not load as NVRTC ({cause})", path.display())
        };
        let nvrtc =
            exit::delayed_by(true, || Self::bind(path).map_err(explain)).ok_or(exit::REASON)??;
        let nvrtc = &*Box::leak(Box::new(nvrtc));
        loaded.push(nvrtc);
        Ok(nvrtc)
    }

    fn bind(path: &Path) -> Result<Self, libloading::Error> {
        // NVRTC opens its builtins by name, and the wheels do not tell the loader where they are.
        for builtins in search::builtins_beside(path) {
            // SAFETY: the library holds only data.
            std::mem::forget(unsafe { Library::new(&builtins) });
        }
        // SAFETY: the signatures are those of `nvrtc.h`, the library is never unloaded, and the
        // list has room for as many architectures as NVRTC counts.
        unsafe {
            type Query = unsafe extern "C" fn(*mut u32) -> Status;
            type VersionQuery = unsafe extern "C" fn(*mut u32, *mut u32) -> Status;
            let library = ManuallyDrop::new(Library::new(path)?);
            let output = |name: &str| -> Result<Output, libloading::Error> {
                let size = *library.get(format!("nvrtcGet{name}Size").as_str())?;
                Ok(Output { size, copy: *library.get(format!("nvrtcGet{name}").as_str())? })
            };
            let (mut version, mut count) = (Version(0, 0), 0);
            library.get::<VersionQuery>("nvrtcVersion")?(&mut version.0, &mut version.1);
            library.get::<Query>("nvrtcGetNumSupportedArchs")?(&mut count);
            let mut architectures = vec![0; count as usize];
            library.get::<Query>("nvrtcGetSupportedArchs")?(architectures.as_mut_ptr());
            Ok(Self {
                path: path.to_owned(),
                version,
                architectures,
                has_compiled: AtomicBool::new(false),
                create: *library.get("nvrtcCreateProgram")?,
                compile: *library.get("nvrtcCompileProgram")?,
                destroy: *library.get("nvrtcDestroyProgram")?,
                describe: *library.get("nvrtcGetErrorString")?,
                log: output("ProgramLog")?,
                cubin: output("CUBIN")?,
                ptx: output("PTX")?,
            })
        }
    }

    /// Gives the image and the log, or the reason that there is no image.
    pub(super) fn compile(
        &self,
        name: &str,
        source: &str,
        options: &[String],
    ) -> Result<(Image, String), String> {
        let text = |text: &str| CString::new(text).map_err(|error| error.to_string());
        let (file, source) = (text(&format!("{name}.cu"))?, text(source)?);
        let options = options.iter().map(|option| text(option)).collect::<Result<Vec<_>, _>>()?;
        // SAFETY: the strings outlive the program, which is used only between these two calls.
        let compile = || unsafe {
            let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
            let (mut program, none) = (ptr::null_mut(), ptr::null());
            self.check((self.create)(&mut program, source.as_ptr(), file.as_ptr(), 0, none, none))?;
            let built = self.build(program, &options);
            (self.destroy)(&mut program);
            built
        };
        let is_first = !self.has_compiled.load(Ordering::Acquire);
        process::on_new_thread(STACK_BYTES, || exit::delayed_by(is_first, compile))
            .map_err(|error| format!("no thread would start for NVRTC: {error}"))?
            .ok_or(exit::REASON)?
            .inspect(|_| self.has_compiled.store(true, Ordering::Release))
    }

    /// # Safety
    /// `program` is live, and `options` are C strings.
    unsafe fn build(&self, program: Program, options: &[Text]) -> Result<(Image, String), String> {
        let fetch = |output: &Output| -> Result<Vec<u8>, String> {
            let mut size = 0;
            // SAFETY: the program is live.
            self.check(unsafe { (output.size)(program, &mut size) })?;
            let mut bytes = vec![0; size];
            if size > 0 {
                // SAFETY: the buffer has the size that NVRTC asked for.
                self.check(unsafe { (output.copy)(program, bytes.as_mut_ptr()) })?;
            }
            Ok(bytes)
        };
        let fetch_text = |output| -> Result<CString, String> {
            Ok(CStr::from_bytes_until_nul(&fetch(output)?).unwrap_or_default().to_owned())
        };
        // SAFETY: the caller vouches for both.
        let status = unsafe { (self.compile)(program, options.len() as c_int, options.as_ptr()) };
        let log = fetch_text(&self.log)?.to_string_lossy().into_owned();
        self.check(status).map_err(|reason| format!("{reason}\n{}", log.trim_end()))?;
        Ok((Image { cubin: fetch(&self.cubin)?, ptx: fetch_text(&self.ptx)? }, log))
    }

    fn check(&self, status: Status) -> Result<(), String> {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: NVRTC has a static C string for every status, known or not.
        let name = unsafe { CStr::from_ptr((self.describe)(status)) };
        Err(format!("{} from NVRTC {self}", name.to_string_lossy()))
    }
}

impl fmt::Display for Nvrtc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.version, self.path.display())
    }
}
