//! What the tests share.

pub mod archives;
#[cfg(target_os = "linux")]
pub mod caps;
mod dice;
pub mod jobs;
mod model;
pub mod mutator;
mod process;
mod steps;

use arrayfuse::{Array, Complex64, DType, Element, Profile, Result, profile};
pub use dice::Dice;
pub use model::Model;
pub use process::{Child, fail_if_stuck, isolated};
pub use steps::{Step, both_ways};

/// The dtypes for which gradient, gather and GEMM are tuned.
pub const TUNED: [DType; 4] = [DType::F32, DType::F64, DType::C32, DType::C64];

/// Whether kernels run on the simulator, which is too slow for the largest cases.
pub fn is_simulated() -> bool {
    std::env::var_os("CUDA_SIM").is_some() && arrayfuse::Device::current().is_cuda()
}

/// `small` on the simulator, `large` on real hardware.
pub fn sized<T>(small: T, large: T) -> T {
    if is_simulated() { small } else { large }
}

/// `few` on CUDA and `many` on the CPU, for cases that each compile new kernels.
pub fn counted<T>(few: T, many: T) -> T {
    if arrayfuse::Device::current().is_cuda() { few } else { many }
}

/// Whether the sweeps that compile most kernels run only a sample, as they do on the simulator unless
/// `ARRAYFUSE_WHOLE_SWEEPS` is set. `.ci/run` has a stage that runs each such test whole.
pub fn is_sampled() -> bool {
    is_simulated() && std::env::var_os("ARRAYFUSE_WHOLE_SWEEPS").is_none()
}

/// All the cases, or every `step`th from the `first` if sweeps [are sampled](is_sampled).
pub fn sampled<T>(cases: impl IntoIterator<Item = T>, first: usize, step: usize) -> Vec<T> {
    let (first, step) = if is_sampled() { (first, step) } else { (0, 1) };
    cases.into_iter().skip(first).step_by(step).collect()
}

/// An `F32` vector.
pub fn floats<const N: usize>(items: [f32; N]) -> Array {
    Array::from(items)
}

/// Asserts the dtype and the values, in row-major order. NaN matches NaN, and -0 does not match 0.
#[track_caller]
pub fn assert_values<T: Element>(array: impl AsRef<Array>, expected: &[T]) {
    let actual = array.as_ref().to_vec::<T>().unwrap();
    assert_eq!(format!("{actual:?}"), format!("{expected:?}"));
}

/// Asserts that `result` is the given variant of `Error`, and that its message has each fragment.
macro_rules! assert_error {
    ($result:expr, $variant:ident $(, $fragment:expr)*) => {
        match $result {
            Err(error @ arrayfuse::Error::$variant { .. }) => {
                let _message = error.to_string();
                $(assert!(_message.contains($fragment), "{_message:?} lacks {:?}", $fragment);)*
            }
            Err(other) => panic!("expected Error::{}, got {other:?}", stringify!($variant)),
            Ok(_) => panic!("expected Error::{}, got a result", stringify!($variant)),
        }
    };
}
pub(crate) use assert_error;

/// What `body` launches, compiles and allocates.
pub fn counts<T>(body: impl FnOnce() -> Result<T>) -> Profile {
    profile(body).unwrap().1
}

/// The derivatives of the sum of `function` by each input.
pub fn derivatives<const N: usize>(
    inputs: [Array; N],
    function: impl Fn(&[Array; N]) -> Result<Array>,
) -> [Array; N] {
    let leaves = inputs.map(|input| input.require_grad());
    let grads = function(&leaves).unwrap().backward().unwrap();
    leaves.map(|leaf| leaf.grad(&grads).unwrap())
}

pub fn derivative(input: Array, function: impl Fn(&Array) -> Result<Array>) -> Array {
    let [derivative] = derivatives([input], |[x]| function(x));
    derivative
}

impl Dice {
    /// Small whole numbers that `dtype` holds, on which sums and products are exact in any order.
    pub fn model(&mut self, shape: &[usize], dtype: DType) -> Model {
        let (low, count) = match dtype {
            DType::Bool => (0.0, 2),
            DType::U8 | DType::U16 | DType::U32 | DType::U64 => (0.0, 9),
            _ => (-4.0, 9),
        };
        let mut part = |is_used: bool| if is_used { low + self.below(count) as f64 } else { 0.0 };
        Model::from_fn(shape, |_| Complex64::new(part(true), part(dtype.is_complex())))
    }
}
