// A stream that the host keeps only a little ahead of the GPU, in launches that are all short.
// Work is estimated in f32 instructions, summed over threads.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "kernels/core/device.hpp"
#include "kernels/cuda/blas.cuh"

/// Only a simulated GPU defines this.
extern "C" __attribute__((weak)) void twinsgd_fence(cudaStream_t, const void*, std::size_t bytes,
                                                    bool closed);

namespace twinsgd::gpu {

/// Thrown to leave a wave when its JobSignals says to stop.
struct Stopped {};

class Queue {
 public:
  explicit Queue(GpuSize size) : size_(size) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "create a stream");
    // Any other wait would spin on a core, which the threads that prepare points need.
    for (cudaEvent_t& event : events_)
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync),
            "create an event");
  }
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() {
    blas_.reset();
    for (cudaEvent_t event : events_) cudaEventDestroy(event);
    cudaStreamDestroy(stream_);
  }

  /// The most for one launch: 20 to 50 ms at a card's peak rate. A display's watchdog allows seconds.
  double work_limit() const { return 0x1p32 * size_.multiprocessors; }
  template <class Real>
  double cost_of() const {
    return sizeof(Real) == 8 ? size_.f64_slowdown : 1;
  }

  /// Later launches heed `signals`, and credit() reports to it.
  void serve(JobSignals& signals) {
    signals_ = &signals;
    queued_work_ = 0;
    uncredited_ = 0;
  }
  void credit(u64 pair_steps) { uncredited_ += pair_steps; }

  template <class Kernel, class... Arguments>
  void launch(Kernel kernel, const Grid& grid, double work, Arguments... arguments) {
    submit(work, [&](cudaStream_t stream) { gpu::launch(kernel, grid, stream, arguments...); });
  }

  template <template <class> class Product, class Real>
  void multiply(const Product<Real>& product) {
    // A handle takes a while to make, and most runs need none.
    if (!blas_) blas_.emplace(stream_);
    submit(product.multiply_adds() * cost_of<Real>(), [&](cudaStream_t) { blas_->multiply(product); });
  }

  /// enqueue(stream) adds about this much work to the stream.
  template <class Enqueue>
  void submit(double work, Enqueue enqueue) {
    if (signals_->stop) throw Stopped();
    enqueue(stream_);
    if ((queued_work_ += work + work_limit() / kMostLaunchesQueued) < work_limit()) return;
    // Waiting for the mark before this one leaves the GPU with work in hand.
    check(cudaEventRecord(events_[0], stream_), "record an event");
    std::swap(events_[0], events_[1]);
    wait_for(events_[0]);
  }

  /// Calls launch_slice(first, count) for slices of `blocks` that each keep to the limit.
  template <class LaunchSlice>
  void in_slices(size_t blocks, double work, LaunchSlice launch_slice) const {
    // Fewer blocks than multiprocessors would take no less time.
    const auto most =
        size_t(std::max(double(size_.multiprocessors), double(blocks) * std::min(1.0, work_limit() / work)));
    for (size_t first = 0; first < blocks; first += most) launch_slice(first, std::min(most, blocks - first));
  }

  /// Pinned memory must be left alone until the next wait().
  void upload(void* device, const void* pinned, size_t bytes) {
    check(cudaMemcpyAsync(device, pinned, bytes, cudaMemcpyHostToDevice, stream_), "copy to the device");
  }
  void download(void* pinned, const void* device, size_t bytes) {
    check(cudaMemcpyAsync(pinned, device, bytes, cudaMemcpyDeviceToHost, stream_), "copy from the device");
  }
  /// These two are for ordinary memory, which goes through `pinned` a piece at a time.
  void upload_and_wait(void* device, const void* host, size_t bytes, PinnedMemory& pinned) {
    pinned.reserve(kPinnedUnit);
    for (size_t done = 0, size = 0; done < bytes; done += size) {
      std::memcpy(pinned.as<char>(), static_cast<const char*>(host) + done,
                  size = std::min(pinned.bytes(), bytes - done));
      upload(static_cast<char*>(device) + done, pinned.as<char>(), size);
      wait();
    }
  }
  void download_and_wait(void* host, const void* device, size_t bytes, PinnedMemory& pinned) {
    pinned.reserve(kPinnedUnit);
    for (size_t done = 0, size = 0; done < bytes; done += size) {
      download(pinned.as<char>(), static_cast<const char*>(device) + done,
               size = std::min(pinned.bytes(), bytes - done));
      wait();
      std::memcpy(static_cast<char*>(host) + done, pinned.as<char>(), size);
    }
  }

  void clear(void* device, size_t bytes) {
    check(cudaMemsetAsync(device, 0, bytes, stream_), "clear memory");
  }

  /// Closes memory to kernels or opens it, so that a simulated GPU sees an overrun from one array into the
  /// next.
  void fence(const void* device, size_t bytes, bool closed) {
    if (twinsgd_fence != nullptr) twinsgd_fence(stream_, device, bytes, closed);
  }

  void wait() {
    check(cudaEventRecord(events_[0], stream_), "record an event");
    wait_for(events_[0]);
  }

 private:
  static constexpr int kMostLaunchesQueued = 512;

  void wait_for(cudaEvent_t event) {
    check(cudaEventSynchronize(event), "run a kernel");
    queued_work_ = 0;
    signals_->pair_steps += std::exchange(uncredited_, 0);
  }

  GpuSize size_;
  cudaStream_t stream_ = nullptr;
  std::array<cudaEvent_t, 2> events_{};
  std::optional<Blas> blas_;
  JobSignals* signals_ = nullptr;
  double queued_work_ = 0;
  u64 uncredited_ = 0;
};

}  // namespace twinsgd::gpu
