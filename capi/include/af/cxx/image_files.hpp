// Images in files and in memory.
#pragma once

#include "indexing.hpp"

namespace af {

inline bool isImageIOAvailable() { return detail::query(af_is_image_io_available); }

inline array loadImage(const char *filename, bool is_color = false) {
    return detail::make(af_load_image, filename, is_color);
}
inline void saveImage(const char *filename, const array &in) {
    detail::check(af_save_image(filename, in.get()));
}

inline array loadImageNative(const char *filename) {
    return detail::make(af_load_image_native, filename);
}
inline void saveImageNative(const char *filename, const array &in) {
    detail::check(af_save_image_native(filename, in.get()));
}

inline array loadImageMem(const void *saved) { return detail::make(af_load_image_memory, saved); }
inline void *saveImageMem(const array &in, imageFormat format = AF_FIF_PNG) {
    return detail::query(af_save_image_memory, in.get(), format);
}
inline void deleteImageMem(void *saved) { detail::check(af_delete_image_memory(saved)); }

// Older names.
inline array loadimage(const char *filename, bool is_color = false) {
    return loadImage(filename, is_color);
}
inline void saveimage(const char *filename, const array &in) { saveImage(filename, in); }

} // namespace af
