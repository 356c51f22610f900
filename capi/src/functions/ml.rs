//! `af/ml.h`: the convolution layer of a neural network, and its gradients.
//!
//! Images are `[x, y, channel, sample]`, and filters `[x, y, channel, filter]`. Each result is one
//! matrix product with the images' patches.

use arrayfuse::Order;

use super::prelude::*;
use crate::{
    abi::{
        dims::RANK,
        param::{Param, read_list},
    },
    rules::convolution::patches::{Lines, Patches, Slide},
};

export! {
    fn af_convolve2_nn(
        signal: Array,
        filter: Array,
        strides[stride_dims: c_uint]: PerDim,
        paddings[padding_dims: c_uint]: PerDim,
        dilations[dilation_dims: c_uint]: PerDim,
    ) -> (out: Array) {
        let slides = slides(filter.dims(), strides, paddings, dilations)?;
        require_same_channels(&signal, &filter)?;
        require_one_float(&signal, &[&filter])?;
        let layer = Layer::new(&signal, &filter, slides)?;
        let patches = layer.patches.unwrap(&signal, Lines::Rows)?;
        let patches = patches.reshape([layer.samples, layer.taps, layer.places])?;
        layer.weights(&filter)?.matmul(&patches)?.with_dims(layer.output)
    }

    fn af_convolve2_gradient_nn(
        incoming: Array,
        signal: Array,
        filter: Array,
        output: Held,
        strides[stride_dims: c_uint]: PerDim,
        paddings[padding_dims: c_uint]: PerDim,
        dilations[dilation_dims: c_uint]: PerDim,
        kind: af_conv_gradient_type,
    ) -> (out: Array) {
        ensure!(kind <= AF_CONV_GRADIENT_BIAS, AF_ERR_ARG, "{kind} is no af_conv_gradient_type");
        let dims = output.dims();
        ensure!(incoming.dims() == dims, AF_ERR_SIZE, "the gradient is {}, but the output {dims}", incoming.dims());
        let batch = [filter.dims().0[3], signal.dims().0[3]];
        ensure!(dims.0[2..] == batch, AF_ERR_SIZE, "an output of {dims} does not have {batch:?} filters and samples");
        require_same_channels(&signal, &filter)?;
        let slides = slides(filter.dims(), strides, paddings, dilations)?;
        require_one_float(output.array(), &[&incoming, &signal, &filter])?;
        let layer = Layer::new(&signal, &filter, slides)?;
        ensure!(dims == layer.output, AF_ERR_SIZE, "the output is {dims}, but must be {}", layer.output);

        let incoming = incoming.reshape([layer.samples, layer.filters, layer.places])?;
        if kind != AF_CONV_GRADIENT_FILTER {
            return layer.patches.wrap(&layer.weights(&filter)?.t().matmul(&incoming)?, Lines::Rows);
        }
        // The samples join the places, so that one product sums over both.
        let patches = layer.patches.view(&signal, Lines::Rows)?.permute([1, 2, 3, 0, 4, 5])?;
        let patches = patches.reshape([layer.taps, layer.samples * layer.places])?;
        let incoming = incoming.permute([1, 0, 2])?.reshape([layer.filters, layer.samples * layer.places])?;
        flipped(&incoming.matmul(&patches.t())?.with_dims(filter.dims())?)
    }
}

/// A stride, a padding or a dilation for each dim. Those that C leaves out are 1, even for a padding.
#[derive(Clone, Copy)]
pub struct PerDim([dim_t; RANK]);

impl Param<c_uint> for PerDim {
    type C = *const dim_t;

    unsafe fn accept(numbers: *const dim_t, count: c_uint) -> Result<Self> {
        // SAFETY: the caller vouches for `count` numbers.
        let numbers = unsafe { read_list(numbers, count.into(), RANK) }?;
        Ok(Self(Dim::ALL.map(|dim| numbers.get(dim.0).copied().unwrap_or(1))))
    }
}

/// The lengths in the products of one layer.
struct Layer {
    patches: Patches,
    output: Dims,
    samples: usize,
    filters: usize,
    /// The elements of one filter, over all channels.
    taps: usize,
    /// The patches of one image.
    places: usize,
}

impl Layer {
    fn new(signal: &Array, filter: &Array, slides: [Slide; 2]) -> Result<Self> {
        ensure!(
            !signal.is_empty() && !filter.is_empty(),
            AF_ERR_SIZE,
            "the signal or the filter is empty"
        );
        let patches = Patches::new(signal.dims(), slides)?;
        let ([x, y], samples, filters) = (patches.stops, signal.dims().0[3], filter.dims().0[3]);
        ensure!(
            x > 0 && y > 0,
            AF_ERR_SIZE,
            "the filter is larger than the signal with its padding"
        );
        let output = Dims::limited([x, y, filters, samples])?;
        Ok(Self { patches, output, samples, filters, taps: filter.len() / filters, places: x * y })
    }

    /// A row for each filter, in the order of a patch's elements.
    fn weights(&self, filter: &Array) -> Result<Array> {
        Ok(flipped(filter)?.reshape([self.filters, self.taps])?)
    }
}

fn flipped(filter: &Array) -> Result<Array> {
    Ok(filter.flip(Dim(0).axis())?.flip(Dim(1).axis())?.to_order(Order::RowMajor)?)
}

fn slides(
    filter: Dims,
    strides: PerDim,
    paddings: PerDim,
    dilations: PerDim,
) -> Result<[Slide; 2]> {
    for (name, PerDim(numbers)) in [("strides", strides), ("dilations", dilations)] {
        let is_valid = numbers[0] > 0 && numbers[1] > 0 && numbers[2..] == [1, 1];
        ensure!(is_valid, AF_ERR_ARG, "the {name} {numbers:?} are not positive, or go past dim 1");
    }
    let paddings = paddings.0;
    ensure!(
        paddings.contains(&0) || paddings[2..] == [1, 1],
        AF_ERR_ARG,
        "the paddings {paddings:?} go past dim 1"
    );
    Ok([0, 1].map(|dim| Slide {
        window: filter.0[dim],
        stride: strides.0[dim] as usize,
        padding: paddings[dim],
        dilation: dilations.0[dim] as usize,
    }))
}

fn require_same_channels(signal: &Array, filter: &Array) -> Result<()> {
    let (ours, theirs) = (signal.dims().0[2], filter.dims().0[2]);
    ensure!(ours == theirs, AF_ERR_SIZE, "the signal has {ours} channels, but the filter {theirs}");
    Ok(())
}

fn require_one_float(first: &Array, others: &[&Array]) -> Result<()> {
    dtypes::allow(first, &[DType::F16, DType::F32, DType::F64])?;
    others
        .iter()
        .try_for_each(|other| dtypes::require_same(first.dtype(), other.dtype(), AF_ERR_DIFF_TYPE))
}
