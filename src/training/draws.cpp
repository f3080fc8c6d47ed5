#include "training/draws.hpp"

namespace twinsgd::training {

using batched::Draw;

Draws::Draws(const Problem& problem, u64 first, u32 replicates, Operations& operations)
    : operations_(operations),
      problem_(problem),
      replicates_(replicates),
      records_(operations.allocate(of_runs().count() * sizeof(Twin))),
      twins_(operations, of_runs().with(kColumns, 3)) {
  operations.first_replicate = first;
  sampler_ = make_sampler(problem_, problem_.method.order, problem_.method.batch, problem_.pool_rows(),
                          [&]<class T>(const std::vector<T>& table) -> const T* {
                            if (table.empty()) return nullptr;
                            return static_cast<const T*>(
                                tables_
                                    .emplace_back(operations.share({std::shared_ptr<void>(), table.data()},
                                                                   table.size() * sizeof(T)))
                                    .get());
                          });
  draw(Draw::kTwins, of_runs(), {}, twins_);
  if (problem.pool_rows() > 0 && problem.reuses_points() && problem.n <= kMostListedRows)
    sample_rows_ = pool_rows_in(Tensor::counting(operations, kRows, problem.n));
}

void Draws::draw(Draw::Kind kind, Shape shape, const Tensor& in, const Tensor& out, u64 start,
                 u32 count) const {
  operations_.run(Draw{kind, shape, sampler_, operations_.first_replicate, static_cast<Twin*>(records_.get()),
                       in.view(), out.view(), start, count, key_of(problem_.seed, Purpose::kEstimateSlot)});
}

Tensor Draws::slots(u64 first, u32 count) const {
  Tensor drawn(operations_, of_replicates().with(kRows, count));
  draw(Draw::kSlots, drawn.shape().with(kRows, ceil_div(count, 4U)), {}, drawn, first, count);
  return drawn;
}

Tensor Draws::batches(u64 k, u32 updates) const {
  const u64 first = k * problem_.method.batch;
  const u32 size = updates * problem_.method.batch;
  Tensor drawn = slots(first, size);
  if (sampler_.weighted() || problem_.network) draw(Draw::kHits, of_runs(), drawn, {}, first, size);
  return drawn;
}

Tensor Draws::any_slots(u64 first, u32 count) const {
  Tensor slots(operations_, of_replicates().with(kRows, count));
  draw(Draw::kAnySlots, slots.shape().with(kRows, ceil_div(count, 4U)), {}, slots, first, count);
  return slots;
}

Tensor Draws::shares(u64 t) const {
  Tensor shares(operations_, of_runs());
  draw(Draw::kShares, of_runs(), {}, shares, t * problem_.method.batch);
  return shares;
}

Tensor Draws::pool_rows_in(const Tensor& slots) const {
  if (sample_rows_) return sample_rows_.rows_numbered(slots);
  Tensor rows(operations_, slots.shape().with(kReplicates, replicates_));
  draw(Draw::kPoolRows, rows.shape(), slots, rows);
  return rows;
}

Tensor Draws::pool_counts() const {
  constexpr u32 kSlotsAtOnce = 1 << 14;
  Tensor counts(operations_, of_replicates().with(kColumns, problem_.pool_rows()));
  counts.assign(0);
  for (u32 first = 0; first < problem_.n; first += kSlotsAtOnce) {
    const u32 count = std::min(kSlotsAtOnce, problem_.n - first);
    draw(Draw::kCounts, of_replicates(), {}, counts, first, count);
    if (problem_.sample_work() > 0) operations_.report_progress(u64(replicates_) * count);
  }
  return counts;
}

Tensor Draws::variates(batched::Variates::Law law, Purpose purpose, const Tensor& points, u32 columns) const {
  Tensor out(operations_, points.shape().with(kReplicates, replicates_).with(kColumns, columns));
  operations_.run(batched::Variates{law,
                                    out.shape().with(kColumns, ceil_div(columns, 4U)),
                                    {key_of(problem_.seed, purpose), operations_.first_replicate},
                                    points.view(),
                                    out.view(),
                                    columns});
  return out;
}

}  // namespace twinsgd::training
