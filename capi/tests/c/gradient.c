/*
 * af_gradient in f32, f64, c32 and c64, of whole arrays and of views. All the data are small
 * integers, so every comparison is exact.
 */
#include "check.h"

/* An input, and its derivatives along axes 0 and 1. */
typedef struct {
    const char *name;
    dim_t dims[AF_MAX_DIMS];
    double *input, *expected[2];
} Case;

static dim_t elements(const dim_t *dims) { return dims[0] * dims[1] * dims[2] * dims[3]; }

static void *allocate(dim_t count, size_t size) {
    void *memory = calloc((size_t)count, size);
    EXPECT(memory != NULL);
    return memory;
}

/* The three arrays of a case share one allocation, which is freed through `input`. */
static Case new_case(const char *name, const dim_t *dims) {
    dim_t n = elements(dims);
    double *values = allocate(3 * n, sizeof(double));
    return (Case){name, {dims[0], dims[1], dims[2], dims[3]}, values, {values + n, values + 2 * n}};
}

/* Stores `value` as element `i`. A complex one is value * (1 - 2i), to tell its parts apart. */
static void store(void *data, af_dtype type, dim_t i, double value) {
    switch (type) {
    case f32: ((float *)data)[i] = (float)value; break;
    case f64: ((double *)data)[i] = value; break;
    case c32: ((af_cfloat *)data)[i] = (af_cfloat){(float)value, (float)(-2 * value)}; break;
    default: ((af_cdouble *)data)[i] = (af_cdouble){value, -2 * value};
    }
}

static af_cdouble load(const void *data, af_dtype type, dim_t i) {
    const af_cfloat *pairs = data;
    switch (type) {
    case f32: return (af_cdouble){((const float *)data)[i], 0};
    case f64: return (af_cdouble){((const double *)data)[i], 0};
    case c32: return (af_cdouble){pairs[i].real, pairs[i].imag};
    default: return ((const af_cdouble *)data)[i];
    }
}

static af_array upload(const double *values, const dim_t *dims, af_dtype type) {
    void *data = allocate(elements(dims), sizeof(af_cdouble));
    for (dim_t i = 0; i < elements(dims); i++) store(data, type, i, values[i]);
    af_array array = NULL;
    OK(af_create_array(&array, data, AF_MAX_DIMS, dims, type));
    free(data);
    return array;
}

/* The input as a view into a larger array, whose other elements would spoil any difference. */
static af_array upload_as_view(const Case *c, af_dtype type, const dim_t steps[2]) {
    const dim_t margin = 2;
    dim_t outer[AF_MAX_DIMS] = {0, 0, c->dims[2], c->dims[3]}, first[2];
    af_seq seqs[AF_MAX_DIMS] = {af_span, af_span, af_span, af_span};
    for (int axis = 0; axis < 2; axis++) {
        dim_t reach = (c->dims[axis] - 1) * steps[axis];
        outer[axis] = llabs(reach) + 1 + 2 * margin;
        first[axis] = reach < 0 ? margin - reach : margin;
        seqs[axis] = af_make_seq(first[axis], first[axis] + reach, steps[axis]);
    }

    double *values = allocate(elements(outer), sizeof(double));
    for (dim_t i = 0; i < elements(outer); i++) values[i] = 1e6;
    for (dim_t i = 0; i < elements(c->dims); i++) {
        dim_t row = first[0] + i % c->dims[0] * steps[0];
        dim_t column = first[1] + i / c->dims[0] % c->dims[1] * steps[1];
        dim_t matrix = i / (c->dims[0] * c->dims[1]);
        values[row + outer[0] * (column + outer[1] * matrix)] = c->input[i];
    }
    af_array whole = upload(values, outer, type), view = NULL;
    free(values);
    OK(af_index(&view, whole, AF_MAX_DIMS, seqs));
    OK(af_release_array(whole));
    return view;
}

