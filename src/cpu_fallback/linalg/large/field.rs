//! The four types of entry, and what differs between the real ones and the complex.

use faer::{
    MatMut, MatRef, Par,
    dyn_stack::MemStack,
    linalg::evd::{EvdError, evd_cplx, evd_real},
    reborrow::ReborrowMut,
    traits::ComplexField,
};
use num_complex::{Complex, Complex64};
use num_traits::NumAssign;

pub(super) trait Field:
    ComplexField<Conj: Copy> + NumAssign + Copy + Send + Sync + 'static
{
    type Part: Field;
    type Complex: Field;
    const EPSILON: f64;
    /// The least normal number.
    const LEAST: f64;

    fn widen(self) -> Complex64;

    /// A real type drops the imaginary part.
    fn narrow(value: Complex64) -> Self;

    /// Divides as exactly as is cheap.
    fn divide_all(entries: &mut [Self], divisor: Self);

    /// The eigenvalues go to the first column of `values`. Those of a real matrix have their imaginary parts in the
    /// second, and a conjugate pair has the parts of its first vector in its two columns of `vectors`.
    fn eig(
        matrix: MatRef<'_, Self>,
        values: MatMut<'_, Self>,
        vectors: Option<MatMut<'_, Self>>,
        par: Par,
        stack: &mut MemStack,
    ) -> Result<(), EvdError>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self::narrow(value.into())
    }
}

macro_rules! fields {
    ($($real:ty),*) => {$(
        impl Field for $real {
            type Part = Self;
            type Complex = Complex<Self>;
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const LEAST: f64 = <$real>::MIN_POSITIVE as f64;

            #[inline(always)]
            fn widen(self) -> Complex64 {
                f64::from(self).into()
            }

            #[inline(always)]
            fn narrow(value: Complex64) -> Self {
                value.re as Self
            }

            #[inline(always)]
            fn divide_all(entries: &mut [Self], divisor: Self) {
                entries.iter_mut().for_each(|entry| *entry /= divisor);
            }

            fn eig(
                matrix: MatRef<'_, Self>,
                values: MatMut<'_, Self>,
                vectors: Option<MatMut<'_, Self>>,
                par: Par,
                stack: &mut MemStack,
            ) -> Result<(), EvdError> {
                let (re, im) = values.two_cols_mut(0, 1);
                let (re, im) = (re.as_diagonal_mut(), im.as_diagonal_mut());
                evd_real(matrix, re, im, None, vectors, par, stack, Default::default())
            }
        }

        impl Field for Complex<$real> {
            type Part = $real;
            type Complex = Self;
            const EPSILON: f64 = <$real>::EPSILON as f64;
            const LEAST: f64 = <$real>::MIN_POSITIVE as f64;

            #[inline(always)]
            fn widen(self) -> Complex64 {
                Complex::new(self.re.into(), self.im.into())
            }

            #[inline(always)]
            fn narrow(value: Complex64) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            #[inline(always)]
            fn divide_all(entries: &mut [Self], divisor: Self) {
                let length = divisor.norm();
                let turn = divisor.conj() / length;
                entries.iter_mut().for_each(|entry| *entry = *entry * turn / length);
            }

            fn eig(
                matrix: MatRef<'_, Self>,
                mut values: MatMut<'_, Self>,
                vectors: Option<MatMut<'_, Self>>,
                par: Par,
                stack: &mut MemStack,
            ) -> Result<(), EvdError> {
                let values = values.rb_mut().col_mut(0).as_diagonal_mut();
                evd_cplx(matrix, values, None, vectors, par, stack, Default::default())
            }
        }
    )*};
}

fields!(f32, f64);
