// The tuned stepper for the quadratic with momentum, batches or an average. It takes a block at a time by its
// response, as in kernels/core/segment_response.hpp, so a twin costs nothing between its hits. The state is
// f64.
#include "kernels/cpu/common.hpp"

#include "kernels/cpu/steppers/steppers.hpp"
#include "kernels/cpu/steppers/strip.hpp"

HWY_BEFORE_NAMESPACE();
namespace twinsgd::HWY_NAMESPACE {
namespace {

constexpr size_t kMostBytesOfResponses = 8 << 20;

/// Those that the method has. The last is measured if it averages.
std::vector<u32> response_parts(const Method& method) {
  std::vector<u32> parts = {0};
  if (method.rule.is<Momentum>()) parts.push_back(1);
  if (method.averages()) parts.push_back(2);
  return parts;
}

bool blocks_are_alike(const Problem& problem) {
  return problem.schedule.constant_on(0, problem.steps()) && !problem.method.average.is<UniformAverage>();
}

/// `sums` is [part][coordinate], and `gains` [update][part][coordinate].
template <int Parts, class Real>
HWY_NOINLINE void sum_points(const Ensemble<Real>& ensemble, int r, const Real* gains, Real* sums) {
  using V = Pack<Real>;
  constexpr int kVectors = RowStrip<Real>::kVectors;
  const size_t stride = ensemble.stride;
  const Real* table = ensemble.table[r];
  const u32* offsets = ensemble.offsets_of(r);
  const int draws = ensemble.block_draws, batch = int(ensemble.view.method.batch);
  const int first_left = batch - int(ensemble.first_draw % batch);
  for (size_t column = 0; column < stride; column += RowStrip<Real>::kWidth) {
    const RowStrip<Real> strip(column, stride);
    V totals[Parts * kVectors];
    TWINSGD_UNROLL
    for (V& total : totals) total = V(Real(0));
    const Real* gain = gains;
    for (int i = 0, left = first_left; i < draws; ++i) {
      const Real* point = table + offsets[i];
      TWINSGD_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const V z = in_register(V::load(point + strip.at[v]));
        TWINSGD_UNROLL
        for (int p = 0; p < Parts; ++p)
          totals[p * kVectors + v] =
              mul_add(V::load(gain + p * stride + strip.at[v]), z, totals[p * kVectors + v]);
      }
      if (--left > 0) continue;
      gain += Parts * stride;
      left = batch;
    }
    TWINSGD_UNROLL
    for (int n = 0; n < Parts * kVectors; ++n)
      totals[n].store(sums + n / kVectors * stride + strip.at[n % kVectors]);
  }
}

template <class Real>
class QuadraticLinear : public Stepper {
  using Wide = Pack<double>;

 public:
  explicit QuadraticLinear(Ensemble<Real>& ensemble)
      : ensemble_(ensemble),
        parts_(response_parts(ensemble.view.method)),
        stride_(ensemble.stride),
        pitch_(parts_.size() * stride_),
        measured_(ensemble.view.method.averages() ? pitch_ - stride_ : 0),
        alike_(blocks_are_alike(ensemble.problem)),
        curvature_(padded<double>(ensemble.problem.space->curvature, ensemble.view.d, 1, stride_)),
        states_((ensemble.size + ensemble.twins.size()) * pitch_),
        sums_(pitch_) {}

  void restart() override {
    std::fill(states_.begin(), states_.end(), 0);
    for (int r = 0; r < ensemble_.size; ++r) {
      for (const size_t at : {size_t(0), measured_})
        std::copy_n(ensemble_.view.start, ensemble_.view.d, base(r) + at);
    }
  }

  void advance() override {
    const Response& response = response_of_block();
    const auto sum = parts_.size() == 1   ? sum_points<1, Real>
                     : parts_.size() == 2 ? sum_points<2, Real>
                                          : sum_points<3, Real>;
    for (int r = 0; r < ensemble_.size && ensemble_.layout.points > 0; ++r) {
      sum(ensemble_, r, response.gains.data(), sums_.data());
      retain(response, base(r));
      SoloTeam().each(int(pitch_), [state = base(r), sums = sums_.data()](int j) { state[j] += sums[j]; });
    }
    for (size_t t = 0; t < ensemble_.twins.size(); ++t) {
      if (ensemble_.twins[t].mass != 0) retain(response, twin(t));
    }
    for (const Hit& hit : ensemble_.hits) add_hit(response, hit);
  }

  void publish() override {
    for (int r = 0; r < ensemble_.size; ++r) {
      for (size_t j = 0, at = r * stride_; j < stride_; ++j, ++at) {
        ensemble_.w[at] = Real(base(r)[measured_ + j]);
        ensemble_.w_carry[at] = Real(base(r)[measured_ + j] - ensemble_.w[at]);
      }
    }
    for (size_t t = 0; t < ensemble_.twins.size(); ++t)
      std::copy_n(twin(t) + measured_, stride_, &ensemble_.deltas[t * stride_]);
  }

 private:
  struct Response {
    Buffer<Real> gains;        ///< [update][part][coordinate]
    Buffer<double> retention;  ///< [part at the end][part at the start][coordinate]
  };

  double* base(int r) { return &states_[r * pitch_]; }
  double* twin(size_t t) { return &states_[(ensemble_.size + t) * pitch_]; }

