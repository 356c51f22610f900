// Reading and writing parts of an array.
#pragma once

#include "array.hpp"

#include <vector>

namespace af {

/// The positions at which `in` is not zero, counted column by column.
inline array where(const array &in) {
    if (gforGet()) throw exception("where and masks cannot be used inside gfor", AF_ERR_RUNTIME);
    return detail::make(af_where, in.get());
}

/// A part of an array. It converts to an array, and assigning to it writes to the array that it
/// came from, which must outlive it.
class array_proxy : public detail::members<array_proxy, array> {
public:
    array_proxy(const array_proxy &) = default;
    array_proxy(array_proxy &&) noexcept = default;

    operator array() const { return value(); }

    /// A handle on the part's present value, which lasts as long as this object.
    af_array get() const { return lent_.emplace_back(value()).get(); }

    array_proxy &operator=(const array &values) {
        const int axis = batch_axis();
        return axis < 0 ? store(values) : store(unbatched(values, static_cast<unsigned>(axis)));
    }
    array_proxy &operator=(const array_proxy &other) { return *this = other.value(); }
    template <class Scalar, detail::if_scalar<Scalar> = 0> array_proxy &operator=(const Scalar &x) {
        return store(array(detail::filled(x, extent(), whole().type())));
    }

    // These index a copy of the part, so assigning to them leaves the first array alone.
    array_proxy row(int i) const { return {value(), 0, i}; }
    array_proxy col(int i) const { return {value(), 1, i}; }
    array_proxy slice(int i) const { return {value(), 2, i}; }
    array_proxy rows(int first, int last) const { return {value(), 0, seq(first, last)}; }
    array_proxy cols(int first, int last) const { return {value(), 1, seq(first, last)}; }
    array_proxy slices(int first, int last) const { return {value(), 2, seq(first, last)}; }

    // A part has no buffer of its own to lock.
    void lock() const {}
    void unlock() const {}
    bool isLocked() const { return false; }

private:
    friend array;
    friend members;

    array_proxy(array *parent, const index &i0, const index &i1, const index &i2, const index &i3)
        : parent_(parent), indices_{i0, i1, i2, i3} {}
    array_proxy(array *parent, const index &i) : parent_(parent), flat_(!parent->isvector()) {
        indices_[flat_ ? 0 : parent->numdims() - 1] = i;
    }
    array_proxy(array &&owned, unsigned axis, const index &i) : owned_(std::move(owned)) {
        indices_[axis] = i;
    }

    const array &whole() const { return parent_ ? *parent_ : owned_; }

    struct raw_indices {
        af_index_t at[4];
    };
    raw_indices raw() const {
        return {{indices_[0].get(), indices_[1].get(), indices_[2].get(), indices_[3].get()}};
    }

    /// The axis that a gfor variable indexes, or -1.
    int batch_axis() const {
        for (int axis = 0; axis < 4; ++axis)
            if (indices_[axis].get().isBatch) return axis;
        return -1;
    }

    dim4 extent() const {
        dim4 lengths = flat_ ? dim4(whole().elements()) : whole().dims();
        for (unsigned axis = 0; axis < 4; ++axis) {
            const af_index_t &i = indices_[axis].get();
            lengths[axis] = i.isSeq ? calcDim(i.idx.seq, lengths[axis])
                                    : detail::query(af_get_elements, i.idx.arr);
        }
        return lengths;
    }

    static array swapped_with_last(const array &in, unsigned axis) {
        unsigned order[] = {0, 1, 2, 3};
        std::swap(order[axis], order[3]);
        return detail::make(af_reorder, in.get(), order[0], order[1], order[2], order[3]);
    }

