// Matrix products by cuBLAS, in the working precision: its default mode never rounds to TF32.
//
// cuBLAS gives equal bits only for equal shapes, and only if each stream has a handle of its own.
#pragma once

#include <cublas_v2.h>

#include "kernels/core/matrix_product.hpp"
#include "kernels/cuda/runtime.cuh"

namespace twinsgd::gpu {

/// `count` products like the first, whose matrices each lie `step` numbers after the one before.
template <class Real>
struct StridedProducts : MatrixProduct<Real> {
  u32 count;
  size_t step;
  bool adds;  ///< To what `out` holds.

  double multiply_adds() const { return MatrixProduct<Real>::multiply_adds() * count; }
};

class Blas {
 public:
  explicit Blas(cudaStream_t stream) {
    require(cublasCreate(&handle_), "start");
    if (const cublasStatus_t status = cublasSetStream(handle_, stream); status != CUBLAS_STATUS_SUCCESS) {
      cublasDestroy(handle_);
      require(status, "take a stream");
    }
  }
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  ~Blas() { cublasDestroy(handle_); }

  /// cuBLAS is column-major, so to it this is the transpose: right^T left^T.
  template <class Real>
  void multiply(const MatrixProduct<Real>& p) const {
    const auto call = [&](auto gemm) {
      const Real one = 1;
      const Real zero = 0;
      require(gemm(handle_, p.right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, CUBLAS_OP_N, int(p.columns),
                   int(p.rows), int(p.depth), &one, p.right, int(p.right_stride), p.left, int(p.left_stride),
                   &zero, p.out, int(p.out_stride)),
              "multiply");
    };
    if constexpr (kSingle<Real>) {
      call(cublasSgemm);
    } else {
      call(cublasDgemm);
    }
  }

  template <class Real>
  void multiply(const StridedProducts<Real>& p) const {
    const auto call = [&](auto gemm) {
      const Real one = 1;
      const Real kept = p.adds ? 1 : 0;
      const auto step = static_cast<long long>(p.step);
      require(gemm(handle_, p.right_transposed ? CUBLAS_OP_T : CUBLAS_OP_N,
                   p.left_transposed ? CUBLAS_OP_T : CUBLAS_OP_N, int(p.columns), int(p.rows), int(p.depth),
                   &one, p.right, int(p.right_stride), step, p.left, int(p.left_stride), step, &kept, p.out,
                   int(p.out_stride), step, int(p.count)),
              "multiply");
    };
    if constexpr (kSingle<Real>) {
      call(cublasSgemmStridedBatched);
    } else {
      call(cublasDgemmStridedBatched);
    }
  }

 private:
  static void require(cublasStatus_t status, const char* action) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const std::string message =
        std::string("cuBLAS failed to ") + action + ": " + cublasGetStatusString(status);
    cudaGetLastError();

    if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
    throw RuntimeError(message);
  }

  cublasHandle_t handle_ = nullptr;
};

}  // namespace twinsgd::gpu
