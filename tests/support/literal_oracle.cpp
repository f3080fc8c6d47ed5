#include "tests/support/literal_oracle.hpp"
#include <Eigen/Eigenvalues>
#include <complex>
#include "geometry/pool.hpp"

namespace twinsgd::test {
namespace {

using Complex = std::complex<double>;
using Complexes = std::vector<Complex>;
using Dense = Eigen::MatrixXd;

/// f(x + ih) = f(x) + ih f'(x) to rounding, with nothing subtracted.
constexpr double kTinyStep = 1e-30;
/// In the place of a point that is removed.
constexpr u32 kNoRow = ~0U;

Complexes nudged(const Vector& x, Eigen::Index j) {
  Complexes out(x.begin(), x.end());
  if (j >= 0) out[j] += Complex(0, kTinyStep);
  return out;
}

Dense times(const Dense& a, const Dense& b) { return a.lazyProduct(b); }

Dense function_of(const Dense& matrix, const std::function<double(double)>& f) {
  const Eigen::SelfAdjointEigenSolver<Dense> solver(matrix);
  return times(solver.eigenvectors() * solver.eigenvalues().unaryExpr(f).asDiagonal(),
               solver.eigenvectors().transpose());
}

class LiteralModel {
 public:
  LiteralModel(const Field& model, const Pool& pool)
      : kind_(*model["kind"]->text()), pool_(pool), delta_(model["delta"].real(1)), biases_(kind_ == "mlp") {
    widths_ = {int(pool.d())};
    for (const double width : biases_ ? model["hidden"].reals() : std::vector<double>())
      widths_.push_back(int(width));
    widths_.push_back(std::max(1, int(pool.classes)));
    tanh_ = model["activation"].choice({"relu", "tanh"}) == 1;
  }

  /// Calls f(first parameter, rows, columns, number) for each layer's matrix.
  void for_layers(const std::function<void(int, int, int, int)>& f) const {
    for (int l = 0, first = 0; l + 1 < int(widths_.size()); ++l) {
      f(first, widths_[l + 1], widths_[l] + int(biases_), l);
      first += widths_[l + 1] * (widths_[l] + int(biases_));
    }
  }

  /// Each layer's inputs, and then the outputs.
  std::vector<Complexes> values(const Complexes& x, u32 row) const {
    const bool tested = row >= pool_.rows.rows;
    const auto features =
        view_of(tested ? pool_.test_rows : pool_.rows).row(tested ? row - pool_.rows.rows : row);
    std::vector<Complexes> all = {{features.begin(), features.end()}};
    for_layers([&](int first, int rows, int columns, int l) {
      for (Complex& value : all.back())
        value = l == 0 ? value : tanh_ ? std::tanh(value) : value.real() > 0 ? value : 0;
      if (biases_) all.back().emplace_back(1);
      Complexes next(rows);
      for (int i = 0; i < rows * columns; ++i) next[i / columns] += x[first + i] * all.back()[i % columns];
      all.push_back(next);
    });
    return all;
  }

  double loss(const Vector& x, u32 row) const {
    return loss_of(values(nudged(x, -1), row).back(), row).real();
  }

  double mistake(const Vector& x, u32 row) const {
    const Vector out = outputs(x, row);
    if (pool_.classes == 0) return out[0] * target(row) < 0 ? 1 : 0;
    return out[Eigen::Index(target(row))] < out.maxCoeff() - 1e-12
               ? 1
               : 1 - 1 / double((out.array() > out.maxCoeff() - 1e-12).count());
  }

  Vector gradient(const Vector& x, u32 row) const {
    return times(jacobian(x, row).transpose(), slopes(outputs(x, row), row));
  }

  Dense jacobian(const Vector& x, u32 row) const {
    Dense J(widths_.back(), x.size());
    for (Eigen::Index j = 0; j < x.size(); ++j) {
      const Complexes out = values(nudged(x, j), row).back();
      for (Eigen::Index i = 0; i < J.rows(); ++i) J(i, j) = out[i].imag() / kTinyStep;
    }
    return J;
  }

  Dense in_outputs(const Vector& x, u32 row, bool hessian) const {
    const Vector out = outputs(x, row);
    if (!hessian) return times(slopes(out, row), slopes(out, row).transpose());
    Dense M(out.size(), out.size());
    for (Eigen::Index j = 0; j < out.size(); ++j) {
      const Vector step = 1e-5 * Vector::Unit(out.size(), j);
      M.col(j) = (slopes(out + step, row) - slopes(out - step, row)) / 2e-5;
    }
    return M;
  }

