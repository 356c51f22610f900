//! The rectangles that a window shows as it slides over dims 0 and 1 of a batch of images.

use arrayfuse::{Array, DType, Order, raw};

use super::sections::section;
use crate::abi::{
    dims::{ColumnMajor, Dims},
    enums::AF_ERR_SIZE,
    failure::{Result, ensure},
};

/// How the window moves along one dim. Its length, the stride and the dilation are at least 1.
#[derive(Clone, Copy)]
pub struct Slide {
    pub window: usize,
    pub stride: usize,
    /// The zeros at each end of the image. A negative number skips elements instead.
    pub padding: i64,
    /// The distance between the elements of a patch.
    pub dilation: usize,
}

impl Slide {
    /// The distance from a patch's first element to just past its last.
    fn span(self) -> i128 {
        (self.window as i128 - 1) * self.dilation as i128 + 1
    }

    /// The quotient is rounded towards 0, so a window that overhangs by less than a stride fits once.
    fn stops(self, len: usize) -> i128 {
        1 + (len as i128 + 2 * i128::from(self.padding) - self.span()) / self.stride as i128
    }
}

/// Whether each patch is a column of a matrix, or a row.
#[derive(Clone, Copy, PartialEq)]
pub enum Lines {
    Columns,
    Rows,
}

impl Lines {
    /// Puts a pair for the places of the patches, and one for the places within a patch, in the order
    /// of a matrix's axes. Each is given for dims 0 and 1.
    fn arrange(self, [x, y]: [usize; 2], [i, j]: [usize; 2]) -> [usize; 4] {
        if self == Self::Columns { [y, x, j, i] } else { [j, i, y, x] }
    }
}

/// From C's `is_column`.
impl From<bool> for Lines {
    fn from(is_column: bool) -> Self {
        if is_column { Self::Columns } else { Self::Rows }
    }
}

/// All the patches of images with given dims.
pub struct Patches {
    images: Dims,
    slides: [Slide; 2],
    /// How many there are along each dim.
    pub stops: [usize; 2],
}

impl Patches {
    pub fn new(images: Dims, slides: [Slide; 2]) -> Result<Self> {
        let stops = [0, 1].map(|dim| slides[dim].stops(images.0[dim]));
        ensure!(
            stops[0].min(stops[1]) >= 0,
            AF_ERR_SIZE,
            "the window is larger than {images} with its padding"
        );
        let stops = stops.map(|stops| usize::try_from(stops).unwrap_or(usize::MAX));
        let patches = Self { images, slides, stops };
        Dims::limited(patches.dims(Lines::Columns).0)?;
        Ok(patches)
    }

    /// Those of the matrices that hold the patches: one for each image.
    pub fn dims(&self, lines: Lines) -> Dims {
        let ([x, y], [.., d2, d3]) = (self.slides, self.images.0);
        let (len, count) =
            (x.window.saturating_mul(y.window), self.stops[0].saturating_mul(self.stops[1]));
        Dims(if lines == Lines::Columns { [len, count, d2, d3] } else { [count, len, d2, d3] })
    }

    /// A view with six axes: two for the batch, and then those of [`Lines::arrange`].
    pub fn view(&self, images: &Array, lines: Lines) -> Result<Array> {
        let covered = |dim: usize| {
            let (slide, stops) = (self.slides[dim], self.stops[dim] as i128);
            let start = -i128::from(slide.padding);
            let end = start + (stops - 1) * slide.stride as i128 + slide.span();
            // Cutting off what no patch reaches would cost a copy.
            start..end.max(start).max(self.images.0[dim] as i128)
        };
        let padded = section(images, [0, 1].map(covered))?;
        let ([x, y], [rows, columns, d2, d3]) = (self.slides, padded.dims().0);
        let shape = lines.arrange(self.stops, [x.window, y.window]);
        // A step that overflows is never taken.
        let steps = lines.arrange(
            [x.stride, y.stride.saturating_mul(rows)],
            [x.dilation, y.dilation.saturating_mul(rows)],
        );
        let strides = [rows * columns * d2, rows * columns].into_iter().chain(steps);
        let strides = Vec::from_iter(strides.map(|stride| isize::try_from(stride).unwrap_or(0)));
        Ok(raw::strided(&padded, [&[d3, d2][..], &shape].concat(), &strides, 0)?)
    }

    /// The matrices of the patches of `images`.
    pub fn unwrap(&self, images: &Array, lines: Lines) -> Result<Array> {
        self.view(images, lines)?.to_order(Order::RowMajor)?.with_dims(self.dims(lines))
    }

    /// The images in which each element is the sum of those in `matrices` that stand for it.
    pub fn wrap(&self, matrices: &Array, lines: Lines) -> Result<Array> {
        let [rows, columns, d2, d3] = self.images.0;
        let zeros = Array::zeros([d2 * d3, rows * columns], matrices.dtype())?;
        if zeros.is_empty() || matrices.is_empty() {
            return zeros.with_dims(self.images);
        }
        let (x, y) = (self.positions(0, lines)?, self.positions(1, lines)?);
        // Padding is added, as 0, to the nearest element.
        let (row, column) = (x.clamp(0, rows - 1), y.clamp(0, columns - 1));
        let (is_inside, places) = (row.equal(x) & column.equal(y), column * rows + row);
        let values = matrices.reshape([&[d2 * d3], places.shape()].concat())?;
        zeros.scatter_add(&places, is_inside.select(values, false), 1)?.with_dims(self.images)
    }

    /// Where each element of each patch lies along one dim of the image.
    fn positions(&self, dim: usize, lines: Lines) -> Result<Array> {
        let slide = self.slides[dim];
        let along = |len: usize| if dim == 0 { [len, 1] } else { [1, len] };
        let stops = Array::arange(self.stops[dim], DType::I64)?
            .reshape(lines.arrange(along(self.stops[dim]), [1, 1]))?;
        let within = Array::arange(slide.window, DType::I64)?
            .reshape(lines.arrange([1, 1], along(slide.window)))?;
        Ok(stops * slide.stride + within * slide.dilation - slide.padding)
    }
}
