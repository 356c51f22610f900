//! Each row of a profile names the line of the program that made the kernel's result.

use std::{fs, path::Path};

use arrayfuse::{
    Array, DType, Device, Dim, Profile, Program, Result, Rng, autodiff::checkpoint, eval, s,
};

use crate::{
    derivative_rules,
    support::{counts, floats},
};

/// Where the public operations are.
const PLACES: [&str; 10] = [
    "src/ops",
    "src/autodiff",
    "src/raw/mod.rs",
    "src/raw/views.rs",
    "src/raw/storage.rs",
    "src/npy/mod.rs",
    "src/interop",
    "src/linalg",
    "src/sparse",
    "src/program/compiled.rs",
];

/// The public functions and the files there that make no lazy array, or leave that to a closure.
const EXEMPT: &str = "add_nvrtc_folder adopt allocate allocate_pinned allocate_unpooled copy_from share_host as_ptr broadcast_to bytes cache_folder checkpoint detach device \
    dtype nnz permutation shape values \
    flip from_bytes from_foreign from_slice from_vec has_order is_tracked keyed known_range new \
    of permute placement reread set_cache_folder shares_memory squeeze stream stride_order t to_array unsqueeze write evaluate.rs";

/// What each row names, sorted.
fn lines(profile: &Profile) -> Vec<String> {
    let table = profile.to_string();
    let rows: Vec<&str> = table.lines().collect();
    let line = |row: &&str| row.split_once("  from ").map_or("", |(_, line)| line).to_owned();
    let mut lines: Vec<String> = rows[1..rows.len() - 1].iter().map(line).collect();
    lines.sort();
    lines
}

/// A value, and the line of the call.
macro_rules! here {
    ($value:expr) => {
        ($value, format!("{}:{}", file!(), line!()))
    };
}

#[test]
fn a_cached_plan_names_the_lines_of_each_use() {
    let x = floats([1.0, 2.0, 3.0]);
    // Both are made before any profile starts.
    let (first, first_line) = here!(&x * 2.0 + 1.0);
    let (second, second_line) = here!(&x * 3.0 + 1.0);
    assert_eq!(lines(&counts(|| first.eval())), [first_line]);
    let profile = counts(|| second.eval());
    assert_eq!((profile.plans, lines(&profile)), (0, vec![second_line]));
}

#[test]
fn a_program_names_the_lines_of_its_closure() -> Result<()> {
    let line = line!() + 3;
    let program = Program::builder().parameter("x", DType::F32, [Dim::range(1, 9)]).build(|p| {
        let doubled = &p["x"] * 2.0;
        Ok(vec![doubled + 1.0])
    })?;
    let compiled = program.compile(&Device::current())?;
    // The second of these lengths is planned by `eval`.
    for x in [floats([1.0; 9]), floats([1.0; 3]), floats([2.0; 3])] {
        let profile = counts(|| compiled.eval(&[("x", &x)]));
        assert_eq!(lines(&profile), [format!("{}:{line}", file!())]);
    }
    Ok(())
}

#[test]
fn a_backward_pass_names_what_it_is_the_derivative_of() -> Result<()> {
    let x = floats([1.0, 2.0, 3.0]).require_grad();
    let (plain, plain_line) = here!(x.sin());
    let (saving, saving_line) = here!(checkpoint(|x| Ok(vec![x[0].sin()]), &[&x])?.remove(0));
    for (y, line) in [(plain, plain_line), (saving, saving_line)] {
        let profile = counts(|| x.grad(&y.backward()?).unwrap().eval());
        assert_eq!(lines(&profile), [format!("the derivative of {line}")]);
    }
    Ok(())
}

/// A line does not depend on the device, so this compiles nothing for a GPU.
#[test]
fn no_operation_names_a_line_of_the_library() -> Result<()> {
    Device::cpu().scope(|| {
        let mut rng = Rng::new(1);
        let (x, y) = (rng.uniform([3, 4], DType::F64)?, rng.normal([3, 4], DType::F64)?);
        let mut named = lines(&counts(|| eval(&[&x, &y])));
        let (x, y) = (x.require_grad(), y.require_grad());
        for (_, function) in derivative_rules::structural() {
            named.extend(lines(&counts(|| {
                let output = function(&x, &y)?;
                eval(&[x.grad(&output.backward()?).unwrap(), output])
            })));
        }
        named.extend(lines(&counts(|| {
            let mut total: Array = [x.exp(), -&y, 2.0 / &y].into_iter().sum();
            total += Array::linspace(0.0, 1.0, 4, DType::F64)?;
            let text = format!("{}", x.exp().slice(s![.., 1])?);
            Ok((text, total.t().to_vec::<f64>()?, x == y, x.allclose(&y, 0.1, 0.0)?))
        })));
        assert!(named.len() > 100, "{} rows", named.len());
        let tests = Path::new(file!()).parent().unwrap().to_str().unwrap();
        named.retain(|line| !line.trim_start_matches("the derivative of ").starts_with(tests));
        assert_eq!(named, [""; 0]);
        Ok(())
    })
}

/// A new operation that forgets to would name its own lines, or none.
#[test]
fn every_public_operation_notes_its_caller() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (mut paths, mut checked) = (PLACES.map(|place| root.join(place)).to_vec(), 0);
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let text = fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
        for (at, start) in text.match_indices("pub fn ").chain(text.match_indices("pub unsafe fn "))
        {
            let name = text[at + start.len()..].split(['(', '<']).next().unwrap();
            let attributes = text[..at].rsplit("\n\n").next().unwrap();
            let body = text[at..].split_once("{\n").unwrap().1.trim_start();
            let notes = attributes.contains("#[track_caller]")
                && body.starts_with("let _origin = origin::enter();");
            let is_exempt = EXEMPT.split(' ').any(|it| it == name || path.ends_with(it));
            assert!(notes || is_exempt, "`{name}` in {path:?}; see src/origin.rs");
            checked += 1;
        }
    }
    assert!(checked > 100, "{checked} functions");
}
