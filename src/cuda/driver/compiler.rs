//! Chooses an NVRTC that suits the driver and the card, and compiles through the disk cache.

use std::{env, fmt::Display, path::PathBuf};

use super::{
    Version,
    cache::DiskCache,
    nvrtc::{Image, Nvrtc},
    search,
};

/// Compiles for one architecture.
pub(super) struct Compiler {
    nvrtc: &'static Nvrtc,
    options: Vec<String>,
}

impl Compiler {
    pub(super) fn new(driver: Version, architecture: u32) -> Result<Self, String> {
        let nvrtc = find(Some(driver), Some(architecture))?;
        let target =
            Target::of(&nvrtc, architecture).expect("`find` has checked that there is one");
        // This tells NVIDIA's driver to ignore machine code, which is a quarter of NVRTC's work.
        // But a driver cannot read the PTX of a later release.
        let is_ignored = env::var_os("CUDA_FORCE_PTX_JIT").is_some_and(|it| it == "1")
            && nvrtc.version <= driver;
        let wants_machine_code = target.fit > Fit::Ptx && !is_ignored;
        Ok(Self { nvrtc, options: options(nvrtc.version, target.architecture, wants_machine_code) })
    }

    /// A failure gives the compiler's log.
    pub(super) fn compile(&self, name: &str, source: &str) -> Result<Image, String> {
        let compile = || self.nvrtc.compile(name, source, &self.options).map(|(image, _)| image);
        let Some(cache) = DiskCache::current() else { return compile() };
        let identity = format!("NVRTC {} {}\n{source}", self.nvrtc.version, self.options.join(" "));
        match cache.load(&identity) {
            Some(image) => Ok(image),
            None => compile().inspect(|image| cache.store(&identity, image)),
        }
    }
}

/// What a library compiles for, to serve one card.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Target {
    architecture: u32,
    fit: Fit,
}

/// How well a target suits a card, worst first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It is of an earlier generation, so the driver must translate its PTX.
    Ptx,
    /// It is the first of the card's generation, whose machine code the later ones run.
    Generation,
    Exact,
}

impl Target {
    /// The nearest earlier architecture will not always do: sm_101 is an embedded chip, whose
    /// machine code sm_103 does not run.
    fn of(nvrtc: &impl Candidate, card: u32) -> Option<Self> {
        let firsts = (1..=card / 10).rev().map(|generation| 10 * generation);
        let architecture = [card].into_iter().chain(firsts).find(|&it| nvrtc.knows(it))?;
        let fit = match architecture {
            _ if architecture == card => Fit::Exact,
            _ if architecture / 10 == card / 10 => Fit::Generation,
            _ => Fit::Ptx,
        };
        Some(Self { architecture, fit })
    }
}

fn options(nvrtc: Version, architecture: u32, wants_machine_code: bool) -> Vec<String> {
    let kind = if wants_machine_code { "sm" } else { "compute" };
    // Contraction would let fusion change a value.
    let mut options =
        vec![format!("-arch={kind}_{architecture}"), "--fmad=false".into(), "-std=c++17".into()];
    if cfg!(target_os = "linux") {
        // NVRTC would otherwise lift the whole process's limit. Every release since 12.0 knows this.
        options.push("--modify-stack-limit=false".into());
    }
    if nvrtc >= Version(12, 4) {
        // Textures and the runtime API, which no kernel uses, take time to declare.
        options.push("--minimal".into());
    }
    if nvrtc >= Version(12, 9) {
        // NVRTC would otherwise start the driver, to keep a second copy in the driver's cache.
        options.push("--no-cache".into());
    }
    options
}

/// The best installed NVRTC for a driver and an architecture, where these are known.
pub(super) fn find(
    driver: Option<Version>,
    architecture: Option<u32>,
) -> Result<&'static Nvrtc, String> {
    let load = |path: PathBuf| match Nvrtc::load(&path) {
        // A bare name was only a guess.
        Err(_) if path.is_relative() => None,
        loaded => Some(loaded),
    };
    let Some(place) = search::path_variable("ARRAYFUSE_NVRTC") else {
        return choose(search::installed().filter_map(load), driver, architecture);
    };
    choose(search::at(&place).into_iter().filter_map(load), driver, architecture)
        .map_err(|reason| format!("ARRAYFUSE_NVRTC is {}, where {reason}", place.display()))
}

/// What [`choose`] needs to know of a library.
trait Candidate: Display {
    fn version(&self) -> Version;
    fn knows(&self, architecture: u32) -> bool;
}

impl Candidate for &Nvrtc {
    fn version(&self) -> Version {
        self.version
    }

    fn knows(&self, architecture: u32) -> bool {
        self.architectures.contains(&architecture)
    }
}

/// The first of the usable libraries that fit the card best. Among those, one of the driver's major
/// version goes before an earlier one. A later minor version will do, since a driver takes any CUBIN
/// of its own major version.
///
/// Loading a library is slow, so none is drawn from `candidates` after the best is found.
fn choose<C: Candidate>(
    candidates: impl Iterator<Item = Result<C, String>>,
    driver: Option<Version>,
    architecture: Option<u32>,
) -> Result<C, String> {
    let (mut best, mut objections) = (None, Vec::new());
    for candidate in candidates {
        match candidate.and_then(|nvrtc| vet(nvrtc, driver, architecture)) {
            Ok((nvrtc, fit)) => {
                let rank = (fit, driver.is_none_or(|driver| driver.0 == nvrtc.version().0));
                if rank == (Fit::Exact, true) {
                    return Ok(nvrtc);
                }
                best = best.filter(|&(_, best)| best >= rank).or(Some((nvrtc, rank)));
            }
            Err(objection) => objections.push(objection),
        }
    }
    best.map(|(nvrtc, _)| nvrtc).ok_or_else(|| {
        if objections.is_empty() {
            objections.push("NVRTC, the CUDA run-time compiler, was not found".to_owned());
        }
        let package = match driver {
            Some(Version(12, _)) => "nvidia-cuda-nvrtc-cu12",
            _ => "nvidia-cuda-nvrtc",
        };
        format!(
            "{}; run `pip install {package}` in an active environment, or set ARRAYFUSE_NVRTC to \
             the library or its folder",
            objections.join("; ")
        )
    })
}