  const Response& response_of_block() {
    const std::pair key(alike_ ? ensemble_.first_draw % ensemble_.view.method.batch : ensemble_.first_draw,
                        ensemble_.block_draws);
    if (const auto known = responses_.find(key); known != responses_.end()) return known->second;
    const bool keeps = kept_bytes_ < kMostBytesOfResponses;
    Response& response = keeps ? responses_[key] : spare_;
    tabulate(response);
    if (keeps)
      kept_bytes_ += response.gains.size() * sizeof(Real) + response.retention.size() * sizeof(double);
    return response;
  }

  /// An unstable coordinate's factors can overflow, and must leave a zero as it is.
  template <class T>
  static HWY_INLINE void store_finite(const Wide& value, T* out) {
    const auto most = constant<Wide>(std::numeric_limits<T>::max());
    double numbers[Wide::kLanes];
    pick(abs_of(value) < most, value, most).store(numbers);
    TWINSGD_KEEP_LOOP
    for (int lane = 0; lane < Wide::kLanes; ++lane) out[lane] = T(numbers[lane]);
  }

  struct KeepGain {
    Real* gains;
    size_t pitch;

    void operator()(u32 update, const Wide& gain) const { store_finite(gain, gains + update * pitch); }
  };

  HWY_NOINLINE HWY_FLATTEN void tabulate(Response& response) const {
    const Method method = ensemble_.view.method;
    const StepSizes sizes = ensemble_.view.step_sizes;
    const u64 begin = ensemble_.first_draw, end = begin + ensemble_.block_draws;
    response.gains.resize(((end - 1) / method.batch - begin / method.batch + 1) * pitch_);
    response.retention.resize(parts_.size() * pitch_);
    for (size_t to = 0; to < parts_.size(); ++to) {
      for (size_t j = 0; j < stride_; j += Wide::kLanes) {
        Wide kept[kResponseParts];
        respond(method, sizes, begin, end, Wide::load(&curvature_[j]), parts_[to], kept,
                KeepGain{&response.gains[to * stride_ + j], pitch_});
        for (size_t from = 0; from < parts_.size(); ++from)
          store_finite(kept[parts_[from]], &response.retention[to * pitch_ + from * stride_ + j]);
      }
    }
  }

  HWY_NOINLINE void retain(const Response& response, double* state) const {
    const size_t stride = stride_, pitch = pitch_, parts = parts_.size();
    const double* retention = response.retention.data();
    for (size_t j = 0; j < stride; j += Wide::kLanes) {
      Wide before[kResponseParts];
      for (size_t p = 0; p < kResponseParts; ++p)
        before[p] = p < parts ? Wide::load(state + p * stride + j) : Wide(0.0);
      for (size_t to = 0; to < parts; ++to) {
        Wide sum(0.0);
        for (size_t p = 0; p < kResponseParts && p < parts; ++p)
          sum = mul_add(Wide::load(retention + to * pitch + p * stride + j), before[p], sum);
        sum.store(state + to * stride + j);
      }
    }
  }

  void add_hit(const Response& response, const Hit& hit) {
    const Twin& own = ensemble_.twin(hit.replicate, hit.twin);
    const Real* z = ensemble_.twin_samples[hit.replicate] + own.original * stride_;
    const Real* other = ensemble_.twin_samples[hit.replicate] + own.replacement * stride_;
    const u32 batch = ensemble_.view.method.batch;
    const Real* gain = &response.gains[(ensemble_.first_draw % batch + hit.step) / batch * pitch_];
    double* state = twin(size_t(hit.replicate) * ensemble_.twin_count + hit.twin);
    for (size_t at = 0; at < pitch_; at += stride_)
      SoloTeam().each(int(stride_),
                      [=](int j) { state[at + j] += double(gain[at + j]) * double(other[j] - z[j]); });
  }

  Ensemble<Real>& ensemble_;
  const std::vector<u32> parts_;
  const size_t stride_, pitch_, measured_;
  const bool alike_;
  const std::vector<double> curvature_;
  Buffer<double> states_;  ///< [base, and then twin][part][coordinate]
  Buffer<Real> sums_;
  std::map<std::pair<u64, int>, Response> responses_;  ///< By the block's start and length.
  size_t kept_bytes_ = 0;
  Response spare_;  ///< For a block whose response there is no room to keep.
};

bool quadratic_linear_accepts(const Problem& problem) {
  return problem.space->model.is<Quadratic>() && problem.method.is_linear();
}

/// One sample fits a smaller cache. But if each block's response must be found anew, many share that work.
template <class Real>
EnsembleShape quadratic_linear_shape(const Problem& problem, size_t stride, u64 replicates) {
  const size_t each = response_parts(problem.method).size() * stride;
  const bool kept =
      blocks_are_alike(problem) || problem.steps() * each * sizeof(Real) <= kMostBytesOfResponses / 2;
  const size_t fitting = kCacheBytes / ((1 + problem.twins) * each * sizeof(double));
  const int size = kept ? 1 : int(std::clamp<u64>(std::min<u64>(fitting, replicates), 1, 16));
  return {size, problem.asks_risk() ? layout_of<Real>(problem, stride, size, 0) : TableLayout()};
}

template <class Real>
std::unique_ptr<Stepper> make_quadratic_linear(Ensemble<Real>& ensemble) {
  return std::make_unique<QuadraticLinear<Real>>(ensemble);
}

}  // namespace

template <class Real>
StepperEntry<Real> quadratic_linear_stepper() {
  return {quadratic_linear_accepts, quadratic_linear_shape<Real>, make_quadratic_linear<Real>};
}

template StepperEntry<float> quadratic_linear_stepper();
template StepperEntry<double> quadratic_linear_stepper();

}  // namespace twinsgd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
