// The batch mode, in which elementwise functions stretch axes of length 1.
#pragma once

#include "seq.hpp"

namespace af {
namespace detail {

inline thread_local bool batching = false;

/// Turns the batch mode on for its lifetime, so that `break`, `return` and exceptions all end it.
class batch_scope {
public:
    batch_scope() {
        if (batching) throw exception("gfor and batchFunc cannot be nested", AF_ERR_ARG);
        batching = true;
    }
    batch_scope(const batch_scope &) = delete;
    batch_scope &operator=(const batch_scope &) = delete;
    ~batch_scope() { batching = false; }

    /// True once for each of the two loops of `gfor`.
    bool entering() { return entries_++ < 2; }

private:
    int entries_ = 0;
};

} // namespace detail

inline bool gforGet() { return detail::batching; }
inline void gforSet(bool on) { detail::batching = on; }
inline bool gforToggle() { return detail::batching = !detail::batching; }

} // namespace af

/// `gfor (seq i, n) body` runs the body once, for all values of `i` together; they lie along
/// axis 3.
#define gfor(var, ...)                                                       \
    for (::af::detail::batch_scope af_gfor_scope; af_gfor_scope.entering();) \
        for (var = ::af::seq(::af::seq(__VA_ARGS__), true); af_gfor_scope.entering();)
