// What picks positions along one axis.
#pragma once

#include "handle.hpp"
#include "seq.hpp"

namespace af {

class array_proxy;

/// A position, a `seq`, an array of positions or a b8 mask.
class index {
public:
    index() : index(span) {}
    index(int position)
        : index(af_seq{static_cast<double>(position), static_cast<double>(position), 1}) {}
    index(const af_seq &bounds) : index(seq(bounds)) {}
    index(const seq &positions) {
        raw_.idx.seq = positions.s;
        raw_.isSeq = true;
        raw_.isBatch = positions.m_gfor;
    }
    index(const array &positions);
    index(const array_proxy &positions);

    index(const index &other) : raw_(other.raw_), positions_(other.positions_) {
        point_at_positions();
    }
    index(index &&) noexcept = default;
    index &operator=(const index &other) { return *this = index(other); }
    index &operator=(index &&) noexcept = default;

    bool isspan() const { return raw_.isSeq && isSpan(raw_.idx.seq); }
    const af_index_t &get() const { return raw_; }

private:
    void point_at_positions() {
        if (!raw_.isSeq) raw_.idx.arr = positions_.get();
    }

    af_index_t raw_{};
    detail::array_handle positions_;
};

} // namespace af
