// The exception class, and the step from a C error code to a throw.
#pragma once

#include <cstdio>
#include <exception>
#include <ostream>

namespace af {

/// What every failing call throws. It never allocates, so it can report a lack of memory.
class exception : public std::exception {
public:
    exception() noexcept : exception("unknown exception") {}
    explicit exception(const char *msg) noexcept { std::snprintf(text_, sizeof text_, "%s", msg); }
    exception(const char *msg, af_err err) noexcept : err_(err) {
        std::snprintf(text_, sizeof text_, "ArrayFire Exception (%s:%d):\n%s",
                      af_err_to_string(err), static_cast<int>(err), msg);
    }
    exception(const char *file, unsigned line, af_err err) noexcept
        : exception("", file, line, err) {}
    exception(const char *msg, const char *file, unsigned line, af_err err) noexcept
        : exception(msg, err) {
        append("\nIn %s:%u", file, line);
    }
    exception(const char *msg, const char *func, const char *file, unsigned line,
              af_err err) noexcept
        : exception(msg, err) {
        append("\nIn function %s\nIn file %s:%u", func, file, line);
    }

    af_err err() const noexcept { return err_; }
    const char *what() const noexcept override { return text_; }

    friend std::ostream &operator<<(std::ostream &out, const exception &e) {
        return out << e.what();
    }

private:
    template <class... Args> void append(const char *format, Args... args) noexcept {
        const size_t used = std::char_traits<char>::length(text_);
        std::snprintf(text_ + used, sizeof text_ - used, format, args...);
    }

    char text_[1280];
    af_err err_ = AF_ERR_UNKNOWN;
};

namespace detail {

[[noreturn]] inline void throw_last_error(af_err err) {
    char *message = nullptr;
    af_get_last_error(&message, nullptr);
    const exception error(message ? message : "", err);
    if (message) af_free_host(message);
    throw error;
}

inline void check(af_err err) {
    if (err != AF_SUCCESS) throw_last_error(err);
}

/// Calls a C function whose first parameter is its output, and returns that output.
template <class Out, class... Params, class... Args>
Out query(af_err (*function)(Out *, Params...), Args... args) {
    Out out{};
    check(function(&out, args...));
    return out;
}

} // namespace detail
} // namespace af
