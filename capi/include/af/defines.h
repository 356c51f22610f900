/*
 * The types and constants of the C interface.
 *
 * Every type that a function takes is here, so that the other headers need only this one. That
 * lets each of them end by including the C++ layer, which in turn includes them all.
 */
#ifndef AF_DEFINES_H
#define AF_DEFINES_H

#include <af/version.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#if defined(__GNUC__)
#define AFAPI __attribute__((visibility("default")))
#else
#define AFAPI
#endif

/** The number of axes that an array has. Unused ones have length 1. */
#define AF_MAX_DIMS 4

/** A length, position or count along an axis. */
typedef long long dim_t;

/** A handle on an array. */
typedef void *af_array;

/** A handle on a stream of random numbers. */
typedef void *af_random_engine;

/** A handle on a point in a device's work. */
typedef void *af_event;

/** A handle on a list of points that were found in an image. */
typedef void *af_features;

/** Positions from `begin` to `end`, inclusive. Negative ones count from the end: -1 is the last. */
typedef struct af_seq {
    double begin;
    double end;
    double step;
} af_seq;

/** The sequence that stands for a whole axis. */
static const af_seq af_span = {1, 1, 0};

/** The index of one axis: a sequence, or an array of positions. */
typedef struct af_index_t {
    union {
        af_array arr;
        af_seq seq;
    } idx;
    bool isSeq; /**< Which member of `idx` is set. */
    bool isBatch;
} af_index_t;

/** How a call ended. One that fails leaves its outputs alone; af_get_last_error says why. */
typedef enum {
    AF_SUCCESS = 0,
    AF_ERR_NO_MEM = 101,
    AF_ERR_DRIVER = 102,
    AF_ERR_RUNTIME = 103,
    AF_ERR_INVALID_ARRAY = 201,
    AF_ERR_ARG = 202,
    AF_ERR_SIZE = 203,
    AF_ERR_TYPE = 204,
    AF_ERR_DIFF_TYPE = 205,
    AF_ERR_BATCH = 207,
    AF_ERR_DEVICE = 208,
    AF_ERR_NOT_SUPPORTED = 301,
    AF_ERR_NOT_CONFIGURED = 302,
    AF_ERR_NONFREE = 303,
    AF_ERR_NO_DBL = 401,
    AF_ERR_NO_GFX = 402,
    AF_ERR_NO_HALF = 403,
    AF_ERR_LOAD_LIB = 501,
    AF_ERR_LOAD_SYM = 502,
    AF_ERR_ARR_BKND_MISMATCH = 503,
    AF_ERR_INTERNAL = 998,
    AF_ERR_UNKNOWN = 999
} af_err;

/** Element types: float, complex, bool, signed and unsigned, with the bits of each real part. */
typedef enum {
    f32 = 0,
    c32 = 1,
    f64 = 2,
    c64 = 3,
    b8 = 4,
    s32 = 5,
    u32 = 6,
    u8 = 7,
    s64 = 8,
    u64 = 9,
    s16 = 10,
    u16 = 11,
    f16 = 12,
    s8 = 13
} af_dtype;

/** Which memory a pointer refers to. */
typedef enum { afDevice = 0, afHost = 1 } af_source;

/** What lies past the edge of an array. */
typedef enum {
    AF_PAD_ZERO = 0,
    AF_PAD_SYM = 1, /**< Its mirror image. */
    AF_PAD_CLAMP_TO_EDGE = 2,
    AF_PAD_PERIODIC = 3
} af_border_type;

/** How to read a matrix. Products accept the first three, and inner products NONE and CONJ. */
typedef enum {
    AF_MAT_NONE = 0,
    AF_MAT_TRANS = 1,
    AF_MAT_CTRANS = 2,
    AF_MAT_CONJ = 4,
    AF_MAT_UPPER = 32,
    AF_MAT_LOWER = 64,
    AF_MAT_DIAG_UNIT = 128,
    AF_MAT_SYM = 512,
    AF_MAT_POSDEF = 1024,
    AF_MAT_ORTHOG = 2048,
    AF_MAT_TRI_DIAG = 4096,
    AF_MAT_BLOCK_DIAG = 8192
} af_mat_prop;

/** Norms. The vector ones treat a matrix as one long vector. */
typedef enum {
    AF_NORM_VECTOR_1 = 0,
    AF_NORM_VECTOR_INF = 1,
    AF_NORM_VECTOR_2 = 2,
    AF_NORM_VECTOR_P = 3,
    AF_NORM_MATRIX_1 = 4,
    AF_NORM_MATRIX_INF = 5,
    AF_NORM_MATRIX_2 = 6,
    AF_NORM_MATRIX_L_PQ = 7,
    AF_NORM_EUCLID = AF_NORM_VECTOR_2
} af_norm_type;

/** Back ends, one bit each. This library has the CPU and CUDA. */
typedef enum {
    AF_BACKEND_DEFAULT = 0,
    AF_BACKEND_CPU = 1,
    AF_BACKEND_CUDA = 2,
    AF_BACKEND_OPENCL = 4,
    AF_BACKEND_ONEAPI = 8
} af_backend;