  Dense curvature(const Vector& x, const std::vector<u32>& rows, bool hessian) const {
    Dense C = Dense::Zero(x.size(), x.size());
    for (const u32 row : rows) {
      if (row != kNoRow)
        C += times(jacobian(x, row).transpose(), times(in_outputs(x, row, hessian), jacobian(x, row))) /
             double(rows.size());
    }
    return C;
  }

  bool has_biases() const { return biases_; }

 private:
  double target(u32 row) const {
    return row < pool_.rows.rows ? pool_.targets[row] : pool_.test_targets[row - pool_.rows.rows];
  }

  Vector outputs(const Vector& x, u32 row) const {
    const Complexes out = values(nudged(x, -1), row).back();
    return Vector::NullaryExpr(std::ssize(out), [&](Eigen::Index i) { return out[i].real(); });
  }

  Complex loss_of(const Complexes& out, u32 row) const {
    const double y = target(row);
    Complex total;
    for (const Complex logit : out) total += std::exp(logit);
    if (pool_.classes > 0) return std::log(total) - out[std::size_t(y)];
    if (kind_ == "logistic") return std::log(1.0 + std::exp(-y * out[0]));
    if (kind_ == "hinge") return (y * out[0]).real() < 1 ? 1.0 - y * out[0] : 0;
    const Complex size = out[0].real() < y ? y - out[0] : out[0] - y;
    return kind_ == "huber" && size.real() > delta_ ? delta_ * (size - delta_ / 2) : size * size / 2.0;
  }

  Vector slopes(const Vector& out, u32 row) const {
    return Vector::NullaryExpr(
        out.size(), [&](Eigen::Index j) { return loss_of(nudged(out, j), row).imag() / kTinyStep; });
  }

  std::string kind_;
  const Pool& pool_;
  double delta_;
  bool biases_, tanh_ = false;
  std::vector<int> widths_;
};

class LiteralRun {
 public:
  LiteralRun(const Field& root, const LiteralModel& model, const SweepPoint& point, const Sampler& sampler,
             u64 replicate, std::vector<u32> sample)
      : root_(root),
        model_(model),
        problem_(*point.problem),
        sampler_(sampler),
        replicate_(replicate),
        sample_(std::move(sample)),
        lambda_(point.settings.model.pool.lambda),
        x_(Vector::Constant(problem_.space->d, model.has_biases() ? 0 : root["start"].real(0))),
        m_(0 * x_),
        v_(m_),
        identity_(Dense::Identity(x_.size(), x_.size())),
        P_(identity_) {
    const Vector uniform = uniforms(Purpose::kStart, 0);
    model.for_layers([&](int first, int rows, int columns, int) {
      if (model.has_biases())
        x_.segment(first, rows * columns) = uniform.segment(first, rows * columns) / std::sqrt(columns - 1);
    });
  }

  const Vector& advance_to(u64 t) {
    for (; k_ < t; ++k_) update();
    return x_;
  }

 private:
  void update() {
    const u64 epoch = problem_.n / problem_.method.batch;
    std::vector<u32> batch;
    for (u64 i = 0; i < problem_.method.batch; ++i)
      batch.push_back(sample_[sampler_.slot_at(replicate_, k_ * problem_.method.batch + i)]);
    Vector g = gradient(x_, batch);
    if (k_ % epoch == 0) snapshot_ = x_;
    if (root_["variance_reduction"]) g += gradient(snapshot_, sample_) - gradient(snapshot_, batch);
    const u64 every = root_["preconditioner"]["every"].count(0, 99, epoch);
    if (root_["preconditioner"] && (every == 0 ? k_ == 0 : k_ % every == 0))
      estimate(every == 0 ? 0 : k_ / every);
    const double eta = problem_.schedule.at(k_);
    x_ = (1 - eta * root_["optimizer"]["weight_decay"].real(0)) * x_ - eta * times(P_, direction(g, batch));
    x_ *= std::min(1.0, root_["radius"].real(HUGE_VAL) / x_.norm());
  }

  Vector gradient(const Vector& x, const std::vector<u32>& rows) const {
    Vector mean = lambda_ * x;
    for (const u32 row : rows) {
      if (row == kNoRow) continue;
      const Vector g = model_.gradient(x, row);
      mean += std::min(1.0, root_["clip"].real(HUGE_VAL) / g.norm()) * g / double(rows.size());
    }
    return mean;
  }

