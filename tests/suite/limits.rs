//! What is past a limit is refused at once, with little memory to spare; what is at it is not.

#![cfg(target_os = "linux")]

use std::fs;

use arrayfuse::{
    Array, BinaryOp, Connectivity, DType, Dim, Error, Keep, MAX_LEN, MAX_RANK, Mode, Pad, Program,
    Result, Rng, Side, SliceItem, einsum, explain, linalg, npy, raw, s,
    sparse::{self, Csr},
};

use crate::support::{
    Child,
    archives::{dictionary, npy_file, npz_file},
    assert_error, assert_values,
    caps::with_memory,
};

const MIB: usize = 1 << 20;

fn capped(body: impl FnOnce() -> Result<()>) {
    Child::frugal("capped").run(|| with_memory(16 * MIB, body).unwrap());
}

fn ones(shape: &[usize]) -> Array {
    Array::ones(shape, DType::F32).unwrap()
}

#[track_caller]
fn assert_refused(limit: &str, results: impl IntoIterator<Item = Result<Array>>) {
    for (case, result) in results.into_iter().enumerate() {
        let outcome = result.map(|array| array.shape().to_vec());
        let is_refusal = |error: &Error| {
            matches!(error, Error::Shape { .. }) && error.to_string().contains(limit)
        };
        assert!(outcome.as_ref().is_err_and(is_refusal), "case {case}: {outcome:?}");
    }
}

/// Every call that takes a whole shape.
fn with_shape(shape: &[usize]) -> [Result<Array>; 12] {
    let (x, mut rng) = (Array::scalar(1f32), Rng::new(1));
    [
        Array::zeros(shape, DType::U8),
        Array::ones(shape, DType::C64),
        Array::full(shape, 1),
        Array::from_slice(&[1], shape),
        Array::from_vec(vec![1], shape),
        raw::from_bytes(&[1], shape, DType::U8),
        raw::strided(&x, shape, &vec![0; shape.len()], 0),
        rng.normal(shape, DType::F32),
        rng.integers(0..2, shape),
        x.reshape(shape),
        x.broadcast_to(shape),
        x.tile(shape),
    ]
}

#[test]
fn the_rank_is_limited() {
    capped(|| {
        let (x, indices) = (ones(&[1; MAX_RANK]), Array::from([[0]]));
        assert_eq!(with_shape(&[1; MAX_RANK]).map(|array| array.unwrap().ndim()), [8; 12]);
        assert_refused("limit of 8", with_shape(&[1; MAX_RANK + 1]));
        let grown = [
            x.unsqueeze(0),
            x.slice([SliceItem::NewAxis]),
            Array::stack(&[&x, &x], 0),
            x.gather(&indices, 0),
            x.scatter(&indices, 1.0, 0),
            einsum("abcdefgh,i", &[&x, &ones(&[1])]),
            x.filter(&Array::scalar(true)),
            x.quantiles([0.5], Keep(0)),
        ];
        assert_refused("limit of 8", grown);
        let parameter = Program::builder().parameter("x", DType::F32, vec![Dim::fixed(1); 9]);
        assert_error!(parameter.build(|p| Ok(vec![p["x"].clone()])), Program, "limit of 8");
        Ok(())
    });
}

