// Older names that ArrayFire still accepts.
#pragma once

#include "algorithm.hpp"
#include "device.hpp"

namespace af {

inline int devicecount() { return getDeviceCount(); }
inline int deviceget() { return getDevice(); }
inline void deviceset(int device) { setDevice(device); }
inline void deviceprop(char *name, char *platform, char *toolkit, char *compute) {
    deviceInfo(name, platform, toolkit, compute);
}

inline array alltrue(const array &in, int dim = -1) { return allTrue(in, dim); }
inline array anytrue(const array &in, int dim = -1) { return anyTrue(in, dim); }
template <class T> T alltrue(const array &in) { return allTrue<T>(in); }
template <class T> T anytrue(const array &in) { return anyTrue<T>(in); }

inline array mul(const array &in, int dim = -1) { return product(in, dim); }
template <class T> T mul(const array &in) { return product<T>(in); }

inline array setunique(const array &in, bool is_sorted = false) { return setUnique(in, is_sorted); }
inline array setunion(const array &a, const array &b, bool is_unique = false) {
    return setUnion(a, b, is_unique);
}
inline array setintersect(const array &a, const array &b, bool is_unique = false) {
    return setIntersect(a, b, is_unique);
}

} // namespace af