static void check_derivative(const Case *c, af_dtype type, const char *form, int axis,
                             af_array result) {
    af_dtype result_type;
    dim_t dims[AF_MAX_DIMS];
    OK(af_get_type(&result_type, result));
    OK(af_get_dims(&dims[0], &dims[1], &dims[2], &dims[3], result));
    EXPECT(result_type == type);
    for (int i = 0; i < AF_MAX_DIMS; i++) EXPECT(dims[i] == c->dims[i]);

    void *data = allocate(elements(dims), sizeof(af_cdouble));
    OK(af_get_data_ptr(data, result));
    for (dim_t i = 0; i < elements(dims); i++) {
        af_cdouble got = load(data, type, i);
        double real = c->expected[axis][i], imag = type == c32 || type == c64 ? -2 * real : 0;
        if (got.real != real || got.imag != imag) {
            fprintf(stderr, "%s, %s, type %d, axis %d, element %lld: (%g, %g), not (%g, %g)\n",
                    c->name, form, (int)type, axis, i, got.real, got.imag, real, imag);
            exit(EXIT_FAILURE);
        }
    }
    free(data);
}

/* Releases `input`. */
static void check_gradient(const Case *c, af_dtype type, const char *form, af_array input) {
    af_array results[2] = {NULL, NULL};
    OK(af_gradient(&results[0], &results[1], input));
    OK(af_release_array(input));
    for (int axis = 0; axis < 2; axis++) {
        check_derivative(c, type, form, axis, results[axis]);
        OK(af_release_array(results[axis]));
    }
}

/* Frees the case. */
static void check_case(Case c) {
    const af_dtype types[] = {f32, f64, c32, c64};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        af_dtype type = types[i];
        check_gradient(&c, type, "whole", upload(c.input, c.dims, type));
        check_gradient(&c, type, "block", upload_as_view(&c, type, (dim_t[]){1, 1}));
        check_gradient(&c, type, "stepped", upload_as_view(&c, type, (dim_t[]){2, -1}));
    }
    free(c.input);
}

/* Scattered integers, differentiated by the definition. */
static Case computed_case(const char *name, const dim_t *dims) {
    Case c = new_case(name, dims);
    for (dim_t i = 0; i < elements(dims); i++) c.input[i] = (double)((i * i * 31 + i * 7) % 101);
    for (int axis = 0; axis < 2; axis++) {
        dim_t stride = axis == 0 ? 1 : dims[0];
        for (dim_t i = 0; i < elements(dims); i++) {
            dim_t at = i / stride % dims[axis], back = at > 0, ahead = at < dims[axis] - 1;
            double rise = c.input[i + ahead * stride] - c.input[i - back * stride];
            c.expected[axis][i] = back + ahead ? rise / (double)(back + ahead) : 0;
        }
    }
    return c;
}

/* One of ArrayFire's files: 1, the dims, 2, two sizes, and then the input and both results. */
static Case recorded_case(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/arrayfire/grad/%s.test", folder, name);
    FILE *file = fopen(path, "r");
    if (!file) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    dim_t d[AF_MAX_DIMS], sizes[2];
    EXPECT(fscanf(file, " 1 %lld %lld %lld %lld", &d[0], &d[1], &d[2], &d[3]) == 4);
    EXPECT(fscanf(file, " 2 %lld %lld", &sizes[0], &sizes[1]) == 2);
    EXPECT(sizes[0] == elements(d) && sizes[1] == elements(d));
    Case c = new_case(name, d);
    for (dim_t i = 0; i < 3 * elements(d); i++) EXPECT(fscanf(file, "%lf", &c.input[i]) == 1);
    fclose(file);
    return c;
}

int main(void) {
    check_case(computed_case("only edges", (dim_t[]){2, 2, 1, 1}));
    check_case(computed_case("a column", (dim_t[]){9, 1, 1, 1}));
    check_case(computed_case("batches", (dim_t[]){37, 11, 3, 2}));

    const char *folder = getenv("ARRAYFUSE_REFERENCE_DATA");
    if (folder && *folder) {
        check_case(recorded_case(folder, "grad"));
        check_case(recorded_case(folder, "grad2D"));
        check_case(recorded_case(folder, "grad3D"));
    } else {
        puts("ARRAYFUSE_REFERENCE_DATA is not set, so ArrayFire's gradient files are left out.");
    }
    return EXIT_SUCCESS;
}
