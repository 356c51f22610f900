//! `af/features.h`: lists of points in an image.

use std::ptr;

use super::prelude::*;
use crate::abi::{handles::Table, output::Output, param::Param, pending};

static LISTS: Table<List> = Table::new("features", 0xF3, AF_ERR_ARG);

/// What is known of each feature.
#[derive(Clone, Copy)]
enum Property {
    X,
    Y,
    Score,
    Orientation,
    Size,
}

/// A list of features that has no handle yet.
pub struct Features {
    count: usize,
    /// One for each [`Property`].
    columns: Vec<Entry>,
}

impl Features {
    /// Single pixels, which have no orientation. Each array is a vector.
    pub(super) fn of_pixels(x: &Array, y: &Array, score: &Array) -> Result<Self> {
        let mut columns = Vec::new();
        for found in [x, y, score] {
            columns.push(Entry::eager(found.cast(DType::F32).as_column()?));
        }
        for value in [0f32, 1.0] {
            columns.push(Entry::lazy(Array::full(Dims::column(x.len()).shape(), value)?));
        }
        Ok(Self { count: x.len(), columns })
    }
}

impl Output for Features {
    type C = af_features;

    fn into_c(self) -> af_features {
        let handles = self.columns.into_iter().map(|column| column.into_c().addr()).collect();
        LISTS.insert(List { count: self.count, handles })
    }
}

/// What a handle stands for. It owns the handles of its arrays, and only lends them to C.
#[derive(Clone)]
pub struct List {
    count: usize,
    handles: Vec<usize>,
}

impl List {
    fn column(&self, property: Property) -> Result<af_array> {
        Ok(ptr::without_provenance_mut(self.handles[property as usize]))
    }

    fn columns(&self) -> impl Iterator<Item = af_array> {
        self.handles.iter().map(|&handle| ptr::without_provenance_mut(handle))
    }
}

impl Param for List {
    type C = af_features;

    unsafe fn accept(handle: af_features, (): ()) -> Result<Self> {
        LISTS.with(handle, |list| list.clone())
    }
}

export! {
    fn af_create_features(num: dim_t) -> (features: Features) {
        let dims = Dims::checked(&[num])?;
        let zeros = Array::zeros(dims.shape(), DType::F32)?;
        let columns = (0..=Property::Size as usize).map(|_| Entry::lazy(zeros.clone())).collect();
        Ok(Features { count: dims.elements(), columns })
    }

    fn af_retain_features(features: List) -> (out: Features) {
        let columns = features.columns().map(|handle| Held::new(handle)?.retained());
        Ok(Features { count: features.count, columns: columns.collect::<Result<_>>()? })
    }

    fn af_release_features(features: af_features) {
        for handle in LISTS.remove(features)?.columns() {
            // C may have released it by mistake.
            let _ = pending::remove(handle);
        }
        Ok(())
    }

    fn af_get_features_num(features: List) -> (num: dim_t) {
        Ok(features.count as dim_t)
    }

    fn af_get_features_xpos(features: List) -> (out: af_array) {
        features.column(Property::X)
    }

    fn af_get_features_ypos(features: List) -> (out: af_array) {
        features.column(Property::Y)
    }

    fn af_get_features_score(features: List) -> (out: af_array) {
        features.column(Property::Score)
    }

    fn af_get_features_orientation(features: List) -> (out: af_array) {
        features.column(Property::Orientation)
    }

    fn af_get_features_size(features: List) -> (out: af_array) {
        features.column(Property::Size)
    }
}
