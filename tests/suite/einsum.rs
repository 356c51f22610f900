//! `einsum` and `dot`.

use arrayfuse::{Array, Complex32, DType, Result, einsum, explain};

use crate::support::{Dice, assert_error, assert_values, counts};

fn stored(shape: &[usize]) -> Array {
    Dice(shape.iter().sum::<usize>() as u64).model(shape, DType::F32).to_array(DType::F32)
}

#[test]
fn formulas_mean_what_they_do_in_numpy() -> Result<()> {
    let (a, b, square, v) = (stored(&[3, 4]), stored(&[4, 5]), stored(&[4, 4]), stored(&[4]));
    let batches = stored(&[2, 1, 3, 4]);
    assert_eq!(einsum("ij,jk", &[&a, &b])?, a.matmul(&b)?);
    assert_eq!(einsum("ij, jk -> ki", &[&a, &b])?, a.matmul(&b)?.t());
    assert_eq!(einsum("ji", &[&a])?, a.t());
    assert_eq!(einsum("ii->i", &[&square])?, square.diagonal()?);
    assert_eq!(einsum("ij,ij->i", &[&a, &a])?, a.square().sum(1)?);
    assert_eq!(einsum("i,j", &[&v, &v])?, v.unsqueeze(1)? * &v);
    assert_eq!(einsum("i,ij,j", &[&v, &square, &v])?, v.matmul(&square)?.dot(&v)?);
    assert_eq!(
        einsum("...ij,...jk", &[&batches, &stored(&[6, 4, 5])])?,
        batches.matmul(&stored(&[6, 4, 5]))?
    );
    assert_eq!(einsum(",ij->", &[&Array::scalar(2), &a])?, 2 * a.sum(..)?);
    assert_values(einsum("ij->", &[Array::from([[100i8, 100]])])?, &[-56i8]);
    Ok(())
}

#[test]
fn a_contraction_is_one_product_with_no_copy() -> Result<()> {
    let (q, k) = (stored(&[2, 30, 3, 8]), stored(&[2, 20, 3, 8]));
    let scores = einsum("bqhd,bkhd->bhqk", &[&q, &k])?;
    assert!(explain(&[&scores])?.to_string().contains("matmul"));
    let profile = counts(|| scores.eval());
    assert_eq!((profile.launches, profile.allocated_bytes), (1, 4 * scores.len()));
    assert_eq!(scores, q.permute([0, 2, 1, 3])?.matmul(&k.permute([0, 2, 3, 1])?)?);
    Ok(())
}

#[test]
fn the_smallest_contraction_goes_first() {
    let (m, v) = (stored(&[100, 100]), stored(&[100]));
    assert_eq!(counts(|| einsum("ij,jk,k", &[&m, &m, &v])?.eval()).allocated_bytes, 2 * 400);
}

#[test]
fn bad_formulas_are_explained() {
    let a = stored(&[3, 4]);
    assert_error!(einsum("ij,jk", &[&a]), Shape, "2 terms", "1 operands");
    assert_error!(einsum("ijk", &[&a]), Shape, "[3, 4]");
    assert_error!(einsum("ij,jk", &[&a, &a]), Shape, "'j'", "4 and 3");
    assert_error!(einsum("ij->k", &[&a]), Shape, "'k'");
    assert_error!(einsum("ij->ii", &[&a]), Shape, "repeated");
    assert_error!(einsum("i1", &[&a]), Shape, "'1'");
    assert_error!(einsum("...j->j", &[&a]), Shape, "...");
}

#[test]
fn dot_takes_vectors_and_does_not_conjugate() -> Result<()> {
    let z = Array::from([Complex32::I, Complex32::ONE * 2.0]);
    assert_eq!(z.dot(&z)?, Array::scalar(Complex32::new(3.0, 0.0)));
    assert_error!(z.dot(&stored(&[3])), Shape, "[2] and [3]");
    assert_error!(stored(&[2, 2]).dot(&stored(&[2, 2])), Shape, "matmul");
    Ok(())
}
