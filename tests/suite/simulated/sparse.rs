//! What a sparse product asks of a GPU.

use arrayfuse::{Array, DType, Result, eval, sparse::Csr};

use super::{balance::busiest_warp_of, controls::kernels};
use crate::{
    sparse::{Sample, print_rounded_products},
    support::{Child, Dice, isolated},
};

type Finish = fn(&[Array; 4]) -> Result<()>;

/// Solves `A x = 1` for a tridiagonal `A`, and gives the launches of 15 iterations after the first two.
/// Each ends with `finish`, given the solution, the residual, the direction and the residual's square.
fn conjugate_gradients(n: usize, finish: Finish) -> Result<Vec<u64>> {
    let near =
        |row: usize| (row.saturating_sub(1)..n.min(row + 2)).map(move |column| (row, column));
    let (rows, columns): (Vec<_>, Vec<_>) = (0..n).flat_map(near).unzip();
    let values =
        Array::from_iter(rows.iter().zip(&columns).map(|(i, j)| if i == j { 8.0 } else { -1.0 }));
    let a = Csr::from_triplets(Array::from(rows), Array::from(columns), values, [n, n])?;

    let b = Array::from(vec![1.0; n]);
    let mut state = [b.zeros_like(), b.clone(), b.clone(), b.dot(&b)?];
    let mut iterate = || {
        let [x, r, p, residual] = &state;
        let ap = a.matmul(p)?;
        let alpha = residual / p.dot(&ap)?;
        let (x, r) = (x + &alpha * p, r - alpha * ap);
        let next = r.dot(&r)?;
        let p = &r + &next / residual * p;
        state = [x, r, p, next];
        finish(&state)
    };
    let launches = Vec::from_iter((0..17).map(|_| kernels(|| iterate().unwrap()))).split_off(2);
    assert!(a.matmul(&state[0])?.allclose(&b, 1e-10, 0.0)?);
    Ok(launches)
}

#[test]
#[ignore = "needs the simulator"]
fn an_iteration_of_conjugate_gradients_is_at_most_four_launches() {
    isolated(|| {
        for n in [300, 40_000] {
            let launches = conjugate_gradients(n, |state| eval(state)).unwrap();
            assert!(launches.iter().all(|&count| count <= 4), "{launches:?} for {n} unknowns");
            // A solution that is left lazy keeps the directions alive, and so gets a launch of its own now and then.
            let launches =
                conjugate_gradients(n, |state| state[3].item::<f64>().map(drop)).unwrap();
            assert!(
                launches.iter().sum::<u64>() <= 4 * 15 + 15 / 3,
                "{launches:?} for {n} unknowns"
            );
        }
    });
}

/// A warp that took a whole row would run at least an instruction for every 32 of its entries.
#[test]
#[ignore = "needs the simulator"]
fn no_warp_walks_more_than_a_bounded_share_of_a_product() {
    let instructions = busiest_warp_of("one long row", || {
        let dice = &mut Dice(7);
        let sample = Sample::new(
            dice,
            &[&[1 << 19][..], &[0; 20_000], &[1, 900, 2]].concat(),
            9,
            DType::F32,
        );
        let x = dice.model(&[9], DType::F32);
        sample
            .times(&x)
            .assert_matches(&sample.to_csr().matmul(x.to_array(DType::F32)).unwrap(), "");
    });
    assert!(instructions.is_none_or(|count| count < 4000), "{instructions:?}");
}

/// The last block to finish adds the pieces of a split row, even if they are in several grids.
#[test]
#[ignore = "needs the simulator"]
fn a_product_has_the_same_bits_whichever_block_finishes_last() {
    let settings =
        [("CUDA_SIM_BACKWARDS", "0"), ("CUDA_SIM_BACKWARDS", "1"), ("CUDA_SIM_MAX_GRID", "3,2,2")];
    let [usual, others @ ..] = settings
        .map(|(name, value)| Child::new(value).env(name, value).run(|| print_rounded_products(1)));
    assert!(
        others.iter().all(|bits| *bits == usual) && usual.is_none_or(|bits| bits.len() > 10_000)
    );
}