fn vet<C: Candidate>(
    nvrtc: C,
    driver: Option<Version>,
    architecture: Option<u32>,
) -> Result<(C, Fit), String> {
    let fit = architecture.map_or(Some(Fit::Exact), |card| Some(Target::of(&nvrtc, card)?.fit));
    let objection = match (driver, fit) {
        _ if nvrtc.version() < Version::OLDEST => format!("is older than {}", Version::OLDEST),
        (Some(driver), _) if nvrtc.version().0 > driver.0 => {
            format!("is newer than the driver, which is for CUDA {driver}")
        }
        (_, Some(fit)) => return Ok((nvrtc, fit)),
        (_, None) => "no longer compiles for the GPU".to_owned(),
    };
    Err(format!("NVRTC {nvrtc} {objection}"))
}

/// Compiles for `sm_<architecture>` with no driver and no cache. Gives the image and the log, in
/// which ptxas tells of registers, spills and shared memory.
#[cfg(test)]
pub(crate) fn assemble(
    name: &str,
    source: &str,
    architecture: u32,
) -> Result<(Image, String), String> {
    let nvrtc = find(None, Some(architecture))?;
    let mut options = options(nvrtc.version, architecture, true);
    options.push("--ptxas-options=-v".into());
    nvrtc.compile(name, source, &options)
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Candidate for Version {
        fn version(&self) -> Version {
            *self
        }

        fn knows(&self, architecture: u32) -> bool {
            match architecture {
                70 => *self < Version(13, 0),
                75 | 80 | 86 | 87 | 89 | 90 => true,
                100 | 101 | 120 => *self >= Version(12, 8),
                103 | 121 => *self >= Version(12, 9),
                _ => false,
            }
        }
    }

    fn pick(installed: &[Version], driver: Version, architecture: u32) -> Result<Version, String> {
        choose(installed.iter().copied().map(Ok), Some(driver), Some(architecture))
    }

    #[test]
    fn prefers_the_drivers_major_version() {
        let (twelve, thirteen) = (Version(12, 9), Version(13, 0));
        assert_eq!(pick(&[thirteen, twelve], Version(12, 2), 80), Ok(twelve));
        assert_eq!(pick(&[twelve, thirteen], Version(13, 1), 80), Ok(thirteen));
        assert_eq!(pick(&[twelve, Version(12, 4)], Version(13, 1), 80), Ok(twelve));
    }

    #[test]
    fn passes_over_libraries_that_cannot_serve() {
        let installed = [Version(11, 8), Version(12, 4), Version(12, 8)];
        assert_eq!(pick(&installed, Version(12, 8), 120), Ok(Version(12, 8)));
        let installed = [Err("broken".to_owned()), Ok(Version(13, 0))];
        assert_eq!(choose(installed.into_iter(), None, None), Ok(Version(13, 0)));
    }

    #[test]
    fn a_card_that_is_too_new_gets_the_first_of_its_generation_or_else_ptx() {
        for (nvrtc, card, architecture, fit) in [
            (Version(12, 8), 103, 100, Fit::Generation),
            (Version(12, 8), 121, 120, Fit::Generation),
            (Version(12, 9), 103, 103, Fit::Exact),
            (Version(12, 8), 110, 100, Fit::Ptx),
            (Version(12, 4), 120, 90, Fit::Ptx),
        ] {
            assert_eq!(Target::of(&nvrtc, card), Some(Target { architecture, fit }));
            assert_eq!(pick(&[nvrtc], Version(13, 0), card), Ok(nvrtc));
        }
        let installed = [Version(12, 4), Version(12, 8), Version(12, 9)];
        assert_eq!(pick(&installed, Version(12, 9), 103), Ok(Version(12, 9)));
        assert_eq!(pick(&installed[..2], Version(12, 9), 103), Ok(Version(12, 8)));
    }

    #[test]
    fn a_refusal_names_the_cause_and_the_remedy() {
        let newer = pick(&[Version(13, 0)], Version(12, 2), 80).unwrap_err();
        assert!(newer.contains("NVRTC 13.0 is newer than the driver, which is for CUDA 12.2"));
        assert!(newer.contains("`pip install nvidia-cuda-nvrtc-cu12`"));
        let older = pick(&[Version(11, 8)], Version(13, 0), 80).unwrap_err();
        assert!(older.contains("NVRTC 11.8 is older than 12.0"));
        let dropped = pick(&[Version(13, 0)], Version(13, 0), 70).unwrap_err();
        assert!(dropped.contains("NVRTC 13.0 no longer compiles for the GPU"));
        let none = pick(&[], Version(13, 0), 80).unwrap_err();
        assert!(none.contains("not found") && none.contains("`pip install nvidia-cuda-nvrtc`"));
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn compiles_without_a_gpu_and_keeps_the_log() {
        let source = r#"extern "C" __global__ void f(float* x) { x[0] = x[1] * x[2] + x[3]; }"#;
        let (image, log) = assemble("f", source, 75).unwrap();
        assert!(image.cubin.starts_with(b"\x7fELF") && log.contains("0 bytes spill stores"));
        assert!(!image.ptx.to_str().unwrap().contains("fma."));
        assert!(assemble("f", "nonsense", 75).unwrap_err().contains("f.cu(1): error"));
    }
}
