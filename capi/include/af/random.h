/* Random numbers. */
#ifndef AF_RANDOM_H
#define AF_RANDOM_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/**
 * Uniform and standard normal numbers from this thread's default engine. Uniform floats lie between
 * 0 and 1, and integers cover their type.
 */
AFAPI af_err af_randu(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type);
AFAPI af_err af_randn(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type);

/** The same, from `engine`. */
AFAPI af_err af_random_uniform(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type,
                               af_random_engine engine);
AFAPI af_err af_random_normal(af_array *out, unsigned ndims, const dim_t *dims, af_dtype type,
                              af_random_engine engine);

/** The default engine's seed. Setting it restarts the stream. */
AFAPI af_err af_set_seed(unsigned long long seed);
AFAPI af_err af_get_seed(unsigned long long *seed);

/** Makes an engine, or another handle from one. Release each handle once. */
AFAPI af_err af_create_random_engine(af_random_engine *out, af_random_engine_type type,
                                     unsigned long long seed);
AFAPI af_err af_retain_random_engine(af_random_engine *out, af_random_engine engine);
AFAPI af_err af_release_random_engine(af_random_engine engine);

/** An engine's algorithm. Those other than Philox give AF_ERR_NOT_SUPPORTED. */
AFAPI af_err af_random_engine_set_type(af_random_engine *engine, af_random_engine_type type);
AFAPI af_err af_random_engine_get_type(af_random_engine_type *type, af_random_engine engine);
AFAPI af_err af_set_default_random_engine_type(af_random_engine_type type);

/** An engine's seed. Setting it restarts the stream. */
AFAPI af_err af_random_engine_set_seed(af_random_engine *engine, unsigned long long seed);
AFAPI af_err af_random_engine_get_seed(unsigned long long *seed, af_random_engine engine);

/** The engine behind af_randu and af_randn. The library owns the handle. */
AFAPI af_err af_get_default_random_engine(af_random_engine *engine);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
