//! Launches the library's kernels through its public API, for `scripts/kernel-report`.
//!
//! `kernel-cases streams|gemm|transposed|sparse|solvers|transforms DTYPE` prints a line of JSON before each case, between which the
//! simulator prints the counts of that case's launches.

mod solvers;
mod sparse;

use arrayfuse::{
    Array, Complex32, Complex64, Connectivity, DType, Element, Keep, Pad, Result, bf16, eval, f16,
    s,
};

const SIDE: usize = 4096;
const LEN: usize = SIDE * SIDE;
/// The elements in a gathered row.
const ROW: usize = 256;
/// Two depths of a product, whose counts differ by turns of the inner loop alone.
const DEPTHS: [usize; 2] = [512, 1024];

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [group, dtype] = &arguments[..] else { usage() };
    let (cases, len): (fn(&Array) -> Result<()>, _) = match group.as_str() {
        "streams" => (streams, LEN),
        "gemm" => (products::<false>, 2 * SIDE * DEPTHS[1]),
        "transposed" => (products::<true>, 2 * SIDE * DEPTHS[1]),
        "sparse" => (sparse::products, LEN),
        "solvers" => (solvers::solvers, solvers::ENTRIES),
        "transforms" => (transforms, LEN),
        _ => usage(),
    };
    cases(&match dtype.as_str() {
        "f16" => zeros::<f16>(len),
        "bf16" => zeros::<bf16>(len),
        "f32" => zeros::<f32>(len),
        "f64" => zeros::<f64>(len),
        "c32" => zeros::<Complex32>(len),
        "c64" => zeros::<Complex64>(len),
        _ => usage(),
    }?)
}

fn usage() -> ! {
    eprintln!(
        "usage: kernel-cases streams|gemm|transposed|sparse|solvers|transforms f16|bf16|f32|f64|c32|c64"
    );
    std::process::exit(2)
}

/// Stored zeros, which unlike `Array::zeros` a kernel has to read.
fn zeros<T: Element + Default>(len: usize) -> Result<Array> {
    Array::from_vec(vec![T::default(); len], [len])
}

/// A row-major view of `data`, from its element `start`.
fn part<const RANK: usize>(data: &Array, start: usize, shape: [usize; RANK]) -> Result<Array> {
    data.slice(s![start..start + shape.iter().product::<usize>()])?.reshape(shape)
}