    /// A gfor body's `values` in the shape of the part: repeated if they are the same for every
    /// pass, else with the passes moved from axis 3 back to `axis`.
    array unbatched(const array &values, unsigned axis) const {
        const dim4 wanted = extent(), given = values.dims();
        if (given == wanted) return values;
        dim4 one_pass = wanted;
        unsigned repeats[] = {1, 1, 1, 1};
        repeats[axis] = static_cast<unsigned>(std::exchange(one_pass[axis], 1));
        if (given != one_pass) return swapped_with_last(values, axis);
        return detail::make(af_tile, values.get(), repeats[0], repeats[1], repeats[2], repeats[3]);
    }

    array value() const {
        const raw_indices indices = raw();
        array part = detail::make(af_index_gen, whole().get(), flat_ ? 1 : 4, indices.at);
        const int axis = batch_axis();
        if (axis >= 0) part = swapped_with_last(part, static_cast<unsigned>(axis));
        return part;
    }

    array_proxy &store(const array &values) {
        array &target = parent_ ? *parent_ : owned_;
        const unsigned rank = target.numdims();
        const unsigned count = flat_ || rank == 0 ? 1 : rank;
        // The C function takes no more indices than the array has axes. A read checks the bounds of
        // the rest.
        for (unsigned axis = count; axis < 4; ++axis)
            if (!indices_[axis].isspan()) {
                value();
                break;
            }
        // Naming the target as the output lets its buffer be reused.
        af_array out = target.get();
        detail::check(af_assign_gen(&out, target.get(), count, raw().at, values.get()));
        target.set(out);
        return *this;
    }

    array *parent_ = nullptr;
    array owned_{af_array{}};
    index indices_[4];
    bool flat_ = false;
    mutable std::vector<array> lent_;
};

inline index::index(const array &positions)
    : positions_(detail::query(af_retain_array,
                               positions.isbool() ? where(positions).get() : positions.get())) {
    point_at_positions();
}
inline index::index(const array_proxy &positions) : index(array(positions)) {}

inline array_proxy array::operator()(const index &i) { return {this, i}; }
inline array_proxy array::operator()(const index &i0, const index &i1, const index &i2,
                                     const index &i3) {
    return {this, i0, i1, i2, i3};
}
inline array_proxy array::row(int i) { return (*this)(i, span); }
inline array_proxy array::col(int i) { return (*this)(span, i); }
inline array_proxy array::slice(int i) { return (*this)(span, span, i); }
inline array_proxy array::rows(int first, int last) { return (*this)(seq(first, last), span); }
inline array_proxy array::cols(int first, int last) { return (*this)(span, seq(first, last)); }
inline array_proxy array::slices(int first, int last) {
    return (*this)(span, span, seq(first, last));
}

// The results are const, which is what keeps them from writing.
inline const array_proxy array::operator()(const index &i) const {
    return const_cast<array &>(*this)(i);
}
inline const array_proxy array::operator()(const index &i0, const index &i1, const index &i2,
                                           const index &i3) const {
    return const_cast<array &>(*this)(i0, i1, i2, i3);
}
inline const array_proxy array::row(int i) const { return const_cast<array *>(this)->row(i); }
inline const array_proxy array::col(int i) const { return const_cast<array *>(this)->col(i); }
inline const array_proxy array::slice(int i) const { return const_cast<array *>(this)->slice(i); }
inline const array_proxy array::rows(int first, int last) const {
    return const_cast<array *>(this)->rows(first, last);
}
inline const array_proxy array::cols(int first, int last) const {
    return const_cast<array *>(this)->cols(first, last);
}
inline const array_proxy array::slices(int first, int last) const {
    return const_cast<array *>(this)->slices(first, last);
}

inline array lookup(const array &in, const array &positions, int dim = -1) {
    return detail::make(af_lookup, in.get(), positions.get(),
                        static_cast<unsigned>(detail::axis_or_first(dim, in)));
}

inline void copy(array &dst, const array &src, const index &i0, const index &i1 = span,
                 const index &i2 = span, const index &i3 = span) {
    dst(i0, i1, i2, i3) = src;
}

} // namespace af