/** The operation of a scan. */
typedef enum {
    AF_BINARY_ADD = 0,
    AF_BINARY_MUL = 1,
    AF_BINARY_MIN = 2,
    AF_BINARY_MAX = 3
} af_binary_op;

/** Random number generators. This library has Philox. */
typedef enum {
    AF_RANDOM_ENGINE_PHILOX_4X32_10 = 100,
    AF_RANDOM_ENGINE_THREEFRY_2X32_16 = 200,
    AF_RANDOM_ENGINE_MERSENNE_GP11213 = 300,
    AF_RANDOM_ENGINE_PHILOX = AF_RANDOM_ENGINE_PHILOX_4X32_10,
    AF_RANDOM_ENGINE_THREEFRY = AF_RANDOM_ENGINE_THREEFRY_2X32_16,
    AF_RANDOM_ENGINE_MERSENNE = AF_RANDOM_ENGINE_MERSENNE_GP11213,
    AF_RANDOM_ENGINE_DEFAULT = AF_RANDOM_ENGINE_PHILOX
} af_random_engine_type;

/** Which end af_topk takes; by default the largest. "Stable" keeps equal values in order. */
typedef enum {
    AF_TOPK_DEFAULT = 0,
    AF_TOPK_MIN = 1,
    AF_TOPK_MAX = 2,
    AF_TOPK_STABLE = 4,
    AF_TOPK_STABLE_MIN = AF_TOPK_STABLE | AF_TOPK_MIN,
    AF_TOPK_STABLE_MAX = AF_TOPK_STABLE | AF_TOPK_MAX
} af_topk_function;

/** The divisor of a variance. */
typedef enum {
    AF_VARIANCE_DEFAULT = 0,   /**< n - 1 in af_var_v2; n in af_var_all_v2 and the deviations. */
    AF_VARIANCE_SAMPLE = 1,    /**< n - 1. */
    AF_VARIANCE_POPULATION = 2 /**< n. */
} af_var_bias;

/** How a value between samples is found. Each function says which it takes. */
typedef enum {
    AF_INTERP_NEAREST = 0,
    AF_INTERP_LINEAR = 1,
    AF_INTERP_BILINEAR = 2,
    AF_INTERP_CUBIC = 3,
    AF_INTERP_LOWER = 4,
    AF_INTERP_LINEAR_COSINE = 5,
    AF_INTERP_BILINEAR_COSINE = 6,
    AF_INTERP_BICUBIC = 7,
    AF_INTERP_CUBIC_SPLINE = 8,
    AF_INTERP_BICUBIC_SPLINE = 9
} af_interp_type;

/** Whether pixels that touch only at a corner are neighbours (8) or not (4). */
typedef enum {
    AF_CONNECTIVITY_4 = 4,
    AF_CONNECTIVITY_8 = 8
} af_connectivity;

/** The size of a convolution: the signal's, or with EXPAND every place of overlap. */
typedef enum {
    AF_CONV_DEFAULT = 0,
    AF_CONV_EXPAND = 1
} af_conv_mode;

/** Whether a convolution is a direct sum or a product of spectra. */
typedef enum {
    AF_CONV_AUTO = 0,
    AF_CONV_SPATIAL = 1,
    AF_CONV_FREQ = 2
} af_conv_domain;

/** The input of af_convolve2_nn by which a gradient is taken. */
typedef enum {
    AF_CONV_GRADIENT_DEFAULT = 0,
    AF_CONV_GRADIENT_FILTER = 1,
    AF_CONV_GRADIENT_DATA = 2,
    AF_CONV_GRADIENT_BIAS = 3
} af_conv_gradient_type;

/**
 * Distances: sums of absolute (SAD) or squared (SSD) differences, normalised cross-correlation
 * (NCC) and Hamming's (SHD). Z first subtracts each side's mean, and L scales by their ratio.
 */
typedef enum {
    AF_SAD = 0,
    AF_ZSAD = 1,
    AF_LSAD = 2,
    AF_SSD = 3,
    AF_ZSSD = 4,
    AF_LSSD = 5,
    AF_NCC = 6,
    AF_ZNCC = 7,
    AF_SHD = 8
} af_match_type;

/** The ITU-R BT standard that defines YCbCr. */
typedef enum {
    AF_YCC_601 = 601,
    AF_YCC_709 = 709,
    AF_YCC_2020 = 2020
} af_ycc_std;

/** Colour spaces. */
typedef enum {
    AF_GRAY = 0,
    AF_RGB = 1,
    AF_HSV = 2,
    AF_YCbCr = 3
} af_cspace_t;