#[test]
fn the_number_of_elements_is_limited() {
    capped(|| {
        // Products that pass the limit, wrap to 0, wrap to 1, and are 0 only by an empty axis.
        let shapes: [&[usize]; 5] = [
            &[MAX_LEN + 1],
            &[1 << 29, (1 << 29) + 1],
            &[1 << 32, 1 << 32],
            &[(1 << 63) + 1; 2],
            &[0, 1 << 40, 1 << 40],
        ];
        shapes.into_iter().for_each(|shape| assert_refused("limit of 2^58", with_shape(shape)));
        for n in [MAX_LEN + 1, 1 << 63, usize::MAX] {
            let pair = ones(&[2]);
            let grown = [
                Array::arange(n, DType::I64),
                Array::linspace(0, 1, n, DType::F32),
                pair.pad(&[(n, 0)], Pad::Zero),
                pair.pad(&[(n, n)], Pad::Reflect),
                pair.tile([n]),
                pair.repeat(n, 0),
                pair.irfft(n, 0),
                Array::fftfreq(n, 1.0, DType::F32),
                pair.cast(DType::I32).bincount(n),
                pair.histogram(n, 0..1),
                empty_matrix([1, n]).map(|matrix| matrix.values()),
                npy::Draft::create("unused", [n], DType::U8).map(|_| pair.clone()),
            ];
            assert_refused("limit of 2^58", grown);
        }
        for n in [(1 << 29) + 1, 1 << 32, MAX_LEN] {
            let (line, column, row) = (ones(&[n]), ones(&[n, 1]), ones(&[1, n]));
            let grown = [
                Array::eye(n, DType::F32),
                line.tril(0),
                line.tile([n]),
                column.pad(&[(0, 0), (n, 0)], Pad::Edge),
                column.try_binary(BinaryOp::Add, &row),
                column.greater(0).try_select(&row, 0),
                column.allclose(&row, 0.0, 0.0).map(Array::scalar),
                column.matmul(&row),
                ones(&[n, 1, 1, 1]).matmul(&ones(&[n, 1, 1])),
                einsum("i,j", &[&line, &line]),
                einsum("ik,kj", &[&column, &row]),
                column.gather(&line.cast(DType::I64), 1),
                column.take_along_axis(&row.cast(DType::I64), 1),
                column.scatter_add(&line.cast(DType::I64), 1.0, 1),
                column.convolve(&row, Mode::Full),
                row.lfilter(&column, ones(&[1]), 1),
                linalg::outer(&line, &line),
                linalg::qr_full(&column).map(|(q, _)| q),
                linalg::svd_full(&row).map(|(.., vh)| vh),
                linalg::lstsq(&row, &row),
                linalg::solve(ones(&[n, 1, 1]), &row),
            ];
            assert_refused("limit of 2^58", grown);
        }
        for count in [2, 64] {
            let pieces = vec![ones(&[MAX_LEN]); count];
            assert_refused("limit of 2^58", [Array::concat(&pieces, 0), Array::stack(&pieces, 0)]);
        }
        Ok(())
    });
}

/// A sparse matrix with no entries.
fn empty_matrix(shape: [usize; 2]) -> Result<Csr> {
    let none = Array::from(Vec::<i32>::new());
    Csr::from_triplets(&none, &none, &none, shape)
}

#[test]
fn windows_images_and_bins_are_limited() {
    capped(|| {
        let image = ones(&[2, 2]);
        assert_eq!(image.median_filter([1 << 10; 2], Pad::Edge)?.shape(), [2, 2]);
        let windows = [[1 << 10, (1 << 10) + 1], [1 << 32; 2], [usize::MAX, 1]];
        assert_refused("1048576", windows.map(|size| image.median_filter(size, Pad::Edge)));
        assert_eq!(ones(&[1, (1 << 31) - 1]).label(Connectivity::Four)?.ndim(), 2);
        assert_refused("2^31 - 1", [ones(&[2, 1 << 30]).label(Connectivity::Four)]);
        assert_refused("1 to 3 axes", [ones(&[1; 4]).convolve(ones(&[1; 4]), Mode::Full)]);
        // Each of these edges differs from the next, but it would take weeks to make sure.
        assert_refused("edges", [image.cast(DType::F64).histogram(1 << 52, 0..1)]);
        Ok(())
    });
}

