#include "models/pool_spec.hpp"

#include "data/columns.hpp"
#include "data/limits.hpp"
#include "geometry/linear.hpp"
#include "geometry/pool.hpp"
#include "kernels/core/interruption.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

DataSet synthetic_rows(const SyntheticSpec& spec, const DataOptions& options) {
  const auto d = Eigen::Index(spec.d);
  const Vector variances = Vector::LinSpaced(d, 1, double(d)).array().pow(-spec.decay);
  const Vector deviations = (variances / variances.sum()).cwiseSqrt();
  Matrix directions(spec.classes, d);
  for (u64 k = 0; k < spec.classes; ++k)
    fill_normals({key_of(spec.seed, Purpose::kSyntheticDirection), 0}, k,
                 directions.row(Eigen::Index(k)).data(), d);
  const Vector direction = directions.row(0);
  const Stream rows{key_of(spec.seed, Purpose::kSyntheticRow), 0};
  const Stream flips{key_of(spec.seed, Purpose::kSyntheticFlip), 0};
  const auto threshold = u64(std::ldexp(spec.label_noise, 32));

  DataSet data{{spec.rows, spec.d, std::vector<double>(spec.rows * spec.d)}, {}, {}, {}};
  for (u64 i = 0; i < spec.rows; ++i) {
    if (i % 1024 == 0) stop_if_asked();
    Eigen::Map<Vector> row(&data.features.values[i * spec.d], d);
    fill_normals(rows, i, row.data(), d);
    row.array() *= deviations.array();
    if (options.real_targets) {
      double noise = 0;
      fill_normals(flips, i, &noise, 1);
      data.labels.push_back(row.dot(direction) + spec.label_noise * noise);
      continue;
    }
    const Words words = flips(i, 0);
    const bool flipped = words.word[0] < threshold;
    if (!options.many_classes) {
      data.labels.push_back((row.dot(direction) >= 0) != flipped ? 1 : -1);
      continue;
    }
    Eigen::Index best = 0;
    directions.lazyProduct(row).maxCoeff(&best);
    data.labels.push_back(
        double((best + (flipped ? 1 + words.word[1] % (spec.classes - 1) : 0)) % spec.classes));
  }
  data.classes = options.many_classes ? spec.classes : 0;
  data.summary = formatted("synthetic, {} rows, d = {}", spec.rows, spec.d);
  return data;
}

/// By the mean and the deviation of the first `fitted` rows. A column that varies only by rounding is taken
/// as constant.
void standardize(Array& features, Eigen::Index fitted) {
  Eigen::Map<Matrix> rows(features.values.data(), Eigen::Index(features.rows),
                          Eigen::Index(features.columns));
  // Shifting by the first row makes a constant column exactly zero.
  const Eigen::RowVectorXd first = rows.row(0);
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(rows.cols());
  Eigen::RowVectorXd squares = mean;
  for (auto row : rows.rowwise()) row -= first;
  for (Eigen::Index i = 0; i < fitted; ++i) mean += rows.row(i);
  mean /= double(fitted);
  for (auto row : rows.rowwise()) row -= mean;
  for (Eigen::Index i = 0; i < fitted; ++i) squares += rows.row(i).cwiseAbs2();
  const Eigen::RowVectorXd rounding = double(fitted) * (1e-14 * first).cwiseAbs2();
  const Eigen::RowVectorXd scale =
      (squares.array() > rounding.array()).select((double(fitted) / squares.array()).sqrt(), 0);
  for (auto row : rows.rowwise()) row.array() *= scale.array();
}

/// Centred features cannot fit the targets' mean, which would then be most of the risk and of the noise.
void settle_target_mean(const DataSpec& spec, DataSet& data) {
  Eigen::Map<Eigen::ArrayXd> targets(data.labels.data(), Eigen::Index(data.labels.size() - data.test_rows));
  const double mean = targets.mean();
  if (spec.center_target == true) {
    for (double& target : data.labels) target -= mean;
    data.summary += formatted("; targets less their mean, {:.6g}", mean);
  }
  if (spec.center_target || !spec.standardize || spec.intercept) return;
  const double by_chance = 9 / double(targets.size());
  if (mean * mean <= std::max(0.01, by_chance) * (targets - mean).square().mean()) return;
  throw InputError(
      formatted("{} has targets of mean {:.4g}, which standardized features cannot fit; set model.intercept "
                "= true or model.center_target = true, or false to keep that mean",
                spec.where, mean));
}

}  // namespace

Pool read_pool(const DataSpec& spec, std::size_t d) {
  const auto source = [](const GivenRows& rows) { return DataSource{rows.file, rows.given.get()}; };
  DataSet data = spec.is_given()
                     ? read_data_set(source(spec), spec.options,
                                     spec.test.is_given() ? std::optional(source(spec.test)) : std::nullopt)
                     : synthetic_rows(spec.synthetic, spec.options);
  if (!(view_of(data.features.values).lpNorm<Eigen::Infinity>() < 1e100)) {
    throw InputError(spec.where +
                     " has a value beyond 1e100, whose square would overflow; rescale that column");
  }
  if (data.open_ended && d > data.features.columns + (spec.intercept ? 1 : 0)) {
    data::check_data_size(spec.where, data.features.rows, d);
    data::widen(data.features, d, 0);
    data.summary += formatted("; widened with zeros to model.d = {}", d);
  }
  const std::size_t rows = data.features.rows - data.test_rows;
  if (spec.standardize) standardize(data.features, Eigen::Index(rows));
  if (spec.options.real_targets) settle_target_mean(spec, data);
  if (spec.intercept) data::widen(data.features, data.features.columns + 1, 1);
  const double largest = view_of(data.features.values).lpNorm<Eigen::Infinity>();
  const auto cut_after = [](std::vector<double>& values, std::size_t kept) {
    std::vector<double> rest(values.begin() + std::ptrdiff_t(kept), values.end());
    values.resize(kept);
    return rest;
  };
  Array test_rows{data.test_rows, data.features.columns,
                  cut_after(data.features.values, rows * data.features.columns)};
  std::vector<double> test_targets = cut_after(data.labels, rows);
  data.features.rows = rows;
  return {std::move(data.features),
          std::move(data.labels),
          std::move(data.summary),
          std::move(data.warnings),
          data.classes,
          std::move(test_rows),
          std::move(test_targets),
          std::move(data.row_numbers),
          largest};
}

}  // namespace twinsgd
