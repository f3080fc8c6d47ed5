#include "kernels/cuda/launch_shape.hpp"
#include "kernels/cuda/product.cuh"
#include "kernels/cuda/spaces.cuh"

namespace twinsgd::gpu {
namespace {

template <class Real>
__global__ void __launch_bounds__(kThreads)
    pool_product_kernel(RowProduct<double, Real> product, u32 first_block) {
  const size_t thread = size_t(first_block + blockIdx.x) * blockDim.x + threadIdx.x;
  if (thread < product.threads()) product(thread);
}

/// Copies ordinary memory to the device, a piece at a time through pinned memory, and waits for it.
struct Uploader {
  Queue& queue;
  PinnedMemory& pinned;

  template <class T>
  void copy(const std::vector<T>& values, T* to) const {
    pinned.reserve(kPinnedUnit);
    const size_t most = pinned.bytes() / sizeof(T);
    for (size_t first = 0; first < values.size(); first += most) {
      const size_t count = std::min(most, values.size() - first);
      std::copy_n(&values[first], count, pinned.as<T>());
      queue.upload(to + first, pinned.as<T>(), count * sizeof(T));
      queue.wait();
    }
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
DeviceMemory transformed_pool(const Space& space, size_t stride, const Uploader& upload) {
  Queue& queue = upload.queue;
  const size_t d = space.d;
  const size_t rows = space.rows->rows;
  const size_t most = std::min(rows, (size_t(1) << 21) / stride);
  // The rows come first, and the transform after them is sent only once.
  std::vector<double> staged(most * stride);
  const std::vector<double> transform = padded<double>(space.transform, d, stride, stride);
  staged.insert(staged.end(), transform.begin(), transform.end());
  const DeviceMemory given(staged.size() * sizeof(double));
  DeviceMemory pool(rows * (stride + 5) * sizeof(Real));
  queue.clear(pool.as<void>(), pool.bytes());
  for (size_t first = 0; first < rows; first += most) {
    const size_t count = std::min(most, rows - first);
    for (size_t i = 0; i < count; ++i)
      std::copy_n(&space.rows->values[(first + i) * d], d, &staged[i * stride]);
    upload.copy(staged, given.as<double>());
    staged.resize(most * stride);
    const RowProduct<double, Real> product{given.as<double>(),
                                           given.as<double>() + most * stride,
                                           pool.as<Real>() + first * stride,
                                           count,
                                           u32(stride),
                                           ceil_div<u32>(d, 4)};
    const size_t blocks = ceil_div<size_t>(product.threads(), kThreads);
    const double work_each = kThreads * product.cost() * queue.cost_of<double>();
    queue.in_slices(blocks, work_each * double(blocks), [&](size_t first_block, size_t slice) {
      queue.launch(pool_product_kernel<Real>, {dim3(slice)}, work_each * double(slice), product,
                   u32(first_block));
    });
  }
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
  const bool pool = problem.pool_rows() > 0;
  provide(arrays.colour, !space.colour.empty(), square(space.colour));
  for (int i = 0; i < kNorms; ++i)
    provide(arrays.factors[i], problem.asks_dense_norm(i), square(space.norms[i].factor));
  for (int i = 0; i < kRuleMaps; ++i)
    provide(arrays.rule_maps[i], !space.rule_maps[i].dense.empty(), square(space.rule_maps[i].dense));
  provide(arrays.pool, pool, [&] { return transformed_pool<Real>(space, stride, upload); });
  provide(arrays.inverse_hessian, pool && problem.asks(kEmpiricalExcessRisk),
          [&] { return upload(space.inverse_hessian()); });
}

}  // namespace

size_t space_bytes(const Problem& problem) {
  const size_t stride = shape_of(problem).stepper.stride;
  size_t squares = problem.space->colour.empty() ? 0 : 1;
  for (int i = 0; i < kNorms; ++i) squares += problem.asks_dense_norm(i) ? 1 : 0;
  for (const LinearMap& map : problem.space->rule_maps) squares += map.dense.empty() ? 0 : 1;
  if (problem.pool_rows() > 0 && problem.asks(kEmpiricalExcessRisk)) squares += 2;
  return (squares * stride * stride + problem.pool_rows() * (stride + 5)) *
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
