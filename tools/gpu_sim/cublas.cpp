// Stands in for the cuBLAS calls that twinsgd makes. Each argument is checked against NVIDIA's documentation,
// and each multiply-add counts as one instruction.
#include <cublas_v2.h>

#include <algorithm>
#include <vector>

#include "tools/gpu_sim/machine.hpp"

struct cublasContext {
  int device;
  cudaStream_t stream;
};

namespace gpu_sim {
namespace {

/// Column-major, as it is stored.
template <class Real>
struct Matrix {
  Real* start;
  int rows, columns, leading;

  bool has_valid_leading_dimension() const { return leading >= std::max(1, rows); }
  std::size_t bytes() const {
    return rows == 0 || columns == 0 ? 0 : (std::size_t(columns - 1) * leading + rows) * sizeof(Real);
  }
  Real* column(int j) const { return start + std::size_t(j) * leading; }

  void require_on_device(const char* name) const {
    if (std::uintptr_t(start) % sizeof(Real) != 0)
      fail(std::string("cuBLAS's matrix ") + name + " is misaligned");
    if (bytes() > 0 && !is_open_device_memory(start, bytes()))
      fail(std::string("cuBLAS's matrix ") + name + " leaves its array");
  }

  template <class Other>
  bool overlaps(const Other& other) const {
    const auto begin = std::uintptr_t(start);
    const auto other_begin = std::uintptr_t(other.start);
    return begin < other_begin + other.bytes() && other_begin < begin + bytes();
  }
};

/// The order of each sum depends on the shape, as it may in cuBLAS, so a result that depends on a shape
/// shows.
template <class Real>
void multiply(Real alpha, Matrix<const Real> a, Matrix<const Real> b, Real beta, Matrix<Real> c,
              bool a_transposed) {
  std::vector<Real> sums(c.rows);
  const int depth = b.rows;
  const unsigned shape = unsigned(c.rows) * 2654435761U ^ unsigned(c.columns) * 40503U;
  for (int j = 0; j < c.columns; ++j) {
    std::ranges::fill(sums, 0);
    for (int step = 0; step < depth; ++step) {
      const int k = int((step + shape / 256) % depth);
      const Real factor = b.column(j)[k];
      for (int i = 0; i < c.rows; ++i) sums[i] += (a_transposed ? a.column(i)[k] : a.column(k)[i]) * factor;
    }
    // With a beta of 0, C need not hold numbers.
    for (int i = 0; i < c.rows; ++i)
      c.column(j)[i] = alpha * sums[i] + (beta == 0 ? 0 : beta * c.column(j)[i]);
  }
}

template <class Real>
cublasStatus_t gemm(const char* name, cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b,
                    const Real* alpha, Matrix<const Real> a, Matrix<const Real> b, const Real* beta,
                    Matrix<Real> c) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (of_b != CUBLAS_OP_N) fail("a transposed B is not simulated");
  if (of_a != CUBLAS_OP_N) std::swap(a.rows, a.columns);
  if (c.rows < 0 || c.columns < 0 || a.columns < 0 || !a.has_valid_leading_dimension() ||
      !b.has_valid_leading_dimension() || !c.has_valid_leading_dimension() || alpha == nullptr ||
      beta == nullptr)
    return CUBLAS_STATUS_INVALID_VALUE;
  if (handle->device != selected_device()) fail("a cuBLAS handle is used on another device than its own");
  if (is_device_address(alpha) || is_device_address(beta))
    fail("cuBLAS's alpha and beta must be on the host");
  if (c.overlaps(a) || c.overlaps(b)) fail("cuBLAS's matrix C overlaps a factor");
  const auto run = [=, alpha = *alpha, beta = *beta] {
    a.require_on_device("A");
    b.require_on_device("B");
    c.require_on_device("C");
    multiply(alpha, a, b, beta, c, of_a != CUBLAS_OP_N);
    return std::uint64_t(c.rows) * c.columns * b.rows;
  };
  enqueue(handle->stream, {name, dim3(1), 1, 0, run});
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace
}  // namespace gpu_sim

extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext{gpu_sim::selected_device(), nullptr};
  // It allocates, which makes the host wait.
  gpu_sim::count_wait();
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (handle->stream != nullptr && handle->stream != stream)
    gpu_sim::fail("a cuBLAS handle serves two streams, so its results may vary from run to run");
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t status) {
  return status == CUBLAS_STATUS_INVALID_VALUE
             ? "an unsupported value or parameter was passed to the function"
             : "the library was not initialized";
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m,
                           int n, int k, const float* alpha, const float* a, int lda, const float* b, int ldb,
                           const float* beta, float* c, int ldc) {
  return gpu_sim::gemm<float>("cublasSgemm", handle, of_a, of_b, alpha, {a, m, k, lda}, {b, k, n, ldb}, beta,
                              {c, m, n, ldc});
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t of_a, cublasOperation_t of_b, int m,
                           int n, int k, const double* alpha, const double* a, int lda, const double* b,
                           int ldb, const double* beta, double* c, int ldc) {
  return gpu_sim::gemm<double>("cublasDgemm", handle, of_a, of_b, alpha, {a, m, k, lda}, {b, k, n, ldb}, beta,
                               {c, m, n, ldc});
}

}  // extern "C"