  Vector direction(const Vector& g, const std::vector<u32>& batch) {
    const Field optimizer = root_["optimizer"];
    const std::size_t kind = optimizer["kind"].choice({"sgd", "muon", "adamw", "adahessian"});
    if (kind == 0) return m_ = optimizer["momentum"].real(0) * m_ + g;
    if (kind == 1) return muon(g);
    const Vector signs = uniforms(Purpose::kSigns, k_).cwiseSign();
    const Vector size =
        kind == 2 ? g : Vector(times(model_.curvature(x_, batch, true) + lambda_ * identity_, signs));
    m_ = 0.9 * m_ + 0.1 * g;
    v_ = 0.999 * v_ + 0.001 * size.cwiseAbs2();
    return m_.array() / (1 - std::pow(0.9, k_ + 1)) /
           ((v_.array() / (1 - std::pow(0.999, k_ + 1))).sqrt() + optimizer["epsilon"].real(1e-4));
  }

  Vector muon(const Vector& g) {
    m_ += 0.05 * (g - m_);
    Vector D = g + 0.95 * (m_ - g);
    model_.for_layers([&](int first, int rows, int columns, int) {
      Eigen::Map<Matrix> layer(&D[first], rows, columns);
      Dense X = layer / layer.norm();
      for (int step = 0; step < 5; ++step) {
        const Dense A = times(X, X.transpose());
        X = 3.4445 * X - 4.775 * times(A, X) + 2.0315 * times(A, times(A, X));
      }
      layer = std::sqrt(std::max(1.0, double(rows) / columns)) * X;
    });
    return D;
  }

  void estimate(u64 round) {
    const Field keys = root_["preconditioner"];
    const bool hessian = keys["estimate"].choice({"hessian", "gradient"}) == 0;
    const double ridge = lambda_ + keys["damping"].real(1e-3);
    const double power = keys["power"].real(1);
    const std::size_t shape = keys["shape"].choice({"full", "diagonal", "nystrom", "kronecker"});
    Dense C = model_.curvature(x_, points(2 * round), hessian);
    if (shape == 1) C = Dense(C.diagonal().asDiagonal());
    if (shape == 2) {
      Dense probes(x_.size(), keys["rank"].count(1, 99));
      for (Eigen::Index j = 0; j < probes.cols(); ++j)
        fill_normals(stream(Purpose::kProbe), round * (probes.cols() + 1) + j, probes.col(j).data(),
                     x_.size());
      const Dense sketch = times(C, probes);
      const Dense core = function_of(times(probes.transpose(), sketch),
                                     [](double value) { return value > 1e-9 ? 1 / value : 0; });
      C = times(sketch, times(core, sketch.transpose()));
    }
    P_ = shape == 3 ? kronecker(points(2 * round), hessian, std::sqrt(ridge), power)
                    : function_of(C, [&](double value) { return std::pow(value + ridge, -power); });
    if (!root_["normalize_preconditioner"].flag()) return;
    const Dense root = function_of(P_, [](double value) { return std::sqrt(value); });
    const Dense second = model_.curvature(x_, points(2 * round + 1), true) + lambda_ * identity_;
    P_ /= Eigen::SelfAdjointEigenSolver<Dense>(times(root, times(second, root))).eigenvalues().maxCoeff();
  }

  Dense kronecker(const std::vector<u32>& drawn, bool hessian, double shift, double power) const {
    Dense P = 0 * identity_;
    model_.for_layers([&](int first, int rows, int columns, int l) {
      Dense G = Dense::Zero(rows, rows), A = Dense::Zero(columns, columns);
      for (const u32 row : drawn) {
        const Complexes inputs = model_.values(nudged(x_, -1), row)[l];
        for (int i = 0; i < columns * columns; ++i)
          A.data()[i] += (inputs[i / columns] * inputs[i % columns]).real() / double(drawn.size());
        // A layer's output acts as its bias does.
        const Dense whole = model_.jacobian(x_, row);
        Dense J = Dense::Identity(whole.rows(), rows);
        for (int i = 0; model_.has_biases() && i < rows; ++i)
          J.col(i) = whole.col(first + (i + 1) * columns - 1);
        G += times(J.transpose(), times(model_.in_outputs(x_, row, hessian), J)) / double(drawn.size());
      }
      for (Dense* factor : {&G, &A})
        *factor = function_of(*factor, [&](double value) { return std::pow(value + shift, -power); });
      for (int i = 0; i < rows * rows; ++i)
        P.block(first + i / rows * columns, first + i % rows * columns, columns, columns) =
            G(i / rows, i % rows) * A;
    });
    return P;
  }

