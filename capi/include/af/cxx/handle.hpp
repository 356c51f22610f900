// Ownership of a C handle.
#pragma once

#include "exception.hpp"

#include <utility>

namespace af::detail {

/// Holds a handle or nothing. A copy retains, and destruction releases.
template <af_err (*Retain)(void **, void *), af_err (*Release)(void *)> class handle {
public:
    explicit handle(void *raw = nullptr) noexcept : raw_(raw) {}
    handle(const handle &other) : raw_(other.raw_ ? query(Retain, other.raw_) : nullptr) {}
    handle(handle &&other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
    handle &operator=(const handle &other) {
        return this == &other ? *this : *this = handle(other);
    }
    handle &operator=(handle &&other) noexcept {
        reset(std::exchange(other.raw_, nullptr));
        return *this;
    }
    ~handle() { reset(nullptr); }

    void *get() const noexcept { return raw_; }

    /// Takes `raw` over. Being given the handle already held changes nothing.
    void reset(void *raw) noexcept {
        if (raw_ && raw_ != raw) Release(raw_);
        raw_ = raw;
    }

private:
    void *raw_;
};

using array_handle = handle<af_retain_array, af_release_array>;

} // namespace af::detail
