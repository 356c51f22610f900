// Wall-clock timing.
#pragma once

#include "device.hpp"

#include <chrono>

namespace af {

/// A moment to measure from. Call `sync` before `stop`, and before that `eval` for elementwise work.
struct timer {
    std::chrono::steady_clock::time_point val;

    static timer start() { return latest() = now(); }
    /// Seconds since `from`.
    static double stop(timer from) {
        return std::chrono::duration<double>(now().val - from.val).count();
    }
    /// Seconds since this thread last called `start`.
    static double stop() { return stop(latest()); }

private:
    friend double timeit(void (*)());

    static timer now() { return {std::chrono::steady_clock::now()}; }
    static timer &latest() {
        static thread_local timer moment = now();
        return moment;
    }
};

/// Seconds for one call of `function`: the median of several batches, each long enough to hide the
/// cost of `sync`.
inline double timeit(void (*function)()) {
    const auto time_calls = [function](int calls) {
        sync();
        const timer from = timer::now();
        for (int call = 0; call < calls; ++call) function();
        sync();
        return timer::stop(from);
    };
    constexpr double batch_seconds = 0.02;
    constexpr int batches = 5, most_calls = 1 << 16;

    time_calls(1); // The first call pays for compiling kernels.
    int calls = 1;
    while (calls < most_calls && time_calls(calls) < batch_seconds) calls *= 2;

    double sorted[batches];
    for (int batch = 0; batch < batches; ++batch) {
        sorted[batch] = time_calls(calls);
        for (int i = batch; i > 0 && sorted[i] < sorted[i - 1]; --i)
            std::swap(sorted[i], sorted[i - 1]);
    }
    return sorted[batches / 2] / calls;
}

} // namespace af
