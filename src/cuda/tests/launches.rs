//! Launches of several maps, maps that share arrays, and the life of a prepared launch.

use std::{env, ffi::c_char, slice};

use libloading::Library;
use num_complex::Complex64;
use rustc_hash::FxHashSet;

use super::{PLAIN, STRAINED, lower, machine};
use crate::{
    cuda::{self, Cuda, functions::Functions, parameters::MAX_BYTES},
    dtype::DType::{self, *},
    kernel::{
        Backend, BinaryOp, KERNEL_WORDS, Kernel, MAX_RESULTS, MAX_WORDS, Prepared,
        testing::{
            Rig, Sketch,
            inputs::{buffer_len, scalars},
            samples,
            values::encode,
        },
    },
};

/// Runs a launch twice, with other scalars each time. `array` says which of some arrays of one
/// dtype lies behind an access, given the numbers of the kernel and the access.
fn check(cuda: &'static Cuda, launch: &[Kernel], array: impl Fn(usize, usize) -> usize) {
    check_prepared(cuda, launch, &cuda.prepare_launch(launch), array);
}

fn check_prepared(
    cuda: &'static Cuda,
    launch: &[Kernel],
    prepared: &Prepared,
    array: impl Fn(usize, usize) -> usize,
) {
    let dtype = launch[0].expr.result_dtype();
    let mut arrays = Vec::<Vec<Complex64>>::new();
    for (number, kernel) in launch.iter().enumerate() {
        for (i, access) in kernel.accesses.iter().enumerate() {
            let which = array(number, i);
            arrays.resize(arrays.len().max(which + 1), Vec::new());
            let missing = arrays[which].len()..buffer_len(kernel, access);
            arrays[which]
                .extend(missing.map(|at| Complex64::from(((at * at + which) % 23) as f64)));
        }
    }
    let arrays = arrays.iter().map(|array| encode(array, dtype)).collect();
    cuda.check_launch(launch, prepared, arrays, array, &[2, 3].map(|first| scalars(launch, first)));
}

/// How many modules the process has unloaded, if the driver is the simulator.
fn simulated_unloads() -> Option<u64> {
    env::var_os("CUDA_SIM")?;
    type CountCalls = unsafe extern "C" fn(*const c_char) -> u64;
    // SAFETY: the library is loaded already, that is its signature, and the prefix is a C string.
    unsafe {
        let driver = Library::new("libcuda.so.1").unwrap();
        Some(driver.get::<CountCalls>("cuSimCountCalls").unwrap()(c"cuLibraryUnload".as_ptr()))
    }
}

/// Copies of dense arrays of these lengths, one after another in one array.
fn concat(lens: &[usize], dtype: DType) -> Vec<Kernel> {
    let start = |piece: usize| lens[..piece].iter().sum::<usize>() as isize;
    (0..lens.len()).map(|i| samples::part(&[lens[i]], &[1], start(i), dtype)).collect()
}

#[test]
#[ignore = "needs a CUDA device"]
fn an_interior_and_its_walls_are_one_launch() {
    for (cuda, side) in [(&PLAIN, 7), (&PLAIN, 141), (&STRAINED, 141)] {
        check(cuda, &samples::walled_grid(side, F32), |_, access| access.min(1));
    }
    let pipeline = cuda::lower(&samples::walled_grid(4096, F32), &machine()).unwrap();
    let source = pipeline.source();
    assert_eq!(pipeline.passes.len(), 1);
    assert!(
        source.contains("Expr1> maps1[4];\n};") && source.contains("Walk<i32, 1, 1, 1,"),
        "{source}"
    );
}

#[test]
#[ignore = "needs a CUDA device"]
fn pieces_take_their_own_paths() {
    // Aligned and shifted pieces, thin ones among them, and one in tiles.
    let mut launch = concat(&[17_000, 3, 16_501, 1, 17_002, 300], F32);
    launch.push(samples::transpose([131, 133], F32));
    check(&PLAIN, &launch, |piece, access| if access == 0 { piece / 6 } else { 2 + piece });
}

#[test]
fn counts_of_pieces_make_few_variants_and_fit_the_parameters() {
    let most = (MAX_WORDS + KERNEL_WORDS) / (KERNEL_WORDS + 4);
    let pass =
        |count| cuda::lower(&concat(&vec![99; count], F32), &machine()).unwrap().passes.remove(0);
    assert_eq!(FxHashSet::from_iter((2..=16).map(|count| pass(count).variant)).len(), 4);
    assert!((2..=most).all(|count| pass(count).grid.parameters.bytes() <= MAX_BYTES));
}

#[test]
#[ignore = "needs a CUDA device"]
fn components_go_to_one_array_and_may_do_so_in_place() {
    for count in [3, MAX_RESULTS] {
        let kernel = samples::components(1001, count, F32);
        assert_eq!(
            lower(&kernel).source().matches("store_interleaved").count(),
            count.div_ceil(25)
        );
        check(&PLAIN, slice::from_ref(&kernel), |_, access| access);
        check(&PLAIN, slice::from_ref(&kernel), |_, access| access / count);
        check(&PLAIN, slice::from_ref(&kernel), |_, _| 0);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_shifted_part_is_updated_in_place_from_the_rows_between() {
    for (dtype, step) in [(U8, 1), (F32, 1), (F32, -1)] {
        let mut sketch = Sketch::new(&[40, 77], 1);
        let [part, between] = [3, 81].map(|gap| sketch.strided(&[157, step], gap));
        let (sum, shift) = (sketch.sum(&[part.clone(), between], dtype), sketch.scalar(dtype));
        let result = sketch.expr.binary(BinaryOp::Add, sum, shift);
        check(&PLAIN, &[sketch.part(part, result)], |_, _| 0);
    }
}

#[test]
#[ignore = "needs a CUDA device"]
fn a_variant_is_compiled_once_and_outlives_the_cache_while_it_is_held() {
    let cuda = Cuda { functions: Functions::with_capacity(1), ..Cuda::open(0).unwrap() };
    let cuda = &*Box::leak(Box::new(cuda));
    // No other test has these variants.
    let launches =
        [(5, 2), (5, 4), (900, 2)].map(|(len, count)| [samples::components(len, count, I16)]);
    let prepared = cuda.prepare(&launches.each_ref().map(|launch| &launch[..])).unwrap();
    assert_eq!(Vec::from_iter(prepared.iter().map(|it| it.compiles)), [1, 1, 0]);
    assert_eq!(cuda.functions.variants().len(), 1);
    for (launch, prepared) in launches.iter().zip(&prepared) {
        check_prepared(cuda, launch, prepared, |_, _| 0);
    }
    // One of the two has left the cache, and goes after its last launch. Only the simulator can tell.
    let before = simulated_unloads();
    drop(prepared);
    cuda.release_cached();
    assert!(before.is_none() || simulated_unloads() > before);
    assert_eq!(cuda.prepare(&[&launches[0]]).unwrap()[0].compiles, 0);
}
