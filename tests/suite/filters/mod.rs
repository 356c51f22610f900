//! Rank filters, recursive filters and connected regions.

mod label;
mod rank;
mod recursive;

use arrayfuse::{Array, Connectivity, DType, Device, Dim, Pad, Program, Result};

use crate::support::{assert_values, floats};

#[test]
fn filters_run_in_a_program() -> Result<()> {
    let program = Program::builder().parameter("x", DType::F32, [Dim::range(1, 8)]).build(|p| {
        let x = &p["x"];
        Ok(vec![
            x.median_filter(27, Pad::Wrap)?,
            x.lfilter(floats([1.]), floats([1., -1.]), 0)?,
            x.unsqueeze(0)?.label(Connectivity::Four)?,
        ])
    })?;
    let x = Array::from([4f32, 0., 2.]);
    let outputs = program.compile(&Device::current())?.eval(&[("x", &x)])?;
    assert_values(&outputs[0], &[2f32, 2., 2.]);
    assert_values(&outputs[1], &[4f32, 4., 6.]);
    assert_values(&outputs[2], &[1, 0, 2]);
    Ok(())
}
