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
  long long step = 0;  ///< To the next of a batch.

  Matrix number(int i) const { return {start + i * step, rows, columns, leading}; }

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
              bool a_transposed, bool b_transposed, int count) {
  std::vector<Real> sums(c.rows);
  const int depth = b_transposed ? b.columns : b.rows;
  const unsigned shape =
      unsigned(c.rows) * 2654435761U ^ unsigned(c.columns) * 40503U ^ unsigned(count - 1) * 257U;
  for (int j = 0; j < c.columns; ++j) {
    std::ranges::fill(sums, 0);
    for (int step = 0; step < depth; ++step) {
      const int k = int((step + shape / 256) % depth);
      const Real factor = b_transposed ? b.column(k)[j] : b.column(j)[k];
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
                    Matrix<Real> c, int count = 1) {
  if (handle == nullptr) return CUBLAS_STATUS_NOT_INITIALIZED;
  const int depth = b.rows;
  if (of_b != CUBLAS_OP_N) std::swap(b.rows, b.columns);
  if (of_a != CUBLAS_OP_N) std::swap(a.rows, a.columns);
  if (count < 0 || c.rows < 0 || c.columns < 0 || a.columns < 0 || !a.has_valid_leading_dimension() ||
      !b.has_valid_leading_dimension() || !c.has_valid_leading_dimension() || alpha == nullptr ||
      beta == nullptr)
    return CUBLAS_STATUS_INVALID_VALUE;
  if (handle->device != selected_device()) fail("a cuBLAS handle is used on another device than its own");
  if (is_device_address(alpha) || is_device_address(beta))
    fail("cuBLAS's alpha and beta must be on the host");
  if (c.overlaps(a) || c.overlaps(b)) fail("cuBLAS's matrix C overlaps a factor");
  if (count > 1 && c.overlaps(c.number(1))) fail("cuBLAS's matrices C overlap each other");
  const auto run = [=, alpha = *alpha, beta = *beta] {
    for (int i = 0; i < count; ++i) {
      a.number(i).require_on_device("A");
      b.number(i).require_on_device("B");
      c.number(i).require_on_device("C");
      multiply(alpha, a.number(i), b.number(i), beta, c.number(i), of_a != CUBLAS_OP_N, of_b != CUBLAS_OP_N,
               count);
    }
    const std::uint64_t multiply_adds = std::uint64_t(count) * c.rows * c.columns * depth;
    count_multiply_adds(multiply_adds);
    return multiply_adds;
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

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t of_a,
                                         cublasOperation_t of_b, int m, int n, int k, const float* alpha,
                                         const float* a, int lda, long long a_step, const float* b, int ldb,
                                         long long b_step, const float* beta, float* c, int ldc,
                                         long long c_step, int count) {
  return gpu_sim::gemm<float>("cublasSgemmStridedBatched", handle, of_a, of_b, alpha, {a, m, k, lda, a_step},
                              {b, k, n, ldb, b_step}, beta, {c, m, n, ldc, c_step}, count);
}

cublasStatus_t cublasDgemmStridedBatched(cublasHandle_t handle, cublasOperation_t of_a,
                                         cublasOperation_t of_b, int m, int n, int k, const double* alpha,
                                         const double* a, int lda, long long a_step, const double* b, int ldb,
                                         long long b_step, const double* beta, double* c, int ldc,
                                         long long c_step, int count) {
  return gpu_sim::gemm<double>("cublasDgemmStridedBatched", handle, of_a, of_b, alpha, {a, m, k, lda, a_step},
                               {b, k, n, ldb, b_step}, beta, {c, m, n, ldc, c_step}, count);
}

}  // extern "C"
