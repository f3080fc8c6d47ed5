#include "training/data.hpp"

namespace twinsgd::training {
namespace {

/// Cuts `count` points into blocks, each of which is make(first, size).
PointBlocks in_blocks(u32 count, u32 block, const std::function<PointSet(u32, u32)>& make) {
  return {ceil_div(count, block),
          [=](std::size_t i) { return make(u32(i * block), std::min(block, count - u32(i * block))); }};
}

PointBlocks one_block(const PointSet& set) {
  return {1, [set](std::size_t) { return set; }};
}

class PoolData : public Data {
 public:
  PoolData(const Draws& draws, const Array& rows, const std::vector<double>& targets)
      : Data(draws, rows.columns),
        rows_(Tensor::shared(draws.operations(), {std::shared_ptr<void>(), rows.values.data()}, rows.rows,
                             rows.columns)),
        targets_(Tensor::shared(draws.operations(), {std::shared_ptr<void>(), targets.data()}, rows.rows, 1)),
        size_(draws.problem().pool_rows()) {
    replacements_ = numbered(draws.replacements());
  }

  Points in_slots(const Tensor& slots) const override { return numbered(draws_.pool_rows_in(slots)); }

  PointBlocks population() const override { return evenly(0, size_); }

  PointBlocks whole_sample(bool of_each_run) const override {
    const double n = draws_.problem().n;
    // A pass over a pool that all runs share is cheaper, unless the sample holds little of it.
    if (size_ > 3 * n) return Data::whole_sample(of_each_run);
    const PointBlocks blocks = in_blocks(size_, block_, [=, this](u32 first, u32 count) -> PointSet {
      const Tensor held = counts().slice(kColumns, first, count);
      if (!of_each_run) return {rows_from(first, count), held / n};
      return {rows_from(first, count),
              (held -
               equal(Tensor::counting(draws_.operations(), kColumns, count, first), draws_.replaced_rows())) /
                  n};
    });
    return of_each_run ? with_replacements(blocks, is_twin() / n) : blocks;
  }

  PointBlocks test_set() const override {
    const Problem& problem = draws_.problem();
    if (problem.test_file_rows > 0) return evenly(size_, problem.test_file_rows);
    if (!problem.split) return population();
    return in_blocks(size_, block_, [this](u32 first, u32 count) -> PointSet {
      return {rows_from(first, count),
              (1 - counts().slice(kColumns, first, count)) / (size_ - draws_.problem().n)};
    });
  }

 private:
  const Tensor& counts() const { return counts_ ? counts_ : counts_ = draws_.pool_counts(); }

  Points rows_from(u32 first, u32 count) const {
    return {rows_.slice(kRows, first, count), targets_.slice(kRows, first, count).transposed(),
            draws_.problem().network ? Tensor::counting(draws_.operations(), kRows, count, first) : Tensor()};
  }

  PointBlocks evenly(u32 start, u32 rows) const {
    return in_blocks(rows, block_, [=, this](u32 first, u32 count) {
      return PointSet{rows_from(start + first, count), 1.0 / rows};
    });
  }

  Points numbered(const Tensor& numbers) const {
    return {rows_.rows_numbered(numbers), targets_.rows_numbered(numbers).transposed(), numbers};
  }

  const Tensor rows_, targets_;
  const u32 size_;
  mutable Tensor counts_;
};

class DrawnData : public Data {
 public:
  DrawnData(const Draws& draws, batched::Variates::Law law, std::vector<double> mean, const LinearMap& factor)
      : Data(draws, mean.size()),
        law_(law),
        mean_(Tensor::shared(draws.operations(), std::move(mean))),
        factor_(Tensor::shared(draws.operations(), factor)) {
    replacements_ = made_from(variates(Purpose::kReplacement, draws.replacements()));
  }

  Points in_slots(const Tensor& slots) const override { return made_from(variates(Purpose::kSample, slots)); }

  PointBlocks population() const override { return one_block({{mean_, {}}}); }

  PointBlocks sample() const override {
    const u32 n = draws_.problem().n;
    const u32 at_once = 1 + 1024 / mean_.shape()[kColumns];
    Tensor total;
    for (u32 first = 0; first < n; first += at_once) {
      const u32 count = std::min(at_once, n - first);
      total =
          total +
          sum(variates(Purpose::kSample, Tensor::counting(draws_.operations(), kRows, count, first)), kRows);
      if (draws_.problem().sample_work() > 0)
        draws_.operations().report_progress(draws_.of_replicates().count() * count);
    }
    return one_block({made_from(total / n)});
  }

 private:
  Tensor variates(Purpose purpose, const Tensor& numbers) const {
    return draws_.variates(law_, purpose, numbers, mean_.shape()[kColumns]);
  }
  Points made_from(const Expression& variates) const { return {mean_ + transformed(variates, factor_), {}}; }

  const batched::Variates::Law law_;
  const Tensor mean_, factor_;
};

}  // namespace

Tensor PointBlocks::mean(const std::function<Tensor(const PointSet&)>& of_block) const {
  Tensor total = of_block(at(0));
  for (std::size_t block = 1; block < count; ++block) total = total + of_block(at(block));
  return total;
}

PointBlocks Data::with_replacements(PointBlocks blocks, const Expression& weight) const {
  if (draws_.problem().twins == 0 || draws_.problem().removes) return blocks;
  const std::size_t count = blocks.count;
  return {count + 1, [=, this, at = std::move(blocks.at)](std::size_t i) {
            return i < count ? at(i) : PointSet{replacements_, weight};
          }};
}

PointBlocks Data::of_each_run(const Tensor& slots) const {
  const u32 size = slots.shape()[kRows];
  const Tensor hits = equal(slots.transposed(), draws_.replaced_slots());
  const auto block = [=, this](u32 first, u32 count) {
    return PointSet{in_slots(slots.slice(kRows, first, count)),
                    (1 - hits.slice(kColumns, first, count)) * (1.0 / size)};
  };
  return with_replacements(size <= block_ ? one_block(block(0, size)) : in_blocks(size, block_, block),
                           sum(hits) * (1.0 / size));
}

PointBlocks Data::whole_sample(bool of_each_run) const {
  const u32 n = draws_.problem().n;
  const PointBlocks blocks = in_blocks(n, block_, [=, this](u32 first, u32 count) {
    const Tensor slots = Tensor::counting(draws_.operations(), kRows, count, first);
    return PointSet{in_slots(slots),
                    of_each_run ? (1 - equal(slots.transposed(), draws_.replaced_slots())) / n : 1.0 / n};
  });
  return of_each_run ? with_replacements(blocks, is_twin() / n) : blocks;
}

std::unique_ptr<Data> pool_data(const Draws& draws, const Array& rows, const std::vector<double>& targets) {
  return std::make_unique<PoolData>(draws, rows, targets);
}

std::unique_ptr<Data> drawn_data(const Draws& draws, batched::Variates::Law law, std::vector<double> mean,
                                 const LinearMap& factor) {
  return std::make_unique<DrawnData>(draws, law, std::move(mean), factor);
}

}  // namespace twinsgd::training