/** Formats of image files. af/image.h says which can be written. */
typedef enum {
    AF_FIF_BMP = 0,
    AF_FIF_ICO = 1,
    AF_FIF_JPEG = 2,
    AF_FIF_JNG = 3,
    AF_FIF_PNG = 13,
    AF_FIF_PPM = 14,
    AF_FIF_PPMRAW = 15,
    AF_FIF_TIFF = 18,
    AF_FIF_PSD = 20,
    AF_FIF_HDR = 26,
    AF_FIF_EXR = 29,
    AF_FIF_JP2 = 31,
    AF_FIF_RAW = 34
} af_image_format;

/** Image moments, one bit each. The digits are the powers of the two coordinates. */
typedef enum {
    AF_MOMENT_M00 = 1,
    AF_MOMENT_M01 = 2,
    AF_MOMENT_M10 = 4,
    AF_MOMENT_M11 = 8,
    AF_MOMENT_FIRST_ORDER = 15
} af_moment_type;

/** How a homography is judged: by its inliers, or by its median squared error. */
typedef enum {
    AF_HOMOGRAPHY_RANSAC = 0,
    AF_HOMOGRAPHY_LMEDS = 1
} af_homography_type;

/** Whether af_canny's upper threshold is given, or found by Otsu's method. */
typedef enum {
    AF_CANNY_THRESHOLD_MANUAL = 0,
    AF_CANNY_THRESHOLD_AUTO_OTSU = 1
} af_canny_threshold;

/** How a matrix is held: whole, by compressed rows or columns, or as coordinates. */
typedef enum {
    AF_STORAGE_DENSE = 0,
    AF_STORAGE_CSR = 1,
    AF_STORAGE_CSC = 2,
    AF_STORAGE_COO = 3
} af_storage;

/** How conductance falls with the gradient, in anisotropic diffusion. */
typedef enum {
    AF_FLUX_QUADRATIC = 1,
    AF_FLUX_EXPONENTIAL = 2,
    AF_FLUX_DEFAULT = 0
} af_flux_function;

/** Perona and Malik's diffusion equation, or the modified curvature one. */
typedef enum {
    AF_DIFFUSION_GRAD = 1,
    AF_DIFFUSION_MCDE = 2,
    AF_DIFFUSION_DEFAULT = 0
} af_diffusion_eq;

/** Methods of af_iterative_deconv. */
typedef enum {
    AF_ITERATIVE_DECONV_LANDWEBER = 1,
    AF_ITERATIVE_DECONV_RICHARDSONLUCY = 2,
    AF_ITERATIVE_DECONV_DEFAULT = 0
} af_iterative_deconv_algo;

/** Methods of af_inverse_deconv. */
typedef enum {
    AF_INVERSE_DECONV_TIKHONOV = 1,
    AF_INVERSE_DECONV_DEFAULT = 0
} af_inverse_deconv_algo;

/** Colour maps of af::Window, which cannot be opened. */
typedef enum {
    AF_COLORMAP_DEFAULT = 0,
    AF_COLORMAP_SPECTRUM = 1,
    AF_COLORMAP_COLORS = 2,
    AF_COLORMAP_RED = 3,
    AF_COLORMAP_MOOD = 4,
    AF_COLORMAP_HEAT = 5,
    AF_COLORMAP_BLUE = 6,
    AF_COLORMAP_INFERNO = 7,
    AF_COLORMAP_MAGMA = 8,
    AF_COLORMAP_PLASMA = 9,
    AF_COLORMAP_VIRIDIS = 10
} af_colormap;

/** Markers of af::Window, which cannot be opened. */
typedef enum {
    AF_MARKER_NONE = 0,
    AF_MARKER_POINT = 1,
    AF_MARKER_CIRCLE = 2,
    AF_MARKER_SQUARE = 3,
    AF_MARKER_TRIANGLE = 4,
    AF_MARKER_CROSS = 5,
    AF_MARKER_PLUS = 6,
    AF_MARKER_STAR = 7
} af_marker_type;

#ifdef __cplusplus
namespace af {
using dtype = af_dtype;
using source = af_source;
using borderType = af_border_type;
using matProp = af_mat_prop;
using normType = af_norm_type;
using Backend = af_backend;
using binaryOp = af_binary_op;
using randomEngineType = af_random_engine_type;
using topkFunction = af_topk_function;
using varBias = af_var_bias;
using interpType = af_interp_type;
using connectivity = af_connectivity;
using convMode = af_conv_mode;
using convDomain = af_conv_domain;
using convGradientType = af_conv_gradient_type;
using matchType = af_match_type;
using YCCStd = af_ycc_std;
using CSpace = af_cspace_t;
using imageFormat = af_image_format;
using momentType = af_moment_type;
using cannyThreshold = af_canny_threshold;
using storage = af_storage;
using fluxFunction = af_flux_function;
using diffusionEq = af_diffusion_eq;
using iterativeDeconvAlgo = af_iterative_deconv_algo;
using inverseDeconvAlgo = af_inverse_deconv_algo;
using ColorMap = af_colormap;
using markerType = af_marker_type;
using trans = af_mat_prop;
} // namespace af
#endif

#endif
