#include "kernels/core/sample_fit.hpp"
#include "kernels/cuda/launch_shape.hpp"
#include "kernels/cuda/product.cuh"
#include "kernels/cuda/spaces.cuh"

namespace twinsgd::gpu {
namespace {

/// Its anchor, its target and its length.
constexpr size_t kNumbersBesideRow = 6;

template <class Real>
__global__ void __launch_bounds__(kThreads) pool_product_kernel(RowProduct<double, Real> product) {
  const size_t thread = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread < product.threads()) product(thread);
}

/// Rounds what cuBLAS found in f64.
template <class Real>
__global__ void __launch_bounds__(kThreads) round_kernel(const double* from, Real* to, size_t count) {
  const size_t thread = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread < count) to[thread] = Real(from[thread]);
}

template <class Real>
__global__ void __launch_bounds__(kThreads)
    row_lengths_kernel(const Real* pool, u32 stride, u32 rows, Real* lengths) {
  const size_t row = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  Real sum = 0;
  for (u32 j = 0; j < stride; j += 4) {
    const auto part = Quad<Real>::load(pool + row * stride + j);
    TWINSGD_UNROLL
    for (const Real value : part.at) sum = mul_add(value, value, sum);
  }
  lengths[row] = root(sum);
}

/// Its shape depends only on the space.
template <class Real>
void multiply_pool_rows(const RowProduct<double, Real>& product, double* scratch, Queue& queue) {
  if (scratch != nullptr) {
    const u32 stride = product.stride;
    const size_t count = product.rows * stride;
    queue.multiply(MatrixProduct<double>{product.in, product.matrix, scratch, u32(product.rows),
                                         4 * product.quads, stride, stride, stride, stride});
    return queue.launch(round_kernel<Real>, {dim3(ceil_div<size_t>(count, kThreads))}, 10.0 * double(count),
                        scratch, product.out, count);
  }
  queue.launch(pool_product_kernel<Real>, {dim3(ceil_div<size_t>(product.threads(), kThreads))},
               double(product.threads()) * product.cost() * queue.cost_of<double>(), product);
}

struct Uploader {
  Queue& queue;
  PinnedMemory& pinned;

  template <class T>
  void copy(const std::vector<T>& values, T* to) const {
    queue.upload_and_wait(to, values.data(), values.size() * sizeof(T), pinned);
  }

  template <class T>
  DeviceMemory operator()(const std::vector<T>& values) const {
    DeviceMemory memory(values.size() * sizeof(T));
    copy(values, memory.as<T>());
    return memory;
  }
};

/// The change of basis is made in f64 whatever the working precision, some rows at a time.
template <class Real>
void multiply_pool(const Space& space, size_t stride, const Uploader& upload, Real* pool) {
  Queue& queue = upload.queue;
  const size_t d = space.d;
  const size_t rows = space.rows->rows;
  const size_t most = std::min(rows, (size_t(1) << 21) / stride);
  // The rows come first, and the transform after them is sent only once.
  std::vector<double> staged(most * stride);
  const std::vector<double> transform = padded<double>(space.transform.dense, d, stride, stride);
  staged.insert(staged.end(), transform.begin(), transform.end());
  const bool uses_blas = space.d > kWidestOwnProduct;
  const DeviceMemory given((staged.size() + (uses_blas ? most * stride : 0)) * sizeof(double));
  double* scratch = uses_blas ? given.as<double>() + staged.size() : nullptr;
  for (size_t first = 0; first < rows; first += most) {
    const size_t count = std::min(most, rows - first);
    for (size_t i = 0; i < count; ++i)
      std::copy_n(&space.rows->values[(first + i) * d], d, &staged[i * stride]);
    upload.copy(staged, given.as<double>());
    staged.resize(most * stride);
    const RowProduct<double, Real> product{given.as<double>(),    given.as<double>() + most * stride,
                                           pool + first * stride, count,
                                           u32(stride),           ceil_div<u32>(d, 4)};
    multiply_pool_rows(product, scratch, queue);
  }
  // The staged rows are freed here.
  queue.wait();
}

