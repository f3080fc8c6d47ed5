#include "training/data.hpp"

namespace twinsgd::training {
namespace {

class PoolData : public Data {
 public:
  PoolData(const Draws& draws, const Array& rows, const std::vector<double>& targets)
      : draws_(draws),
        rows_(Tensor::shared(draws.operations(), {std::shared_ptr<void>(), rows.values.data()}, rows.rows,
                             rows.columns)),
        targets_(Tensor::shared(draws.operations(), targets, rows.rows)) {}

  Points in_slots(const Tensor& slots) const override { return numbered(draws_.pool_rows_in(slots)); }
  Points replacements() const override { return numbered(draws_.replacements()); }

  PointSet population() const override { return {all(), 1.0 / draws_.problem().pool_rows()}; }
  PointSet sample() const override { return {all(), Tensor(draws_.pool_counts() / draws_.problem().n)}; }
  PointSet test_set(const PointSet& sample) const override {
    const Problem& problem = draws_.problem();
    return problem.split ? PointSet{all(), (1 - (0 < sample.weights)) / (problem.pool_rows() - problem.n)}
                         : population();
  }

 private:
  Points all() const { return {rows_, targets_.transposed()}; }

  Points numbered(const Tensor& numbers) const {
    const auto gather = [&](const Tensor& table) {
      Tensor out(draws_.operations(), numbers.shape().with(kColumns, table.shape()[kColumns]));
      draws_.operations().run(batched::Gather{out.shape(), table.view(), numbers.view(), out.view()});
      return out;
    };
    return {gather(rows_), gather(targets_).transposed()};
  }

  const Draws& draws_;
  const Tensor rows_, targets_;
};

class DrawnData : public Data {
 public:
  DrawnData(const Draws& draws, batched::Variates::Law law, std::vector<double> mean, const LinearMap& factor)
      : draws_(draws),
        law_(law),
        mean_(Tensor::shared(draws.operations(), std::move(mean))),
        factor_(Tensor::shared(draws.operations(), factor)) {}

  Points in_slots(const Tensor& slots) const override { return made_from(variates(Purpose::kSample, slots)); }
  Points replacements() const override {
    return made_from(variates(Purpose::kReplacement, draws_.replacements()));
  }

  PointSet population() const override { return {{mean_, {}}}; }
  PointSet sample() const override {
    const u32 n = draws_.problem().n;
    std::vector<double> places(std::min(n, 1 + 1024 / mean_.shape()[kColumns]));
    std::iota(places.begin(), places.end(), 0);
    const Tensor slots = Tensor::shared(draws_.operations(), places, places.size());
    Tensor total;
    for (u64 first = 0; first < n; first += places.size()) {
      const u64 count = std::min(places.size(), n - first);
      total =
          total + sum(variates(Purpose::kSample, slots.slice(kRows, 0, count) + double(first)).transposed())
                      .transposed();
      if (draws_.problem().sample_work() > 0)
        draws_.operations().report_progress(draws_.of_replicates().count() * count);
    }
    return {made_from(total / n)};
  }

 private:
  Tensor variates(Purpose purpose, const Tensor& numbers) const {
    return draws_.variates(law_, purpose, numbers, mean_.shape()[kColumns]);
  }
  Points made_from(const Expression& variates) const { return {mean_ + transformed(variates, factor_), {}}; }

  const Draws& draws_;
  const batched::Variates::Law law_;
  const Tensor mean_, factor_;
};

}  // namespace

std::unique_ptr<Data> pool_data(const Draws& draws, const Array& rows, const std::vector<double>& targets) {
  return std::make_unique<PoolData>(draws, rows, targets);
}

std::unique_ptr<Data> drawn_data(const Draws& draws, batched::Variates::Law law, std::vector<double> mean,
                                 const LinearMap& factor) {
  return std::make_unique<DrawnData>(draws, law, std::move(mean), factor);
}

}  // namespace twinsgd::training
