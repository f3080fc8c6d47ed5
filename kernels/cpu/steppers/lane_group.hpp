// The Group of kernels/core/fused_step.hpp, as SIMD vectors in memory.
#pragma once

#include "kernels/core/fused_step.hpp"
#include "kernels/cpu/simd/pack.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {

/// A view, which is passed by value so that the compiler need not reload it after each store. dot() and a
/// dense map need each lane to be a replicate. Without them, the lanes may be coordinates of one replicate.
template <class Real>
struct LaneGroup {
  using V = Pack<Real>;

  struct Trajectory {
    V* first;
    std::array<u32, kParts> offsets;
    V* operator[](int part) const { return first + offsets[part]; }
  };
  struct Replacement {
    const V* point;
    V target;
  };
  struct Map {
    const V* diagonal;
    const Real* dense;
  };

  int vectors, twins;
  V* state;
  size_t pitch;  ///< From one trajectory to the next.
  std::array<u32, kParts> offsets;
  const V *point, *curvature;
  const V* replacements;  ///< For each twin, a point and then its target.
  const V* hits;          ///< For each twin, 1 where it is hit and 0 elsewhere.
  Map maps[kRuleMaps];
  V* scratch;
  V target, warp;

  int size() const { return vectors; }
  int twin_count() const { return twins; }
  bool has_twin(int) const { return true; }
  Trajectory trajectory(int i) const { return {state + i * pitch, offsets}; }
  Trajectory base() const { return trajectory(0); }
  Trajectory twin(int t) const { return trajectory(t + 1); }
  Replacement replacement(int t) const {
    const V* first = replacements + size_t(t) * (vectors + 1);
    return {first, first[vectors]};
  }
  typename V::Mask hit(int t) const { return V(Real(0)) < hits[t]; }
  bool any(const typename V::Mask& mask) const { return any_lane(mask); }

  V dot(const V* a, const V* b) const {
    V sums[4] = {V(Real(0)), V(Real(0)), V(Real(0)), V(Real(0))};
    int j = 0;
    for (; j + 4 <= vectors; j += 4) {
      TWINSGD_UNROLL
      for (int i = 0; i < 4; ++i) sums[i] = mul_add(a[j + i], b[j + i], sums[i]);
    }
    for (; j < vectors; ++j) sums[0] = mul_add(a[j], b[j], sums[0]);
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }

  void apply(RuleMap which, V* vector) const {
    const Map map = maps[which];
    for (int j = 0; map.diagonal != nullptr && j < vectors; ++j) vector[j] = vector[j] * map.diagonal[j];
    if (map.dense != nullptr) multiply(map.dense, vectors, vector, scratch);
  }

  static constexpr int kColumns = 8;  ///< A dense map's rows are padded to a multiple of this.

 private:
  HWY_NOINLINE static void multiply(const Real* matrix, int d, V* vector, V* scratch) {
    const size_t width = round_up(d, kColumns);
    for (size_t column = 0; column < width; column += kColumns) {
      V sums[kColumns];
      for (V& sum : sums) sum = V(Real(0));
      for (int j = 0; j < d; ++j) {
        TWINSGD_UNROLL
        for (int i = 0; i < kColumns; ++i)
          sums[i] = mul_add(vector[j], V(matrix[j * width + column + i]), sums[i]);
      }
      for (int i = 0; i < kColumns; ++i) scratch[column + i] = sums[i];
    }
    for (int j = 0; j < d; ++j) vector[j] = scratch[j];
  }
};

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
