/* The calls of calls.py that libaf has, as a C user writes them. A name's dots become underscores.
 *
 * A row-major matrix of shape (m, n) has the dims [n, m]. So NumPy's axis 0 is dimension 1, and the factors of a
 * product change places. */

#include <arrayfire.h>

/* Those that a call does not name are null. c_interface.py has the same fields. */
struct inputs {
    af_array x, y, p, q, o, u, v, w, mask, row, taps, i, rows, a, b, spd;
    dim_t n;
    af_dtype dtype;
};

/* The results of the last run. */
af_array results[8];
int result_count;

#define TRY(call)                    \
    do {                             \
        af_err status = (call);      \
        if (status) return status;   \
    } while (0)

/* Runs a call whose first argument is its result, and evaluates that. */
#define KEEP(function, ...)                                   \
    do {                                                      \
        TRY(function(&results[result_count], __VA_ARGS__));   \
        TRY(af_eval(results[result_count++]));                \
    } while (0)

void release_results(void) {
    while (result_count > 0) af_release_array(results[--result_count]);
}

#define CALL(name, ...)                                          \
    af_err call_##name(const struct inputs *it, int repeats) {   \
        for (; repeats > 0; repeats--) {                         \
            release_results();                                   \
            __VA_ARGS__;                                         \
        }                                                        \
        return AF_SUCCESS;                                       \
    }

#define FIRST (it->x ? it->x : it->p ? it->p : it->q)
#define SECOND (it->y ? it->y : it->q ? it->q : it->p)
#define UNARY(name, function) CALL(name, KEEP(af_##function, FIRST))
#define BINARY(name, function) CALL(name, KEEP(af_##function, FIRST, SECOND, false))
#define ALONG_AXES(function, in, ...) KEEP(function, in, 1, ##__VA_ARGS__); KEEP(function, in, 0, ##__VA_ARGS__)
#define FOLD(name, function, in) CALL(name, KEEP(af_##function##_all_array, in); ALONG_AXES(af_##function, in))
/* A statistic of everything is a number on the host, which is kept as an array. */
#define OF_ALL(function, ...)                                        \
    double re, im;                                                   \
    TRY(function(&re, &im, __VA_ARGS__));                            \
    KEEP(af_constant_complex, re, im, 1, (dim_t[]){1}, c64)

UNARY(absolute, abs) UNARY(angle, arg) UNARY(arccos, acos) UNARY(arccosh, acosh) UNARY(arcsin, asin)
UNARY(arcsinh, asinh) UNARY(arctan, atan) UNARY(arctanh, atanh) UNARY(cbrt, cbrt) UNARY(ceil, ceil)
UNARY(conjugate, conjg) UNARY(cos, cos) UNARY(cosh, cosh) UNARY(erf, erf) UNARY(erfc, erfc) UNARY(exp, exp)
UNARY(exp2, pow2) UNARY(expm1, expm1) UNARY(floor, floor) UNARY(gamma, tgamma) UNARY(imag, imag)
UNARY(isinf, isinf) UNARY(isnan, isnan) UNARY(ln_gamma, lgamma) UNARY(log, log) UNARY(log10, log10)
UNARY(log1p, log1p) UNARY(log2, log2) UNARY(logical_not, not) UNARY(real, real) UNARY(round, round)
UNARY(rsqrt, rsqrt) UNARY(sigmoid, sigmoid) UNARY(signbit, sign) UNARY(sin, sin) UNARY(sinh, sinh)
UNARY(sqrt, sqrt) UNARY(tan, tan) UNARY(tanh, tanh) UNARY(trunc, trunc) UNARY(ravel, flat)

BINARY(add, add) BINARY(subtract, sub) BINARY(multiply, mul) BINARY(divide, div) BINARY(arctan2, atan2)
BINARY(hypot, hypot) BINARY(power, pow) BINARY(minimum, minof) BINARY(maximum, maxof) BINARY(fmod, mod)
BINARY(equal, eq) BINARY(not_equal, neq) BINARY(less, lt) BINARY(less_equal, le) BINARY(greater, gt)
BINARY(greater_equal, ge) BINARY(logical_and, and) BINARY(logical_or, or) BINARY(bitwise_and, bitand)
BINARY(bitwise_or, bitor) BINARY(bitwise_xor, bitxor) BINARY(left_shift, bitshiftl)
BINARY(right_shift, bitshiftr) BINARY(complex, cplx2)

FOLD(sum, sum, it->x) FOLD(prod, product, it->o) FOLD(min, min, it->x) FOLD(max, max, it->x)
FOLD(all, all_true, it->o) FOLD(any, any_true, it->x) FOLD(count_nonzero, count, it->x)
CALL(mean, OF_ALL(af_mean_all, it->x); ALONG_AXES(af_mean, it->x))
CALL(median, OF_ALL(af_median_all, it->x); ALONG_AXES(af_median, it->x))
CALL(var, OF_ALL(af_var_all_v2, it->x, AF_VARIANCE_POPULATION);
     KEEP(af_var_v2, it->x, AF_VARIANCE_POPULATION, 1); KEEP(af_var_v2, it->x, AF_VARIANCE_POPULATION, 0))
CALL(cumsum, ALONG_AXES(af_accum, it->x))
CALL(cumprod, ALONG_AXES(af_scan, it->o, AF_BINARY_MUL, true))
CALL(minimum_accumulate, ALONG_AXES(af_scan, it->x, AF_BINARY_MIN, true))
CALL(maximum_accumulate, ALONG_AXES(af_scan, it->x, AF_BINARY_MAX, true))
CALL(sort, KEEP(af_sort, it->v, 0, true); ALONG_AXES(af_sort, it->x, true))
CALL(unique, KEEP(af_set_unique, it->v, false))
CALL(union1d, KEEP(af_set_union, it->v, it->w, false))
CALL(intersect1d, KEEP(af_set_intersect, it->v, it->w, false))
CALL(flatnonzero, KEEP(af_where, it->mask))

CALL(astype, KEEP(af_cast, it->x, s16))
CALL(where, KEEP(af_select, it->mask, it->x, it->y))
CALL(full, KEEP(af_constant, 3, 1, &it->n, it->dtype))
CALL(arange, KEEP(af_range, 1, &it->n, 0, it->dtype))
CALL(diff, KEEP(af_diff1, it->x, 0))
CALL(tril, KEEP(af_upper, it->x, false))
CALL(triu, KEEP(af_lower, it->x, false))
CALL(tile, KEEP(af_tile, it->x, 2, 1, 1, 1))
CALL(roll, KEEP(af_shift, it->x, -3, 5, 0, 0))
CALL(concatenate, KEEP(af_join, 1, it->x, it->y); KEEP(af_join, 0, it->x, it->y))
CALL(take, KEEP(af_lookup, it->v, it->i, 0); KEEP(af_lookup, it->x, it->rows, 1))

CALL(dot, KEEP(af_dot, it->v, it->w, AF_MAT_NONE, AF_MAT_NONE))
CALL(tensordot, KEEP(af_matmul, it->b, it->a, AF_MAT_NONE, AF_MAT_TRANS))
CALL(convolve, KEEP(af_convolve1, it->v, it->taps, AF_CONV_DEFAULT, AF_CONV_AUTO))
CALL(fft_fftn, KEEP(af_fft2, it->x, 1, 0, 0))
CALL(fft_rfftn, KEEP(af_fft2_r2c, it->x, 1, 0, 0))
