// The array class.
#pragma once

#include "index.hpp"
#include "members.hpp"

#include <initializer_list>
#include <vector>

namespace af {

/// Up to four axes of elements, stored column by column. Copies are cheap, and a write changes only
/// its own copy.
class array : public detail::members<array, array> {
public:
    using array_proxy = af::array_proxy;

    /// An empty f32 array.
    array() : array(dim4(0)) {}
    /// Takes `handle` over.
    explicit array(af_array handle) noexcept : handle_(handle) {}

    // Arrays whose elements are unspecified.
    explicit array(const dim4 &dims, dtype type = f32)
        : array(detail::query(af_create_handle, 4u, dims.get(), type)) {}
    explicit array(dim_t d0, dtype type = f32) : array(dim4(d0), type) {}
    explicit array(dim_t d0, dim_t d1, dtype type = f32) : array(dim4(d0, d1), type) {}
    explicit array(dim_t d0, dim_t d1, dim_t d2, dtype type = f32)
        : array(dim4(d0, d1, d2), type) {}
    explicit array(dim_t d0, dim_t d1, dim_t d2, dim_t d3, dtype type = f32)
        : array(dim4(d0, d1, d2, d3), type) {}

    // Host data is copied. Device memory is taken over.
    template <class Element>
    array(const dim4 &dims, const Element *data, source from = afHost)
        : array(create(dims, data, detail::dtype_of<Element>, from)) {}
    template <class Element>
    array(dim_t d0, const Element *data, source from = afHost) : array(dim4(d0), data, from) {}
    template <class Element>
    array(dim_t d0, dim_t d1, const Element *data, source from = afHost)
        : array(dim4(d0, d1), data, from) {}
    template <class Element>
    array(dim_t d0, dim_t d1, dim_t d2, const Element *data, source from = afHost)
        : array(dim4(d0, d1, d2), data, from) {}
    template <class Element>
    array(dim_t d0, dim_t d1, dim_t d2, dim_t d3, const Element *data, source from = afHost)
        : array(dim4(d0, d1, d2, d3), data, from) {}

    template <class Element, detail::if_element<Element> = 0>
    array(std::initializer_list<Element> list)
        : array(dim4(static_cast<dim_t>(list.size())), list) {}
    template <class Element, detail::if_element<Element> = 0>
    array(const dim4 &dims, std::initializer_list<Element> list) {
        if (dims.elements() > static_cast<dim_t>(list.size()))
            throw exception("array: the list is too short for the dimensions", AF_ERR_SIZE);
        set(create(dims, list.begin(), detail::dtype_of<Element>, afHost));
    }

    // The elements of `other` in another shape.
    array(const array &other, const dim4 &dims)
        : array(detail::query(af_moddims, other.get(), 4u, dims.get())) {}
    array(const array &other, dim_t d0, dim_t d1 = 1, dim_t d2 = 1, dim_t d3 = 1)
        : array(other, dim4(d0, d1, d2, d3)) {}

    /// Fills the array, keeping its shape and type.
    template <class Scalar, detail::if_scalar<Scalar> = 0> array &operator=(const Scalar &x) {
        set(detail::filled(x, dims(), type()));
        return *this;
    }

    /// The handle, which the array still owns.
    af_array get() const noexcept { return handle_.get(); }
    /// Releases the handle held and takes `handle` over.
    void set(af_array handle) noexcept { handle_.reset(handle); }

    /// Overwrites the first `size` bytes.
    template <class Element> void write(const Element *data, size_t size, source from = afHost) {
        detail::check(af_write_array(get(), data, size, from));
    }

    /// Keeps the buffer from being reused until `unlock`.
    void lock() const { detail::check(af_lock_array(get())); }
    void unlock() const { detail::check(af_unlock_array(get())); }
    bool isLocked() const { return detail::query(af_is_locked_array, get()); }

    /// One index runs along a vector, and through anything else column by column.
    array_proxy operator()(const index &i);
    array_proxy operator()(const index &i0, const index &i1, const index &i2 = span,
                           const index &i3 = span);
    array_proxy row(int i);
    array_proxy col(int i);
    array_proxy slice(int i);
    array_proxy rows(int first, int last);
    array_proxy cols(int first, int last);
    array_proxy slices(int first, int last);

    const array_proxy operator()(const index &i) const;
    const array_proxy operator()(const index &i0, const index &i1, const index &i2 = span,
                                 const index &i3 = span) const;
    const array_proxy row(int i) const;
    const array_proxy col(int i) const;
    const array_proxy slice(int i) const;
    const array_proxy rows(int first, int last) const;
    const array_proxy cols(int first, int last) const;
    const array_proxy slices(int first, int last) const;

private:
    friend members;
    const array &value() const { return *this; }

    static af_array create(const dim4 &dims, const void *data, dtype type, source from) {
        if (from == afHost) return detail::query(af_create_array, data, 4u, dims.get(), type);
        return detail::query(af_device_array, const_cast<void *>(data), 4u, dims.get(), type);
    }

    detail::array_handle handle_;
};

namespace detail {

/// Calls a C function whose first parameter receives a new array.
template <class... Params, class... Args>
array make(af_err (*function)(af_array *, Params...), Args... args) {
    return array(query(function, args...));
}

/// The same for two new arrays. The outputs change only after the call, so they may also be inputs.
template <class... Params, class... Args>
void make_two(array &first, array &second, af_err (*function)(af_array *, af_array *, Params...),
              Args... args) {
    af_array one = nullptr, two = nullptr;
    check(function(&one, &two, args...));
    first.set(one);
    second.set(two);
}

/// Calls a C function that gives a number as its real and imaginary parts.
template <class T, class... Params, class... Args>
T number(af_err (*function)(double *, double *, Params...), Args... args) {
    double re = 0, im = 0;
    check(function(&re, &im, args...));
    return from_parts<T>(re, im);
}

/// `dim`, or for a negative one the first axis of `in` that is longer than 1.
inline int axis_or_first(dim_t dim, const array &in) {
    if (dim >= 0) return static_cast<int>(dim < 4 ? dim : 4);
    const dim4 dims = in.dims();
    for (unsigned axis = 0; axis < 4; ++axis)
        if (dims[axis] > 1) return static_cast<int>(axis);
    return 0;
}

} // namespace detail

inline array &eval(array &a) { return a.eval(), a; }
inline const array &eval(const array &a) { return a.eval(), a; }

inline void eval(int count, array **arrays) {
    std::vector<af_array> handles;
    for (int i = 0; i < count; ++i) handles.push_back(arrays[i]->get());
    detail::check(af_eval_multiple(count, handles.data()));
}

/// Evaluates several arrays together, so that they can share a kernel.
template <class... Rest> void eval(const array &a, const array &b, const Rest &...rest) {
    af_array handles[] = {a.get(), b.get(), rest.get()...};
    detail::check(af_eval_multiple(2 + sizeof...(rest), handles));
}

inline void setManualEvalFlag(bool flag) { detail::check(af_set_manual_eval_flag(flag)); }
inline bool getManualEvalFlag() { return detail::query(af_get_manual_eval_flag); }

} // namespace af
