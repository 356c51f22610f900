//! Whether time and memory grow linearly with a graph: `cargo bench --bench scaling`.
//!
//! Words after `--` pick the rows whose names contain them, and a number replaces the lesser size.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    env,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Instant,
};

use arrayfuse::{Array, DType, Device, Dim, Program, Result, eval, explain, s};

/// A loop whose input has an element for each round.
struct Shape {
    name: &'static str,
    /// The operations in a round.
    operations: usize,
    build: fn(&Array) -> Result<Vec<Array>>,
}

const SHAPES: [Shape; 11] = [
    Shape { name: "chain", operations: 2, build: |x| repeat(x, |y| (y + 0.5).sin()) },
    Shape { name: "diamonds", operations: 3, build: |x| repeat(x, |y| y.sin() * y.cos()) },
    Shape { name: "fan_out_and_in", operations: 2, build: fan_out_and_in },
    Shape { name: "results", operations: 1, build: pieces },
    Shape { name: "concat", operations: 1, build: |x| Ok(vec![Array::concat(&pieces(x)?, 0)?]) },
    Shape { name: "split", operations: 2, build: split },
    Shape { name: "slices", operations: 2, build: |x| total(x, |i| Ok(item(x, i)?.sin())) },
    Shape { name: "gathers", operations: 2, build: |x| total(x, |i| x.gather(&index(i), 0)) },
    Shape { name: "reductions", operations: 2, build: |x| total(x, |i| item(x, i)?.max(..)) },
    Shape { name: "assigns", operations: 4, build: assigns },
    Shape { name: "scatters", operations: 4, build: scatters },
];

fn item(x: &Array, i: usize) -> Result<Array> {
    x.slice(s![i..i + 1])
}

fn index(i: usize) -> Array {
    Array::from([i as i64])
}

fn repeat(x: &Array, round: fn(Array) -> Array) -> Result<Vec<Array>> {
    Ok(vec![(0..x.len()).fold(item(x, 0)?, |y, _| round(y))])
}

fn total(x: &Array, term: impl Fn(usize) -> Result<Array>) -> Result<Vec<Array>> {
    Ok(vec![(0..x.len()).map(term).sum::<Result<_>>()?])
}

/// Many users of one lazy array.
fn pieces(x: &Array) -> Result<Vec<Array>> {
    let shared = item(x, 0)?.sin();
    Ok((0..x.len()).map(|i| &shared * i as f32).collect())
}

fn fan_out_and_in(x: &Array) -> Result<Vec<Array>> {
    Ok(vec![pieces(x)?.into_iter().sum()])
}

/// Many users of a concat of many views.
fn split(x: &Array) -> Result<Vec<Array>> {
    let items: Vec<_> = (0..x.len()).rev().map(|i| item(x, i)).collect::<Result<_>>()?;
    let joined = Array::concat(&items, 0)?;
    (0..x.len()).map(|i| Ok(item(&joined, i)?.sin())).collect()
}

/// A recurrence in place, with a running total of what it overwrites.
fn assigns(x: &Array) -> Result<Vec<Array>> {
    let (mut y, mut total) = (x.clone(), Array::from([0f32]));
    for i in 1..x.len() {
        total += item(&y, i)?;
        y.assign(s![i..i + 1], item(&y, i - 1)?.sin() + 0.5)?;
    }
    Ok(vec![y, total])
}

fn scatters(x: &Array) -> Result<Vec<Array>> {
    let round = |y: Array, i| y.scatter(&index(i), y.gather(&index(i - 1), 0)?.sin() + 0.5, 0);
    Ok(vec![(1..x.len()).try_fold(x.clone(), round)?])
}

/// The derivative by `x` of all of `outputs`.
fn derivative(x: &Array, outputs: &[Array]) -> Result<Array> {
    let grads = match outputs {
        [output] => output.backward(),
        _ => Array::concat(outputs, 0)?.backward(),
    }?;
    Ok(x.grad(&grads).expect("every shape depends on its input"))
}

/// A way to run a shape, which calls `lap` at the end of each phase.
struct Mode {
    name: &'static str,
    phases: &'static [&'static str],
    /// The shapes that run only if they are asked for, to save time and memory.
    optional: &'static [&'static str],
    run: fn(&Shape, Array, lap: &mut dyn FnMut()) -> Result<()>,
}

const MODES: [Mode; 2] = [
    Mode {
        name: "Lazy",
        phases: &["Build", "Explain", "Eval", "Backward", "Drop"],
        optional: &[],
        run: lazily,
    },
    Mode {
        name: "Program",
        phases: &["Build", "Compile", "Eval", "Drop"],
        optional: &["fan_out_and_in", "concat", "split", "slices", "reductions", "scatters"],
        run: as_program,
    },
];

