#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <vector>

struct cublasContext {};

namespace {

/// A column-major operand as the product sees it.
template <class T>
struct Operand {
  T* values;
  bool transposed;
  std::size_t rows, columns, lead;

  bool valid() const { return lead >= std::max<std::size_t>(1, transposed ? columns : rows); }
  T& at(std::size_t i, std::size_t j) const {
    return transposed ? values[i * lead + j] : values[j * lead + i];
  }
  void require_on_device() const {
    emulator::require_device_memory(values, (&at(rows - 1, columns - 1) - values + 1) * sizeof(T),
                                    "a cuBLAS operand is not within a device allocation");
  }
};

template <class T>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m, int n,
                    int k, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta, T* c,
                    int ldc) {
  emulator::count_product();
  if (handle == nullptr) emulator::fail("cuBLAS was called without a handle");
  if (std::min({m, n, k, lda, ldb, ldc}) <= 0) return CUBLAS_STATUS_INVALID_VALUE;
  using Size = std::size_t;
  const Operand<const T> left{a, transa == CUBLAS_OP_T, Size(m), Size(k), Size(lda)};
  const Operand<const T> right{b, transb == CUBLAS_OP_T, Size(k), Size(n), Size(ldb)};
  const Operand<T> out{c, false, Size(m), Size(n), Size(ldc)};
  if (!left.valid() || !right.valid() || !out.valid()) return CUBLAS_STATUS_INVALID_VALUE;
  left.require_on_device();
  right.require_on_device();
  out.require_on_device();
  std::vector<T> column(m);
  for (int j = 0; j < n; ++j) {
    std::fill(column.begin(), column.end(), 0);
    for (int l = 0; l < k; ++l) {
      // Panels are mostly padding in small tests.
      const T factor = right.at(l, j);
      for (int i = 0; factor != 0 && i < m; ++i) column[i] += left.at(i, l) * factor;
    }
    for (int i = 0; i < m; ++i) out.at(i, j) = *alpha * column[i] + (*beta == 0 ? 0 : *beta * out.at(i, j));
  }
  return CUBLAS_STATUS_SUCCESS;
}

}  // namespace

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                           int n, int k, const float* alpha, const float* a, int lda, const float* b, int ldb,
                           const float* beta, float* c, int ldc) {
  return gemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t transa, cublasOperation_t transb, int m,
                           int n, int k, const double* alpha, const double* a, int lda, const double* b,
                           int ldb, const double* beta, double* c, int ldc) {
  return gemm(handle, transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
