// Random engines and seeds.
#pragma once

#include "data.hpp"

namespace af {

/// A stream of random numbers apart from the default one.
class randomEngine {
public:
    explicit randomEngine(randomEngineType type = AF_RANDOM_ENGINE_DEFAULT,
                          unsigned long long seed = 0)
        : handle_(detail::query(af_create_random_engine, type, seed)) {}
    /// Takes `engine` over.
    randomEngine(af_random_engine engine) noexcept : handle_(engine) {}

    void setType(randomEngineType type) { change(af_random_engine_set_type, type); }
    randomEngineType getType() const { return detail::query(af_random_engine_get_type, get()); }
    void setSeed(unsigned long long seed) { change(af_random_engine_set_seed, seed); }
    unsigned long long getSeed() const { return detail::query(af_random_engine_get_seed, get()); }
    af_random_engine get() const noexcept { return handle_.get(); }

private:
    template <class Setting>
    void change(af_err (*function)(af_random_engine *, Setting), Setting setting) {
        af_random_engine engine = get();
        detail::check(function(&engine, setting));
        handle_.reset(engine);
    }

    detail::handle<af_retain_random_engine, af_release_random_engine> handle_;
};

inline array randu(const dim4 &dims, dtype type, randomEngine &engine) {
    return detail::make(af_random_uniform, detail::rank(dims), dims.get(), type, engine.get());
}
inline array randn(const dim4 &dims, dtype type, randomEngine &engine) {
    return detail::make(af_random_normal, detail::rank(dims), dims.get(), type, engine.get());
}

inline randomEngine getDefaultRandomEngine() {
    // The C function only lends its handle.
    return detail::query(af_retain_random_engine, detail::query(af_get_default_random_engine));
}
inline void setDefaultRandomEngineType(randomEngineType type) {
    detail::check(af_set_default_random_engine_type(type));
}
inline void setSeed(unsigned long long seed) { detail::check(af_set_seed(seed)); }
inline unsigned long long getSeed() { return detail::query(af_get_seed); }

} // namespace af
