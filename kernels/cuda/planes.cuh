// How the filters find their inputs, and store their results.

template <class T> INLINE const T* element_of(const Planes& planes, i64 plane, i64 row, i64 column) {
    return global<T>(planes.first) + (plane * planes.strides[0] + row * planes.strides[1] + column * planes.strides[2]);
}

template <class T, class Expr>
INLINE void store_result(const Space& space, const Expr& expr, typename Expr::W::Index position, T value) {
    using W = typename Expr::W;
    const Items<T, 1> head[] = {{value}};
    expr(typename W::Site{W::spot(space, position, 1)}, head);
}
