// Events.
#pragma once

#include "exception.hpp"

#include <utility>

namespace af {

/// A mark in a device's queue of work. It can be moved, but not copied.
class event {
public:
    event() : handle_(detail::query(af_create_event)) {}
    /// Takes `handle` over.
    event(af_event handle) noexcept : handle_(handle) {}
    event(event &&other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
    event &operator=(event &&other) noexcept {
        af_delete_event(std::exchange(handle_, std::exchange(other.handle_, nullptr)));
        return *this;
    }
    ~event() { af_delete_event(handle_); }

    af_event get() const noexcept { return handle_; }
    void mark() { detail::check(af_mark_event(handle_)); }
    void enqueue() { detail::check(af_enqueue_wait_event(handle_)); }
    void block() const { detail::check(af_block_event(handle_)); }

private:
    af_event handle_;
};

} // namespace af