/// Each call is within the limits, so it may be refused only for want of memory, and must not work through its size.
#[test]
fn vast_transforms_filters_and_solvers_end_at_once() {
    type Case = fn(&Array, &Array) -> Result<Array>;
    let cases: &[Case] = &[
        |line, _| line.fft(0),
        |line, _| line.slice(s![27..])?.fft(0),
        |line, _| line.rfft(0)?.irfft(line.len() - 1, 0),
        |_, square| square.fft(..),
        |line, _| line.convolve(line, Mode::Full),
        |_, square| square.cast(DType::U8).correlate(square.cast(DType::U8), Mode::Same),
        |_, square| square.median_filter([9, 9], Pad::Wrap),
        |line, _| line.lfilter(line, line, 0),
        |line, _| line.searchsorted(line, Side::Left),
        |line, _| line.interp(line, line),
        |line, _| line.cast(DType::I64).bincount(line.len()),
        |line, _| line.cast(DType::F64).histogram(line.len(), 0..1),
        |line, _| Ok(line.top_k(line.len() / 2, 0)?.0),
        |line, _| Ok(line + line.sort(0)?.quantile(0.3, 0)?),
        |_, square| linalg::inv(square),
        |_, square| linalg::cholesky(square),
        |_, square| Ok(linalg::qr(square)?.0),
        |_, square| Ok(linalg::eigh(square)?.1),
        |_, square| linalg::eigvals(square),
        |_, square| linalg::pinv(square),
        |_, square| linalg::matrix_power(square, i32::MAX),
        |line, _| linalg::solve_tridiagonal(line.slice(s![1..])?, line, line.slice(s![1..])?, line),
        |line, _| Ok(empty_matrix([line.len(), 1])?.values()),
        |line, _| Ok(empty_matrix([1, line.len()])?.t()?.values()),
        |line, _| empty_matrix([1, line.len()])?.to_dense(),
    ];
    capped(|| {
        for side in [1 << 15, 1 << 20] {
            let line = Array::arange(side * side, DType::F32)?;
            for (number, case) in cases.iter().enumerate() {
                println!("case {number} at {side}");
                let outcome = case(&line, &line.reshape([side; 2])?).and_then(|it| it.eval());
                assert_error!(outcome, OutOfMemory);
            }
        }
        Ok(())
    });
}

/// On the current device, whose planner's arithmetic must not overflow either.
#[test]
fn the_largest_arrays_can_be_planned_and_read_in_part() {
    Child::new("largest").run(|| {
        let check = || -> Result<()> {
            let line = Array::arange(MAX_LEN, DType::I64)?;
            assert_values(line.slice(s![..;-(1isize << 57)])?, &[(1i64 << 58) - 1, (1 << 57) - 1]);
            for dtype in [DType::U8, DType::F64, DType::C64] {
                for shape in [[1, MAX_LEN], [MAX_LEN, 1], [1 << 29, 1 << 29]] {
                    let x = line.reshape(shape)?.cast(dtype);
                    let (side, indices) = (shape[0].min(shape[1]), line.slice(s![..shape[0]])?);
                    let results = [
                        &x + x.flip(0)?.roll(1, 1)?,
                        x.t().flatten(),
                        x.gradient(0)?,
                        x.cumsum(1)?.cumsum(0)?,
                        x.argsort(0)?,
                        x.sort(1)?,
                        x.gather(&indices, 0)?,
                        x.scatter_add(&indices, &x, 0)?,
                        x.matmul(&x.t().slice(s![.., ..side])?)?,
                        x.sort(0)?.sum(..)? + x.sort(1)?.sum(0)?.sum(..)?,
                    ];
                    for result in results {
                        explain(&[&result])?;
                        if result.len() > 1 << 50 {
                            assert_error!(result.eval(), OutOfMemory);
                        }
                    }
                }
            }
            // An axis of length 1 never takes its stride, which must not grow all the same.
            let single = (0..100).try_fold(Array::from([5]), |x, _| x.unsqueeze(0)?.diagonal())?;
            assert_values(single, &[5]);
            Ok(())
        };
        check().unwrap();
    });
}

/// Loads `contents` from a file.
fn load<T>(contents: &[u8], read: fn(std::path::PathBuf) -> Result<T>) -> Result<T> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x");
    fs::write(&path, contents).unwrap();
    read(path)
}

fn bytes_file(claimed: usize, data: &[u8]) -> Vec<u8> {
    npy_file(1, dictionary("'|u1'", &format!("({claimed},)")).as_bytes(), data)
}

