#include "models/pool_spec.hpp"

#include "data/limits.hpp"
#include "geometry/linear.hpp"
#include "geometry/pool.hpp"
#include "kernels/cpu/interruption.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

DataSet synthetic_rows(const SyntheticSpec& spec, bool real_targets) {
  const auto d = Eigen::Index(spec.d);
  const Vector variances = Vector::LinSpaced(d, 1, double(d)).array().pow(-spec.decay);
  const Vector deviations = (variances / variances.sum()).cwiseSqrt();
  Vector direction(d);
  fill_normals({key_of(spec.seed, Purpose::kSyntheticDirection), 0}, 0, direction.data(), d);
  const Stream rows{key_of(spec.seed, Purpose::kSyntheticRow), 0};
  const Stream flips{key_of(spec.seed, Purpose::kSyntheticFlip), 0};
  const auto threshold = u64(std::ldexp(spec.label_noise, 32));

  DataSet data{{spec.rows, spec.d, std::vector<double>(spec.rows * spec.d)}, {}, {}, {}};
  for (u64 i = 0; i < spec.rows; ++i) {
    if (i % 1024 == 0) stop_if_asked();
    Eigen::Map<Vector> row(&data.features.values[i * spec.d], d);
    fill_normals(rows, i, row.data(), d);
    row.array() *= deviations.array();
    if (real_targets) {
      double noise = 0;
      fill_normals(flips, i, &noise, 1);
      data.labels.push_back(row.dot(direction) + spec.label_noise * noise);
      continue;
    }
    data.labels.push_back((row.dot(direction) >= 0) != (flips(i, 0).word[0] < threshold) ? 1 : -1);
  }
  data.summary = formatted("synthetic, {} rows, d = {}", spec.rows, spec.d);
  return data;
}

/// A column that varies only by rounding is taken as constant.
void standardize(Array& features) {
  Eigen::Map<Matrix> rows(features.values.data(), Eigen::Index(features.rows),
                          Eigen::Index(features.columns));
  // Shifting by the first row makes a constant column exactly zero.
  const Eigen::RowVectorXd first = rows.row(0);
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(rows.cols());
  Eigen::RowVectorXd squares = mean;
  for (auto row : rows.rowwise()) mean += row -= first;
  mean /= double(rows.rows());
  for (auto row : rows.rowwise()) squares += (row -= mean).cwiseAbs2();
  const Eigen::RowVectorXd rounding = double(rows.rows()) * (1e-14 * first).cwiseAbs2();
  const Eigen::RowVectorXd scale =
      (squares.array() > rounding.array()).select((double(rows.rows()) / squares.array()).sqrt(), 0);
  for (auto row : rows.rowwise()) row.array() *= scale.array();
}

/// Centred features cannot fit the targets' mean, which would then be most of the risk and of the noise.
void settle_target_mean(const DataSpec& spec, DataSet& data) {
  Eigen::Map<Eigen::ArrayXd> targets(data.labels.data(), std::ssize(data.labels));
  const double mean = targets.mean();
  if (spec.center_target == true) {
    targets -= mean;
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

void widen(Array& features, std::size_t columns, double filler) {
  std::vector<double> wider(features.rows * columns, filler);
  for (std::size_t i = 0; i < features.rows; ++i)
    std::copy_n(&features.values[i * features.columns], features.columns, &wider[i * columns]);
  features = {features.rows, columns, std::move(wider)};
}

}  // namespace

Pool read_pool(const DataSpec& spec, std::size_t d) {
  DataSet data = spec.given ? make_data_set(spec.given->array, spec.given->labels, spec.given->column_names,
                                            spec.options, spec.given->categories)
                 : !spec.file.empty() ? read_data_set(spec.file, spec.options)
                                      : synthetic_rows(spec.synthetic, spec.options.real_targets);
  if (!(view_of(data.features.values).lpNorm<Eigen::Infinity>() < 1e100)) {
    throw InputError(spec.where +
                     " has a value beyond 1e100, whose square would overflow; rescale that column");
  }
  if (data.open_ended && d > data.features.columns + (spec.intercept ? 1 : 0)) {
    data::check_data_size(spec.where, data.features.rows, d);
    widen(data.features, d, 0);
    data.summary += formatted("; widened with zeros to model.d = {}", d);
  }
  if (spec.standardize) standardize(data.features);
  if (spec.options.real_targets) settle_target_mean(spec, data);
  if (spec.intercept) widen(data.features, data.features.columns + 1, 1);
  return {std::move(data.features), std::move(data.labels), std::move(data.summary),
          std::move(data.warnings)};
}

}  // namespace twinsgd