fn lazily(shape: &Shape, x: Array, lap: &mut dyn FnMut()) -> Result<()> {
    let x = x.require_grad();
    let outputs = (shape.build)(&x)?;
    lap();
    explain(&outputs)?;
    lap();
    eval(&outputs)?;
    x.device().sync()?;
    lap();
    derivative(&x, &outputs)?.eval()?;
    x.device().sync()?;
    lap();
    drop(outputs);
    lap();
    Ok(())
}

fn as_program(&Shape { build, .. }: &Shape, x: Array, lap: &mut dyn FnMut()) -> Result<()> {
    let builder = Program::builder().parameter("x", DType::F32, [Dim::fixed(x.len())]);
    let program = builder.build(move |p| {
        let x = p["x"].require_grad();
        let mut outputs = build(&x)?;
        outputs.push(derivative(&x, &outputs)?);
        Ok(outputs)
    })?;
    lap();
    let compiled = program.compile(&x.device())?;
    lap();
    let outputs = compiled.eval(&[("x", &x)])?;
    x.device().sync()?;
    lap();
    drop((program, compiled, outputs));
    lap();
    Ok(())
}

/// What one operation costs.
struct Cost {
    /// In each phase.
    microseconds: Vec<f64>,
    peak_bytes: f64,
}

fn measure(mode: &Mode, shape: &Shape, operations: usize) -> Result<Cost> {
    let (device, x) = (Device::current(), Array::from(vec![0.5f32; operations / shape.operations]));
    let (mut microseconds, heap_before) = (Vec::new(), Heap::reset_peak());
    device.reset_peak();
    let mut start = Instant::now();
    (mode.run)(shape, x, &mut || {
        microseconds.push(start.elapsed().as_secs_f64() * 1e6 / operations as f64);
        start = Instant::now();
    })?;
    // Large buffers bypass the allocator.
    let peak = PEAK.load(Relaxed) - heap_before + device.memory().peak;
    Ok(Cost { microseconds, peak_bytes: peak as f64 / operations as f64 })
}

fn main() -> Result<()> {
    let arguments: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    let few: usize = arguments.iter().find_map(|word| word.parse().ok()).unwrap_or(100_000);
    let many = 10 * few;
    let words = || arguments.iter().filter(|word| word.parse::<usize>().is_err());
    for mode in &MODES {
        let titles = format!("µs at {few} | µs at {many} | Ratio | Bytes at {many} | Ratio");
        println!("| {} | {} | {titles} |", mode.name, mode.phases.join(" | "));
        println!("|---|{}", "--:|".repeat(mode.phases.len() + 5));
        for shape in &SHAPES {
            let name = format!("{}/{}", mode.name.to_lowercase(), shape.name);
            let is_default = words().count() == 0 && !mode.optional.contains(&shape.name);
            if !is_default && !words().any(|word| name.contains(word)) {
                continue;
            }
            // Compiles the kernels.
            measure(mode, shape, few / 10)?;
            let (small, large) = (measure(mode, shape, few)?, measure(mode, shape, many)?);
            let phases: Vec<_> =
                large.microseconds.iter().map(|time| format!("{time:.2}")).collect();
            let [short, long] = [&small, &large].map(|cost| cost.microseconds.iter().sum::<f64>());
            println!(
                "| `{}` | {} | {short:.2} | {long:.2} | {:.2} | {:.0} | {:.2} |",
                shape.name,
                phases.join(" | "),
                long / short,
                large.peak_bytes,
                large.peak_bytes / small.peak_bytes,
            );
        }
        println!();
    }
    let device = Device::current();
    println!("{device}: {}.", device.description());
    Ok(())
}

/// The system's allocator, with a count of the bytes in use.
struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;
static IN_USE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

impl Heap {
    /// Lowers the peak to the bytes in use, and returns them.
    fn reset_peak() -> usize {
        let in_use = IN_USE.load(Relaxed);
        PEAK.store(in_use, Relaxed);
        in_use
    }

    fn count(taken: usize, freed: usize) {
        let change = taken.wrapping_sub(freed);
        let in_use = IN_USE.fetch_add(change, Relaxed).wrapping_add(change);
        if in_use > PEAK.load(Relaxed) {
            PEAK.fetch_max(in_use, Relaxed);
        }
    }
}

// SAFETY: every call is passed to the system's allocator as it is.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Self::count(layout.size(), 0);
        // SAFETY: passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn realloc(&self, start: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        Self::count(size, layout.size());
        // SAFETY: passed on.
        unsafe { System.realloc(start, layout, size) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        Self::count(0, layout.size());
        // SAFETY: passed on.
        unsafe { System.dealloc(start, layout) }
    }
}