/// For a change of basis that is diagonal.
template <class Real>
void scale_pool(const Space& space, size_t stride, const Uploader& upload, Real* pool) {
  const size_t d = space.d, rows = space.rows->rows, most = (size_t(1) << 21) / stride;
  std::vector<Real> staged;
  for (size_t first = 0; first < rows; first += most) {
    staged.resize(std::min(most, rows - first) * stride);
    for (size_t i = 0; i * stride < staged.size(); ++i) {
      for (size_t j = 0; j < d; ++j)
        staged[i * stride + j] = Real(space.rows->values[(first + i) * d + j] * space.transform.at(j, j, d));
    }
    upload.copy(staged, pool + first * stride);
  }
}

template <class Real>
DeviceMemory transformed_pool(const Space& space, size_t stride, const Uploader& upload) {
  Queue& queue = upload.queue;
  const size_t rows = space.rows->rows;
  DeviceMemory pool(rows * (stride + kNumbersBesideRow) * sizeof(Real));
  queue.clear(pool.as<void>(), pool.bytes());
  (space.transform.dense.empty() ? scale_pool<Real> : multiply_pool<Real>)(space, stride, upload,
                                                                           pool.as<Real>());
  queue.launch(row_lengths_kernel<Real>, {dim3(ceil_div<size_t>(rows, kThreads))},
               2.0 * double(rows * stride), pool.as<Real>(), u32(stride), u32(rows),
               pool.as<Real>() + rows * (stride + kNumbersBesideRow - 1));
  std::vector<Real> by_row = anchor_table<Real>(space.model, space.margins, space.targets, 4, 1);
  by_row.insert(by_row.end(), space.targets.begin(), space.targets.end());
  upload.copy(by_row, pool.as<Real>() + rows * stride);
  return pool;
}

template <class Real>
void complete(SpaceArrays& arrays, const Problem& problem, const Uploader& upload) {
  const Space& space = *problem.space;
  const size_t stride = shape_of(problem).stepper.stride;
  const auto provide = [&](DeviceMemory& memory, bool wanted, const auto& make) {
    if (wanted && memory.bytes() == 0) memory = make();
  };
  const auto square = [&](const std::vector<double>& matrix) {
    return [&] { return upload(padded<Real>(matrix, space.d, stride, stride)); };
  };
  provide(arrays.noise_cholesky, !space.noise_cholesky.empty(), square(space.noise_cholesky));
  for (int i = 0; i < kNorms; ++i)
    provide(arrays.factors[i], problem.asks_dense_norm(i), square(space.norms[i].factor));
  provide(arrays.pool, problem.pool_rows() > 0,
          [&] { return transformed_pool<Real>(space, stride, upload); });
  provide(arrays.inverse_hessian, fits_samples(problem), [&] { return upload(space.inverse_hessian()); });
}

}  // namespace

size_t space_bytes(const Problem& problem) {
  const size_t stride = shape_of(problem).stepper.stride;
  size_t squares = problem.space->noise_cholesky.empty() ? 0 : 1;
  for (int i = 0; i < kNorms; ++i) squares += problem.asks_dense_norm(i) ? 1 : 0;
  if (fits_samples(problem)) squares += 2;
  return (squares * stride * stride + problem.pool_rows() * (stride + kNumbersBesideRow)) *
         (problem.precision == Precision::kDouble ? 8 : 4);
}

std::shared_ptr<const SpaceArrays> SpaceCache::get(const Problem& problem, Queue& queue) {
  const bool wide = problem.precision == Precision::kDouble;
  const std::lock_guard lock(mutex_);
  std::shared_ptr<SpaceArrays>& arrays = spaces_[{problem.space.get(), wide}];
  if (!arrays) arrays = std::make_shared<SpaceArrays>();
  arrays->space = problem.space;
  const Uploader upload{queue, pinned_};
  wide ? complete<double>(*arrays, problem, upload) : complete<float>(*arrays, problem, upload);
  return arrays;
}

void SpaceCache::keep_only(std::span<Job* const> jobs) {
  const std::lock_guard lock(mutex_);
  std::erase_if(spaces_, [&](const auto& entry) {
    return entry.second.use_count() == 1 && std::none_of(jobs.begin(), jobs.end(), [&](const Job* job) {
             return job->problem->space == entry.second->space;
           });
  });
}

}  // namespace twinsgd::gpu
