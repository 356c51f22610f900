//! Sparse matrices. The first argument names the part of one that is the result, where there is a choice.

use arrayfuse::{
    Array, Result,
    sparse::{self, Csr},
};

use crate::arguments::Arguments;

/// `name` is what follows `sparse_`.
pub(crate) fn apply(name: &str, a: &Arguments) -> Result<Array> {
    let shape = || [a.length(4), a.length(5)];
    let from_parts = || Csr::from_parts(a.array(1)?, a.array(2)?, a.array(3)?, shape());
    let matrix = match name {
        "matmul" => return from_parts()?.matmul(a.array(0)?),
        // SciPy reads the file itself, so the result here is only a placeholder.
        "save" => return sparse::save(a.text(0), &from_parts()?).map(|()| Array::scalar(true)),
        "from_triplets" => Csr::from_triplets(a.array(1)?, a.array(2)?, a.array(3)?, shape())?,
        "from_dense" => Csr::from_dense(a.array(1)?)?,
        "t" => from_parts()?.t()?,
        "load" => sparse::load(a.text(1))?,
        _ => unreachable!("no sparse operation is named {name}"),
    };
    match a.text(0) {
        "offsets" => Ok(matrix.offsets()),
        "columns" => Ok(matrix.columns()),
        "values" => Ok(matrix.values()),
        _ => matrix.to_dense(),
    }
}
