// Factorisations, solvers, sparse matrices and events.
#include "check.hpp"

#include <type_traits>
#include <utility>

using namespace af;
using check::near;

namespace {

/// The rows are (3, 0) and (4, 5).
array triangle() { return array(dim4(2, 2), {3.0, 4.0, 0.0, 5.0}); }

void factorisations() {
    EXPECT(isLAPACKAvailable());
    array first, second, third, work = triangle();

    lu(first, second, third, triangle());
    HOLDS(first, 1, 0.75, 0, 1);
    HOLDS(second, 4, 0, 5, -3.75);
    HOLDS(third, 1, 0);
    lu(first, third, work, false);
    HOLDS(first, 4, 0.75, 5, -3.75);
    HOLDS(third, 1, 0);
    luInPlace(third, work);
    HOLDS(third, 2, 2);
    HOLDS(solveLU(work, third, array{3.0, 14.0}), 1, 2);

    qr(first, second, third, triangle());
    HOLDS(first, -0.6, -0.8, -0.8, 0.6);
    HOLDS(second, -5, 0, -4, 3);
    HOLDS(third, 1.6, 0);
    work = triangle();
    qr(first, third, work);
    HOLDS(first, -5, 0.5, -4, 3);
    qrInPlace(third, work);
    HOLDS(work, -5, 0.5, -4, 3);

    svd(first, second, third, triangle());
    HOLDS(second, std::sqrt(45), std::sqrt(5));
    const double tenth = std::sqrt(0.1), half = std::sqrt(0.5);
    HOLDS(first, tenth, 3 * tenth, 3 * tenth, -tenth);
    work = triangle();
    svdInPlace(first, second, third, work);
    HOLDS(third, half, half, half, -half);

    work = array(dim4(2, 2), {4.0, 6.0, 2.0, 10.0});
    EXPECT(cholesky(first, work) == 0 && choleskyInPlace(work, false) == 0);
    HOLDS(first, 2, 0, 1, 3);
    HOLDS(work, 2, 3, 2, 1);
    EXPECT(cholesky(first, triangle(), false) == 2);
}

void solutions() {
    const array a(dim4(2, 2), {1.0, 3.0, 2.0, 4.0}), b{5.0, 11.0};
    HOLDS(solve(a, b), 1, 2);
    HOLDS(solve(a, b, AF_MAT_LOWER), 5, -1);
    HOLDS(inverse(a), -2, 1.5, 1, -0.5);
    HOLDS(pinverse(a), -2, 1.5, 1, -0.5);
    EXPECT(af::rank(a) == 2 && af::rank(a, 1) == 1);
    EXPECT(near(det<double>(a), -2) && near(real(det<cfloat>(a)), -2));
    EXPECT(near(norm(triangle(), AF_NORM_MATRIX_2), std::sqrt(45)));
    THROWS(AF_ERR_SIZE, inverse(b));
}

void sparse_matrices() {
    const float values[] = {5, 7, 8};
    const int offsets[] = {0, 1, 3}, columns[] = {1, 0, 2};
    const array csr = sparse(2, 3, 3, values, offsets, columns), full = dense(csr);
    EXPECT(csr.issparse() && csr.dims() == dim4(2, 3) && sparseGetNNZ(csr) == 3);
    HOLDS(full, 0, 7, 5, 0, 0, 8);
    HOLDS(sparseGetRowIdx(sparse(full)), 0, 1, 3);

    array stored, rows, cols;
    storage kind = AF_STORAGE_DENSE;
    sparseGetInfo(stored, rows, cols, kind, sparseConvertTo(csr, AF_STORAGE_COO));
    const array coo = sparse(2, 3, stored, rows, cols, kind);
    EXPECT(sparseGetStorage(coo) == AF_STORAGE_COO);
    HOLDS(sparseGetValues(coo), 7, 5, 8);
    HOLDS(sparseGetColIdx(coo), 0, 1, 2);

    HOLDS(matmul(csr, array{1.f, 10.f, 100.f}), 50, 807);
    HOLDS(coo + full, 0, 14, 10, 0, 0, 16);
    HOLDS(sparseGetValues(csr + csr.copy()), 10, 14, 16);
    array scaled = csr;
    scaled *= 2;
    scaled.eval();
    HOLDS(sparseGetValues(scaled), 10, 14, 16);
    THROWS(AF_ERR_ARG, sum(csr));
}

void events() {
    static_assert(!std::is_copy_constructible_v<event> && !std::is_copy_assignable_v<event>);
    event first, second;
    const af_event handle = first.get(), replaced = second.get();
    first.mark();
    first.enqueue();
    event moved(std::move(first));
    second = std::move(moved);
    second.block();
    EXPECT(second.get() == handle && af_block_event(replaced) == AF_ERR_ARG);
    THROWS(AF_ERR_ARG, first.mark());
}

} // namespace

int main() { return check::run({factorisations, solutions, sparse_matrices, events}); }
