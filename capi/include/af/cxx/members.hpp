// The members that an array shares with an indexed part of one.
#pragma once

#include "dim4.hpp"
#include "gfor.hpp"
#include "handle.hpp"
#include "types.hpp"

namespace af::detail {

using binary_function = af_err (*)(af_array *, af_array, af_array, bool);

/// A new handle on a lazy array of `type` that holds `value` everywhere. A real type drops an
/// imaginary part.
template <class T> af_array filled(const T &value, const dim4 &dims, dtype type) {
    if constexpr (is_complex<T>) {
        if (!is_complex_type(type)) return filled(real(value), dims, type);
        return query(af_constant_complex, real(value), imag(value), rank(dims), dims.get(), type);
    } else if constexpr (!std::is_arithmetic_v<T>) {
        return filled(as_number(value), dims, type);
    } else {
        // A double would lose the low bits of a 64-bit integer.
        if constexpr (!std::is_floating_point_v<T>) {
            if (type == s64)
                return query(af_constant_long, static_cast<long long>(value), rank(dims),
                             dims.get());
            if (type == u64)
                return query(af_constant_ulong, static_cast<unsigned long long>(value), rank(dims),
                             dims.get());
        }
        return query(af_constant, static_cast<double>(value), rank(dims), dims.get(), type);
    }
}

/// `Self` supplies `value()`, the array that it stands for, and assignment from an array.
/// `Array` is `af::array`, which is not yet complete here.
template <class Self, class Array> class members {
public:
    dtype type() const { return ask(af_get_type); }
    dim_t elements() const { return ask(af_get_elements); }
    unsigned numdims() const { return ask(af_get_numdims); }
    size_t bytes() const { return static_cast<size_t>(elements()) * query(af_get_size_of, type()); }
    /// The size of the buffer behind the array, which may be shared with a larger one.
    size_t allocated() const { return ask(af_get_allocated_bytes); }

    dim4 dims() const {
        dim4 d;
        check(af_get_dims(&d[0], &d[1], &d[2], &d[3], value().get()));
        return d;
    }
    dim_t dims(unsigned axis) const {
        if (axis > 3) throw exception("dims: the axis must be 0, 1, 2 or 3", AF_ERR_ARG);
        return dims()[axis];
    }

    bool isempty() const { return ask(af_is_empty); }
    bool isscalar() const { return ask(af_is_scalar); }
    bool isvector() const { return ask(af_is_vector); }
    bool isrow() const { return ask(af_is_row); }
    bool iscolumn() const { return ask(af_is_column); }
    bool iscomplex() const { return ask(af_is_complex); }
    bool isreal() const { return !iscomplex(); }
    bool isdouble() const { return ask(af_is_double); }
    bool issingle() const { return ask(af_is_single); }
    bool ishalf() const { return ask(af_is_half); }
    bool isrealfloating() const { return ask(af_is_realfloating); }
    bool isfloating() const { return ask(af_is_floating); }
    bool isinteger() const { return ask(af_is_integer); }
    bool isbool() const { return ask(af_is_bool); }
    bool issparse() const { return ask(af_is_sparse); }

    int nonzeros() const {
        double count = 0, unused = 0;
        check(af_count_all(&count, &unused, value().get()));
        return static_cast<int>(count);
    }

    /// Copies the elements, column by column, to `out`, which must hold `bytes()`.
    void host(void *out) const { check(af_get_data_ptr(out, value().get())); }
    /// The same for a buffer of `bool`s, which gets only 0 and 1 from a b8 array.
    template <class Bool, std::enable_if_t<std::is_same_v<Bool, bool>, int> = 0>
    void host(Bool *out) const {
        const Array &from = value();
        from.host(static_cast<void *>(out));
        if (from.isbool()) make_valid<bool>(out, from.elements());
    }

    /// A copy of the elements, for the caller to give to `freeHost`.
    template <class Element> Element *host() const {
        const Array &from = value();
        require_type(from, dtype_of<Element>);
        void *out = query(af_alloc_host, static_cast<dim_t>(from.bytes()));
        try {
            from.host(static_cast<Element *>(out));
        } catch (...) {
            af_free_host(out);
            throw;
        }
        return static_cast<Element *>(out);
    }

    /// The first element.
    template <class Element> Element scalar() const {
        const Array &from = value();
        require_type(from, dtype_of<Element>);
        Element out{};
        check(af_get_scalar(&out, from.get()));
        make_valid<Element>(&out, 1);
        return out;
    }

    /// The elements in device memory. The array is locked until `unlock`.
    template <class Element> Element *device() const {
        return static_cast<Element *>(
            query(af_get_device_ptr, static_cast<const Self *>(this)->get()));
    }

    void eval() const { check(af_eval(value().get())); }
    Array copy() const { return Array(ask(af_copy_array)); }
    Array as(dtype to) const { return Array(ask(af_cast, to)); }
    /// The transpose.
    Array T() const { return Array(ask(af_transpose, false)); }
    /// The conjugate transpose.
    Array H() const { return Array(ask(af_transpose, true)); }

    Array operator!() const { return Array(ask(af_not)); }
    Array operator~() const { return Array(ask(af_bitnot)); }
    Array operator-() const {
        const Array &x = value();
        return Array(query(af_sub, like(x, 0).get(), x.get(), gforGet()));
    }

    // Unlike in `a + x`, a scalar here is first converted to the array's own type.
#define AF_CXX_COMPOUND(op, function)                                                   \
    Self &operator op(const Array &other) { return update(function, value(), other); }  \
    template <class Scalar, if_scalar<Scalar> = 0> Self &operator op(const Scalar &x) { \
        const Array &old = value();                                                     \
        return update(function, old, like(old, x));                                     \
    }

    AF_CXX_COMPOUND(+=, af_add)
    AF_CXX_COMPOUND(-=, af_sub)
    AF_CXX_COMPOUND(*=, af_mul)
    AF_CXX_COMPOUND(/=, af_div)
#undef AF_CXX_COMPOUND

private:
    decltype(auto) value() const { return static_cast<const Self *>(this)->value(); }

    template <class Out, class... Params, class... Args>
    Out ask(af_err (*function)(Out *, Params...), Args... args) const {
        return query(function, value().get(), args...);
    }

    template <class Scalar> static Array like(const Array &model, const Scalar &x) {
        return Array(filled(x, model.dims(), model.type()));
    }

    Self &update(binary_function function, const Array &old, const Array &other) {
        return *static_cast<Self *>(this) =
                   Array(query(function, old.get(), other.get(), gforGet()));
    }

    /// A b8 element can be any byte, but a `bool` must be 0 or 1.
    template <class Element> static void make_valid(void *elements, dim_t count) {
        const auto bytes = static_cast<unsigned char *>(elements);
        for (dim_t i = 0; std::is_same_v<Element, bool> && i < count; ++i) bytes[i] = bytes[i] != 0;
    }

    static void require_type(const Array &from, dtype wanted) {
        if (from.type() != wanted)
            throw exception("the type asked for is not the array's element type", AF_ERR_TYPE);
    }
};

} // namespace af::detail