/// Evaluates `outputs`, which need each byte of `inputs` once.
fn case(name: &str, inputs: &[&Array], outputs: &[Array]) -> Result<()> {
    // A small view of a large array may be waiting to be copied.
    inputs.iter().try_for_each(|input| input.eval())?;
    let arrays = inputs.iter().copied().chain(outputs);
    let bytes: usize = arrays.map(|array| array.len() * array.dtype().size()).sum();
    println!(r#"{{"case":"{name}","needed_bytes":{bytes}}}"#);
    eval(outputs)?;
    println!(r#"{{"case":null}}"#);
    Ok(())
}

/// The kernels that memory bounds.
fn streams(data: &Array) -> Result<()> {
    let (x, y) = (part(data, 0, [LEN / 2])?, part(data, LEN / 2, [LEN / 2])?);
    case("map", &[&x, &y], &[&x * 2.5 + &y])?;

    let matrix = part(data, 0, [SIDE, SIDE])?;
    let ragged = part(data, 0, [SIDE + 1, SIDE - 1])?;
    let volume = part(data, 0, [256; 3])?;
    for (name, x) in
        [("gradient", &matrix), ("ragged gradient", &ragged), ("3-D gradient", &volume)]
    {
        case(name, &[x], &[x.gradient(0)?, x.gradient(1)?])?;
    }

    // An odd stride visits each row once.
    let (table, rows) = (part(data, 0, [LEN / ROW, ROW])?, (LEN / ROW) as i32);
    let indices = Array::from((0..rows).map(|row| row * 12_345 % rows).collect::<Vec<_>>());
    // The first use finds the bounds of the indices, once and for all.
    table.gather(&indices, 0)?.eval()?;
    case("row gather", &[&table, &indices], &[table.gather(&indices, 0)?])?;

    case("sum", &[data], &[data.sum(..)?])?;
    case("row sums", &[&matrix], &[matrix.sum(1)?])?;
    case("column sums", &[&matrix], &[matrix.sum(0)?])?;

    let vector = part(data, 0, [SIDE])?;
    case("matrix by vector", &[&matrix, &vector], &[matrix.matmul(&vector)?])?;
    case("vector by matrix", &[&vector, &matrix], &[vector.matmul(&matrix)?])?;
    let thin = part(data, 0, [3, SIDE])?;
    case("matrix by 3 vectors", &[&matrix, &thin], &[matrix.matmul(&thin.t())?])?;
    case("3 vectors by matrix", &[&thin, &matrix], &[thin.matmul(&matrix)?])?;
    programs(data)?;
    if data.dtype() == DType::F32 { filters(data) } else { Ok(()) }
}

/// The filters that have kernels of their own.
fn filters(data: &Array) -> Result<()> {
    // Every block of a labelling must run, since each step follows the pointers of the one before.
    let mask = part(data, 0, [128, 256])?.equal(0);
    case("label", &[&mask], &[mask.label(Connectivity::Eight)?])?;

    let image = part(data, 0, [128, 256])?;
    case("median of 7 by 7", &[&image], &[image.median_filter([7, 7], Pad::Edge)?])?;

    let (lines, b, a) = (part(data, 0, [SIDE, 256])?, Array::from([1f32]), Array::from([1f32; 3]));
    case("lfilter", &[&lines, &b, &a], &[lines.lfilter(&b, &a, 1)?])
}

/// Steps of whole programs.
fn programs(data: &Array) -> Result<()> {
    case("min and max", &[data], &[data.min(..)?, data.max(..)?])?;

    let matrix = part(data, 0, [SIDE, SIDE])?;
    if !data.dtype().is_complex() {
        let powers = (&matrix - matrix.max(Keep(1))?).exp();
        case("softmax", &[&matrix], &[&powers / powers.sum(Keep(1))?])?;
        case("row variances", &[&matrix], &[matrix.var(1, 0)?])?;
    }

    let field = part(data, 0, [LEN / 16, 9])?;
    let components = (0..9).map(|i| Ok(field.slice(s![.., i])? * (i + 2)));
    let scaled = Array::stack(&components.collect::<Result<Vec<_>>>()?, 1)?;
    case("9 components", &[&field], &[scaled])?;

    let mut grid = matrix.clone();
    let neighbours = [s![..-2, 1..-1], s![2.., 1..-1], s![1..-1, ..-2], s![1..-1, 2..]];
    let [north, south, west, east] = neighbours.map(|part| matrix.slice(part));
    grid.assign(s![1..-1, 1..-1], (north? + south? + west? + east?) * 0.25)?;
    for wall in [s![0, ..], s![-1, ..], s![.., 0], s![.., -1]] {
        grid.assign(wall, 0.0)?;
    }
    case("walled grid", &[&matrix], &[grid])?;

    let step = |u: Array, _| -> Result<Array> {
        Ok((u.roll(1, 0)? + u.roll(-1, 0)? + u.roll(1, 1)? + u.roll(-1, 1)?) * 0.25)
    };
    case("8 steps of heat", &[&matrix], &[(0..8).try_fold(matrix.clone(), step)?])
}

/// Fourier transforms, of `data` that is complex.
fn transforms(data: &Array) -> Result<()> {
    let rows = |len: usize| part(data, 0, [LEN / len, len]);
    for len in [64, 360, 1000, 1024, 4096, 1009] {
        let x = rows(len)?;
        case(&format!("rows of {len}"), &[&x], &[x.fft(1)?])?;
    }
    for len in [256, 2048] {
        let x = part(data, 0, [len, LEN / len])?;
        case(&format!("columns of {len}"), &[&x], &[x.fft(0)?])?;
    }

    let (real, half) = (rows(SIDE)?.abs(), rows(SIDE / 2 + 1)?);
    real.eval()?;
    case("rfft of 4096", &[&real], &[real.rfft(1)?])?;
    case("irfft of 4096", &[&half], &[half.irfft(SIDE, 1)?])?;

    for len in [1024, 4096, 4093] {
        let (x, h) = (rows(len)?, Array::from(vec![0f32; len]).cast(data.dtype()));
        h.eval()?;
        case(&format!("filter of {len}"), &[&x, &h], &[(x.fft(1)? * &h).ifft(1)?])?;
    }
    for (name, len) in [("line of 2^22", 1 << 22), ("line of 10007", 10_007)] {
        let x = rows(len)?;
        case(name, &[&x], &[x.fft(1)?])?;
    }
    Ok(())
}

/// With `TRANSPOSED`, both factors are column-major.
fn products<const TRANSPOSED: bool>(data: &Array) -> Result<()> {
    for depth in DEPTHS {
        let (a, b) = (part(data, 0, [SIDE, depth])?, part(data, SIDE * depth, [depth, SIDE])?);
        let (a, b) = if TRANSPOSED { (b.t(), a.t()) } else { (a, b) };
        case("gemm", &[&a, &b], &[a.matmul(&b)?])?;
    }
    Ok(())
}
