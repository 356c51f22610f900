//! The polynomials behind the vector functions.
//!
//! Each is a Remez fit that minimises the relative error of the function that it serves. That
//! error is under one ulp before rounding.

use super::Float;

/// Coefficients from the constant term up, for `f32` and for `f64`.
pub(super) struct Polynomial {
    single: &'static [f32],
    double: &'static [f64],
}

impl Polynomial {
    #[inline(always)]
    pub(super) fn at<T: Float>(&self, x: T) -> T {
        evaluate(T::pick_slice(self.single, self.double), x)
    }
}

/// Sums the odd and the even powers apart, which halves the chain of dependent steps, and adds the
/// constant term last, which rounds least.
#[inline(always)]
pub(super) fn evaluate<T: Float>(coefficients: &[T], x: T) -> T {
    let square = x * x;
    let (odd, even) = (alternate(coefficients, 1, square), alternate(coefficients, 2, square));
    even.mul_add(x, odd).mul_add(x, coefficients[0])
}

/// Horner's rule on every second coefficient from `first`.
#[inline(always)]
fn alternate<T: Float>(coefficients: &[T], first: usize, x: T) -> T {
    let mut i = first + (coefficients.len() - 1 - first) / 2 * 2;
    let mut sum = coefficients[i];
    while i > first {
        i -= 2;
        sum = sum.mul_add(x, coefficients[i]);
    }
    sum
}

/// `(exp(r) - 1 - r) / r²` in `r`, for `|r| ≤ ln(2) / 2`.
pub(super) const EXP: Polynomial = Polynomial {
    single: &[0.49999997, 0.16666543, 0.04166721, 0.008366539, 0.0013881872],
    double: &[
        0.5000000000000006,
        0.16666666666666588,
        0.04166666666657657,
        0.008333333333390093,
        0.0013888888931641952,
        0.00019841269718254997,
        2.48015051716721e-5,
        2.755740790625861e-6,
        2.7626080776087554e-7,
        2.505374345551039e-8,
    ],
};

/// `(2 atanh(s) - 2s) / s³` in `s²`, for `|s| ≤ 0.1717`.
pub(super) const LN: Polynomial = Polynomial {
    single: &[0.66666776, 0.39977562, 0.2987173],
    double: &[
        0.6666666666666735,
        0.3999999999940932,
        0.2857142874369907,
        0.222221984272266,
        0.18183572468872583,
        0.1531382866872625,
        0.14798299613897867,
    ],
};

/// `(2 atanh(s) - 2s - 2s³ / 3) / s⁵` in `s²`, for `|s| ≤ 0.1717`.
pub(super) const LN_TAIL: Polynomial = Polynomial {
    single: &[0.40000153, 0.28547084, 0.23419905],
    double: &[
        0.4000000000000228,
        0.28571428570088403,
        0.222222225220106,
        0.18181784176820384,
        0.1538676642586017,
        0.1325659879280143,
        0.13198423712062013,
    ],
};

/// `(sin(r) - r) / r³` in `r²`, for `|r|` up to a little over `π / 2`.
pub(super) const SIN_HALF_TURN: Polynomial = Polynomial {
    single: &[-0.16666658, 0.00833303, -0.0001980684, 2.599457e-6],
    double: &[
        -0.16666666666666666,
        0.008333333333333207,
        -0.00019841269841212476,
        2.7557319211568436e-6,
        -2.5052106904264875e-8,
        1.6058940990727486e-10,
        -7.643018961960646e-13,
        2.7214139539500548e-15,
    ],
};

/// `(sin(r) - r) / r³` in `r²`, for `|r|` up to a little over `π / 4`.
pub(super) const SIN: Polynomial = Polynomial {
    single: &[-0.16666654, 0.008332095, -0.00019505541],
    double: &[
        -0.1666666666666663,
        0.00833333333332184,
        -0.00019841269829358558,
        2.755731353854046e-6,
        -2.505073439602546e-8,
        1.5895433829998053e-10,
    ],
};

