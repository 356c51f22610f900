// Printing, saving and reading arrays.
#pragma once

#include "indexing.hpp"

namespace af {

inline void print(const char *name, const array &in, int precision = 4) {
    detail::check(af_print_array_gen(name, in.get(), precision));
}

/// What `print` shows, for the caller to give to `freeHost`.
inline void toString(char **out, const char *name, const array &in, int precision = 4,
                     bool transpose = true) {
    detail::check(af_array_to_string(out, name, in.get(), precision, transpose));
}
inline const char *toString(const char *name, const array &in, int precision = 4,
                            bool transpose = true) {
    return detail::query(af_array_to_string, name, in.get(), precision, transpose);
}

/// Returns the array's position in the file.
inline int saveArray(const char *key, const array &in, const char *filename, bool append = false) {
    return detail::query(af_save_array, key, in.get(), filename, append);
}
inline array readArray(const char *filename, const char *key) {
    return detail::make(af_read_array_key, filename, key);
}
template <class Position, detail::if_real<Position> = 0>
array readArray(const char *filename, Position position) {
    return detail::make(af_read_array_index, filename, static_cast<unsigned>(position));
}
/// The position of `key` in the file, or -1.
inline int readArrayCheck(const char *filename, const char *key) {
    return detail::query(af_read_array_key_check, filename, key);
}

} // namespace af

#define AF_CXX_PRINT(array) ::af::print(#array, array);
#define AF_CXX_PRINT_TO(array, precision) ::af::print(#array, array, precision);
#define AF_CXX_THIRD(first, second, third, ...) third

/// `af_print(a)` or `af_print(a, precision)` prints an expression's text and value.
/// It brings its own semicolon, as programs written for ArrayFire may leave theirs out.
#define af_print(...) AF_CXX_THIRD(__VA_ARGS__, AF_CXX_PRINT_TO, AF_CXX_PRINT, unused)(__VA_ARGS__)
