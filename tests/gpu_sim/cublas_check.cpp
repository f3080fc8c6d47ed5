// The stand-in for cuBLAS multiplies as NVIDIA's manual says, and refuses what the manual forbids.
#include <cublas_v2.h>
#include <gmock/gmock.h>

#include <algorithm>

namespace {

/// A is 2 x 3 and B is 3 x 2, each in an allocation of its own, with a spare row in A and in C.
class Cublas : public ::testing::Test {
 protected:
  void SetUp() override {
    cublasCreate(&handle);
    a = on_device({1, 2, -99, 3, 4, -99, 5, 6});
    b = on_device({1, 0, 2, 0, 1, 1});
    c = on_device({7, 7, -99, 7, 7});
  }
  void TearDown() override {
    for (float* matrix : {a, b, c}) cudaFree(matrix);
    cublasDestroy(handle);
  }

  static float* on_device(std::initializer_list<float> values) {
    void* memory = nullptr;
    cudaMalloc(&memory, values.size() * sizeof(float));
    std::ranges::copy(values, static_cast<float*>(memory));
    return static_cast<float*>(memory);
  }

  cublasStatus_t multiply(int lda, int ldb, int ldc, float* out, const float* alpha = &kTwo) {
    const cublasStatus_t status =
        cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 2, 3, alpha, a, lda, b, ldb, &kOne, out, ldc);
    cudaDeviceSynchronize();
    return status;
  }

  static constexpr float kOne = 1, kTwo = 2;
  cublasHandle_t handle = nullptr;
  float *a = nullptr, *b = nullptr, *c = nullptr;
};

TEST_F(Cublas, MultipliesByColumns) {
  ASSERT_EQ(multiply(3, 3, 3, c), CUBLAS_STATUS_SUCCESS);
  EXPECT_THAT(std::vector(c, c + 5), ::testing::ElementsAre(29, 35, -99, 23, 27));
}

TEST_F(Cublas, RefusesALeadingDimensionBelowTheRows) {
  EXPECT_EQ(multiply(1, 3, 3, c), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(3, 2, 3, c), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(multiply(3, 3, 1, c), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Cublas, StopsAtMemoryThatIsNotTheCallsToUse) {
  EXPECT_DEATH(multiply(4, 3, 3, c), "matrix A leaves its array");
  EXPECT_DEATH(multiply(3, 3, 4, c), "matrix C leaves its array");
  EXPECT_DEATH(multiply(3, 3, 3, b), "overlaps a factor");
  EXPECT_DEATH(multiply(3, 3, 3, c, b), "must be on the host");
}

}  // namespace
