// Assertions that say where and why, and that NDEBUG does not remove.
#pragma once

#include <arrayfire.h>

#include <cmath>
#include <cstdio>
#include <initializer_list>
#include <vector>

#define EXPECT(...) check::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
/// The array's elements, column by column, are the numbers that follow, to within f32 rounding.
#define HOLDS(actual, ...) check::holds(actual, {__VA_ARGS__}, #actual, __LINE__)
#define THROWS(code, ...) check::throws([&] { __VA_ARGS__; }, code, #__VA_ARGS__, __LINE__)

namespace check {

inline int failures = 0;

inline void expect(bool holds, const char *text, int line) {
    if (holds) return;
    std::fprintf(stderr, "line %d: expected %s\n", line, text);
    ++failures;
}

inline bool near(double actual, double expected) {
    return actual == expected || std::fabs(actual - expected) <= 2e-6 * std::fabs(expected);
}

/// Converts on the host, since a cast on the device would be one more kernel to compile for each
/// check.
template <class Element> std::vector<double> read_as(const af::array &a) {
    std::vector<Element> stored(static_cast<size_t>(a.elements()));
    if (!stored.empty()) a.host(stored.data());
    return {stored.begin(), stored.end()};
}

inline std::vector<double> read(const af::array &a) {
    switch (a.type()) {
    case f32: return read_as<float>(a);
    case s32: return read_as<int>(a);
    case u32: return read_as<unsigned>(a);
    case b8: return read_as<char>(a);
    default: return read_as<double>(a.as(f64));
    }
}

inline void holds(const af::array &a, std::initializer_list<double> expected, const char *text,
                  int line) {
    const std::vector<double> actual = read(a);
    bool same = actual.size() == expected.size();
    for (size_t i = 0; same && i < actual.size(); ++i) same = near(actual[i], expected.begin()[i]);
    if (same) return;
    std::fprintf(stderr, "line %d: %s holds", line, text);
    for (double x : actual) std::fprintf(stderr, " %.9g", x);
    std::fputc('\n', stderr);
    ++failures;
}

template <class Action> void throws(Action action, af_err code, const char *text, int line) {
    af_err actual = AF_SUCCESS;
    try {
        action();
    } catch (const af::exception &error) {
        actual = error.err();
    }
    if (actual == code) return;
    std::fprintf(stderr, "line %d: %s gave code %d, not %d\n", line, text, actual, code);
    ++failures;
}

/// Runs every test, and returns the exit status for `main`.
inline int run(std::initializer_list<void (*)()> tests) {
    int position = 0;
    for (auto test : tests) {
        ++position;
        try {
            test();
        } catch (const std::exception &error) {
            std::fprintf(stderr, "test %d threw %s\n", position, error.what());
            ++failures;
        }
    }
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}

} // namespace check
