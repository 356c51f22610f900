/* Printing, files and versions. */
#ifndef AF_UTIL_H
#define AF_UTIL_H

#include <af/defines.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Prints an array to standard output; the second form under a title, with `precision` decimals. */
AFAPI af_err af_print_array(af_array array);
AFAPI af_err af_print_array_gen(const char *title, af_array array, int precision);

/** The printed form, as a string to pass to af_free_host. `transpose` shows rows as lines. */
AFAPI af_err af_array_to_string(char **text, const char *title, af_array array, int precision,
                                bool transpose);

/** Stores `array` under `key` in a file, and gives its position there. */
AFAPI af_err af_save_array(int *index, const char *key, af_array array, const char *filename,
                           bool append);

/** Reads a stored array by position or by key. */
AFAPI af_err af_read_array_index(af_array *out, const char *filename, unsigned index);
AFAPI af_err af_read_array_key(af_array *out, const char *filename, const char *key);

/** The position of `key` in a file, or -1 if it is absent. */
AFAPI af_err af_read_array_key_check(int *index, const char *filename, const char *key);

/** The version of ArrayFire whose interface this library has. */
AFAPI af_err af_get_version(int *major, int *minor, int *patch);

/** A fixed string that identifies the build. Do not free it. */
AFAPI const char *af_get_revision(void);

/** The bytes in one element of `type`. */
AFAPI af_err af_get_size_of(size_t *bytes, af_dtype type);

/** Sets whether error messages may carry a stack trace. */
AFAPI af_err af_set_enable_stacktrace(int enabled);

#ifdef __cplusplus
}
#include <af/cxx/all.hpp>
#endif

#endif
