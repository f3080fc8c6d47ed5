// Row-major matrix products on cuBLAS.
#pragma once

#include <cublas_v2.h>

#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

class Blas {
 public:
  Blas() = default;
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() {
    if (handle_ != nullptr) cublasDestroy(handle_);
  }

  /// out (rows x columns) = a (rows x depth) times b, or times b's transpose. All three are dense.
  template <class Real>
  void multiply(const Real* a, const Real* b, bool transpose_b, Real* out, size_t rows, size_t columns,
                size_t depth) {
    // A handle is slow to make, and diagonal problems never need one. Its default mode has TF32 off.
    if (handle_ == nullptr) expect(cublasCreate(&handle_));
    const Real one = 1;
    const Real zero = 0;
    const auto gemm = [] {
      if constexpr (sizeof(Real) == 4) {
        return cublasSgemm;
      } else {
        return cublasDgemm;
      }
    }();
    // cuBLAS is column-major, so it forms the transposed product.
    expect(gemm(handle_, transpose_b ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, int(columns), int(rows),
                int(depth), &one, b, int(transpose_b ? depth : columns), a, int(depth), &zero, out,
                int(columns)));
  }

 private:
  static void expect(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory("cuBLAS failed to allocate memory");
    if (status != CUBLAS_STATUS_SUCCESS)
      throw RuntimeError("cuBLAS failed with status " + std::to_string(status));
  }

  cublasHandle_t handle_ = nullptr;
};

}  // namespace twinsgd::gpu