  std::vector<u32> points(u64 number) const {
    const u64 count = root_["preconditioner"]["points"].count(1, 999, 0);
    std::vector<u32> rows;
    for (u64 i = 0; i < count; ++i)
      rows.push_back(
          sample_[draw(stream(Purpose::kEstimateSlot), number * count + i, Range::of(problem_.n))]);
    return count == 0 ? sample_ : rows;
  }

  Stream stream(Purpose purpose) const { return {key_of(problem_.seed, purpose), replicate_}; }

  Vector uniforms(Purpose purpose, u64 index) const {
    Vector out(x_.size() + 3);
    for (Eigen::Index j = 0; j < x_.size(); j += 4)
      four_variates<Warped>(stream(purpose), index, u32(j / 4), &out[j]);
    return out.head(x_.size());
  }

  const Field& root_;
  const LiteralModel& model_;
  const Problem& problem_;
  const Sampler& sampler_;
  u64 replicate_, k_ = 0;
  std::vector<u32> sample_;
  double lambda_;
  Vector x_, m_, v_, snapshot_;
  Dense identity_, P_;
};

}  // namespace

std::vector<double> literal_replicate(const Experiment& experiment, const SweepPoint& point, u64 replicate) {
  const Problem& problem = *point.problem;
  const Field root(experiment.document(), "");
  Inputs inputs;
  const std::shared_ptr<const Pool> pool = point.settings.load_model(inputs).pool;
  const LiteralModel model(root["model"], *pool);
  const Sampler sampler =
      make_view(problem, [](const auto& v) { return v.empty() ? nullptr : v.data(); }).sampler;
  std::vector<u32> sample, tested;
  for (u32 slot = 0; slot < problem.n; ++slot) sample.push_back(sampler.row_at(replicate, slot));
  for (u32 row = problem.test_file_rows > 0 ? problem.pool_rows() : 0;
       row < problem.pool_rows() + problem.test_file_rows; ++row) {
    if (!problem.split || !contains(sample, row)) tested.push_back(row);
  }

  std::vector<Vector> bases;
  std::vector<std::array<double, kMetrics>> values(problem.checkpoints.size());
  LiteralRun base(root, model, point, sampler, replicate, sample);
  for (std::size_t c = 0; c < values.size(); ++c) {
    const Vector& x = bases.emplace_back(base.advance_to(problem.checkpoints[c]));
    for (const u32 row : sample) values[c][kTrainLoss] += model.loss(x, row) / problem.n;
    for (const u32 row : sample) values[c][kTrainError] += model.mistake(x, row) / problem.n;
    for (const u32 row : tested) values[c][kTestLoss] += model.loss(x, row) / double(tested.size());
    for (const u32 row : tested) values[c][kTestError] += model.mistake(x, row) / double(tested.size());
  }
  for (int j = 0; j < problem.twins; ++j) {
    Twin twin = sampler.make_twin(replicate, j);
    if (!problem.removes && !contains(tested, twin.replacement))
      throw std::logic_error("a replacement is not a test row");
    std::vector<u32> changed = sample;
    changed[twin.slot] = problem.removes ? kNoRow : twin.replacement;
    LiteralRun run(root, model, point, sampler, replicate, changed);
    for (u64 c = 0, at = 0; c < values.size(); ++c) {
      for (; at < problem.checkpoints[c] * problem.method.batch; ++at) {
        if (sampler.slot_at(replicate, at) == twin.slot) sampler.record_hit(twin, at);
      }
      const Vector& x = run.advance_to(problem.checkpoints[c]);
      if (x == bases[c]) continue;
      const double share = sampler.share(twin, sampler.draws_from(at));
      const auto rise = [&](u32 row) { return model.loss(x, row) - model.loss(bases[c], row); };
      values[c][kDistance] += share * (x - bases[c]).norm();
      values[c][kLossStability] += share * (problem.removes || problem.test_file_rows > 0
                                                ? rise(sample[twin.slot])
                                                : (rise(sample[twin.slot]) - rise(twin.replacement)) / 2);
    }
  }
  std::vector<double> cells;
  for (const auto& at_checkpoint : values) {
    for (const Metric metric : problem.metrics) cells.push_back(at_checkpoint[metric]);
  }
  return cells;
}

}  // namespace twinsgd::test
