// Dense linear algebra by OpenBLAS.
//
// Each call gets one thread, and large work is shared out in tiles that depend only on its sizes. So the bits
// are the same on any number of cores, and the work can be interrupted between tiles.
#pragma once

#include <string>
#include "kernels/core/matrix_product.hpp"

namespace twinsgd {

/// OpenBLAS's name for the kernels that it uses.
std::string blas_kernel();

/// If the result is known to be `symmetric`, only half of it is worked out.
void multiply(const MatrixProduct<double>& product, bool symmetric = false);
/// For a sum of symmetric products: add each to the upper triangle of its `out`, and mirror that at the end.
void add_to_upper(const MatrixProduct<double>& product);
void mirror_upper(double* matrix, std::size_t size, std::size_t stride);

// These take a square matrix with no gap between its rows.

/// Finds a finite symmetric matrix's eigenvalues, and if asked overwrites it with its eigenvectors, as rows.
/// False if they do not converge.
bool diagonalise(double* matrix, int size, double* values, bool with_vectors);

/// Gram and Schmidt's orthonormal rows, in place.
void orthonormalise(double* matrix, int size);

/// Overwrites the lower triangle with the L for which L L^T is the matrix, or with its inverse. False if the
/// matrix is not positive definite to rounding.
bool cholesky(double* matrix, int size, bool invert);

/// Inverts a positive definite matrix in place. False if a pivot is not above its least.
bool invert_definite(double* matrix, const double* least_pivots, u32 size);

}  // namespace twinsgd