/// `(cos(r) - 1) / r²` in `r²`, for `|r|` up to a little over `π / 4`.
pub(super) const COS: Polynomial = Polynomial {
    single: &[-0.5, 0.04166664, -0.001388713, 2.4412087e-5],
    double: &[
        -0.5,
        0.041666666666666595,
        -0.0013888888888873338,
        2.480158728899722e-5,
        -2.755731421511734e-7,
        2.087570507307415e-9,
        -1.1358729606076626e-11,
    ],
};

/// `(atan(t) - t) / t³` in `t²`, for `|t| ≤ 1`, nudged so that `atan(1)` is the nearest float to
/// `π / 4`.
pub(super) const ATAN: Polynomial = Polynomial {
    single: &[
        -0.33333153,
        0.19993767,
        -0.14211008,
        0.10665822,
        -0.075518385,
        0.043207582,
        -0.016365388,
        0.0029200872,
    ],
    double: &[
        -0.3333333333333186,
        0.1999999999975522,
        -0.14285714271343272,
        0.11111110678933693,
        -0.09090901237851556,
        0.0769221295237645,
        -0.0666586050009721,
        0.05877308399640293,
        -0.05239235159214767,
        0.0467395522967115,
        -0.040926494130071295,
        0.03406798139894384,
        -0.02582699466821264,
        0.01697820883575799,
        -0.009184670581038432,
        0.0038560257698820695,
        -0.0011640872003398123,
        0.00022302515269826168,
        -2.0258765553093084e-5,
    ],
};

/// `(asin(t) - t) / t³` in `t²`, for `|t| ≤ 1 / 2`.
pub(super) const ASIN: Polynomial = Polynomial {
    single: &[0.16666754, 0.07495252, 0.045476038, 0.024152141, 0.042211663],
    double: &[
        0.1666666666666538,
        0.07500000000343603,
        0.04464285682306088,
        0.03038195934661919,
        0.0223717531989937,
        0.017359775430947598,
        0.013884560453410735,
        0.012173503002219588,
        0.006509981372604799,
        0.01957606661943495,
        -0.01629715351138536,
        0.03196088838005762,
    ],
};

/// `erf(x) / x - 1` in `x²`, for `|x| ≤ 1`.
pub(super) const ERF: Polynomial = Polynomial {
    single: &[
        0.12837917,
        -0.37612626,
        0.11283579,
        -0.026853347,
        0.0051871645,
        -0.0007997886,
        7.807054e-5,
    ],
    double: &[
        0.12837916709551256,
        -0.37612638903183404,
        0.11283791670941731,
        -0.02686617064301366,
        0.005223977607102365,
        -0.0008548326037220922,
        0.00012055298067303274,
        -1.4924815233205037e-5,
        1.6448540988485708e-6,
        -1.6217816669907226e-7,
        1.3762702892955682e-8,
        -7.87822455604175e-10,
    ],
};

/// `ln(erfc(1 + t))` in `t`, from 0 to 3 for `f32` and to 5 for `f64`.
pub(super) const LN_ERFC: Polynomial = Polynomial {
    single: &[
        -1.8496056,
        -2.6389627,
        -0.8431724,
        -0.041262172,
        0.009452466,
        -0.0014807072,
        8.993386e-5,
    ],
    double: &[
        -1.8496055099332482,
        -2.638967514234783,
        -0.8431072563591641,
        -0.041561098028925846,
        0.010033825211224154,
        -0.001977901377908419,
        0.000237316967582444,
        2.6295125419947727e-5,
        -2.719703502980201e-5,
        9.669065142874602e-6,
        -2.129846968027935e-6,
        2.0335651133074277e-7,
        5.878546052601683e-8,
        -3.369870501753665e-8,
        8.606303741882593e-9,
        -1.335808356315966e-9,
        1.2122401247096419e-10,
        -4.961434145484404e-12,
    ],
};