#[test]
fn a_header_is_limited() {
    capped(|| {
        let padded = |len: usize| {
            let mut text = dictionary("'|u1'", "()").into_bytes();
            text.resize(len, b' ');
            npy_file(2, &text, &[7])
        };
        assert_values(load(&padded(1 << 16), npy::load)?, &[7u8]);
        assert_error!(load(&padded((1 << 16) + 1), npy::load), Format, "limit of 65536");
        let vast = b"\x93NUMPY\x02\x00\xff\xff\xff\xff";
        assert_error!(load(vast, npy::load), Format, "limit of 65536");
        assert_error!(load(&npz_file(&[vast], true, false), npy::load_npz), Format, "limit");
        let deep = npy_file(1, dictionary("'|u1'", "(1,1,1,1,1,1,1,1,1)").as_bytes(), &[7]);
        assert_error!(load(&deep, npy::load), Format, "limit of 8");
        assert_error!(npy::load("/dev/zero"), Format, "not an npy file");
        Ok(())
    });
}

/// Listing both triangles of a symmetric matrix takes the most memory to check.
#[test]
fn a_matrix_market_file_that_memory_cannot_hold_is_an_error() {
    let banner = "%%MatrixMarket matrix coordinate pattern symmetric";
    Child::frugal("market").run(|| {
        let empty = format!("{banner}\n100000000 100000000 0");
        assert_error!(with_memory(16 * MIB, || load(empty.as_bytes(), sparse::load)), OutOfMemory);
        let entries = String::from_iter((3..60_002).map(|row| format!("{row} 1\n")));
        let file = format!("{banner}\n60001 60001 60000\n1 2\n{entries}");
        let outcomes = (2..200)
            .map(|steps| with_memory(steps * MIB / 4, || load(file.as_bytes(), sparse::load)));
        let mut others = outcomes.filter(|it| !matches!(it, Err(Error::OutOfMemory { .. })));
        assert_eq!(others.next().unwrap().unwrap().nnz(), 120_000);
    });
}

/// Where each entry of an archive's directory starts.
fn directory(archive: &[u8]) -> Vec<usize> {
    (0..archive.len()).filter(|&at| archive[at..].starts_with(b"PK\x01\x02")).collect()
}

#[test]
fn an_archive_cannot_take_more_than_it_claims_or_holds() {
    const PACKED_SIZE: usize = 20;
    const SIZE: usize = 24;
    const PLACE: usize = 42;
    let with = |mut archive: Vec<u8>, entry: usize, field: usize, value: usize| {
        let at = directory(&archive)[entry] + field;
        archive[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
        archive
    };
    Child::frugal("archives").run(|| {
        let refuse = |archive: &[u8], cause: &str| {
            assert_error!(with_memory(16 * MIB, || load(archive, npy::load_npz)), Format, cause);
        };
        let zeros = vec![0; 24 * MIB];
        let bomb = npz_file(&[&bytes_file(8, &zeros)], true, false);
        refuse(&bomb, "inflates past");
        refuse(&with(bomb, 0, SIZE, bytes_file(8, &[0; 8]).len()), "member 0");

        let boast = bytes_file(1 << 31, &[0; 8]);
        for is_compressed in [false, true] {
            let archive = npz_file(&[&boast], is_compressed, false);
            refuse(&archive, "2147483648 bytes needed, 8 present");
            let archive = with(archive, 0, SIZE, 3 << 30);
            refuse(&archive, "2147483648 bytes needed");
            refuse(&with(archive, 0, PACKED_SIZE, 3 << 30), "");
        }

        // Each of many entries names the same bytes.
        let large = bytes_file(MIB, &zeros[..MIB]);
        let mut archive = npz_file(&[&[&large[..]], &[&[][..]; 99][..]].concat(), true, false);
        let entries = directory(&archive);
        for &entry in &entries[1..] {
            archive.copy_within(entries[0] + 8..entries[0] + SIZE + 4, entry + 8);
            archive[entry + PLACE..][..4].fill(0);
        }
        refuse(&archive, "overlap");
    });
}
