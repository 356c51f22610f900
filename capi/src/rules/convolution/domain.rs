//! ArrayFire's choice between the spatial and the frequency domain.
//!
//! It decides which batches are allowed and how integers are rounded. It does not choose the method
//! here: the shapes do.

use crate::abi::{
    dims::Dims,
    enums::{AF_CONV_AUTO, AF_CONV_FREQ, AF_CONV_SPATIAL, AF_ERR_ARG, af_conv_domain},
    failure::{Result, fail},
    param::Param,
};

#[derive(Clone, Copy)]
pub enum Domain {
    Automatic,
    Spatial,
    Frequency,
}

impl Param for Domain {
    type C = af_conv_domain;

    unsafe fn accept(domain: af_conv_domain, (): ()) -> Result<Self> {
        match domain {
            AF_CONV_AUTO => Ok(Self::Automatic),
            AF_CONV_SPATIAL => Ok(Self::Spatial),
            AF_CONV_FREQ => Ok(Self::Frequency),
            _ => fail!(AF_ERR_ARG, "{domain} is no af_conv_domain"),
        }
    }
}

impl Domain {
    pub fn is_frequency(self, filter: Dims, rank: usize, batch: Option<Batch>) -> bool {
        let [k0, k1, k2, _] = filter.0;
        let is_large = match rank {
            1 => k0 > 128,
            2 => k0.max(k1) > 17 || k0 != k1 && k0 > 5,
            _ => k0.max(k1).max(k2) > 5,
        };
        let filters: usize = filter.0[rank..].iter().product();
        match self {
            Self::Automatic => is_large || filters >= 10 || batch == Some(Batch::Crossed),
            Self::Spatial => false,
            Self::Frequency => true,
        }
    }
}

/// How the dims after the convolved ones fit together.
#[derive(Clone, Copy, PartialEq)]
pub enum Batch {
    /// They are equal, or there is only one signal or one filter.
    Plain,
    /// They broadcast in another way.
    Crossed,
}

impl Batch {
    /// `None` if they do not fit, or if either array has fewer than `rank` dims.
    pub fn of(signal: Dims, filter: Dims, rank: usize) -> Option<Self> {
        let (ours, theirs) = (&signal.0[rank..], &filter.0[rank..]);
        let broadcasts = ours.iter().zip(theirs).all(|(a, b)| a == b || *a.min(b) == 1);
        match signal.ndims().min(filter.ndims()) {
            ndims if ndims < rank => None,
            ndims if ndims == rank || ours == theirs => Some(Self::Plain),
            _ => broadcasts.then_some(Self::Crossed),
        }
    }
}
