#include "engine/point_progress.hpp"

#include "engine/trust.hpp"

namespace twinsgd {

Share share_of(const Stretch& stretch, const Description& description) {
  const Share share = stretch.share_of(description.point, description.replicates);
  return share.first > 0 && description.first_look > 0
             ? Share{share.first, std::min(share.end, description.first_look)}
             : share;
}

MergeTree tree_for(const PointPart& description) {
  return {description.chunk, description.target_error > 0, description.first_look};
}

PointProgress::PointProgress(const PointPart& description, Share share)
    : description_(description),
      share_(share),
      tree_(tree_for(description)),
      prefix_(description.chunk, false),
      cursor_(share.first),
      horizon_(climbs() ? std::min(share.end, std::max<u64>(1024, description.first_look)) : share.end) {}

void PointProgress::add(const std::vector<Node>& nodes) {
  for (const Node& node : nodes) {
    const bool usable = node.count >= description_.chunk || node.end() == description_.replicates;
    if (usable && node.first >= share_.first && node.end() <= share_.end) tree_.add(node);
  }
  if (climbs()) climb();
}

void PointProgress::climb() {
  const u64 chunk = description_.chunk;
  while (!stopped_) {
    const u64 from = prefix_.replicates();
    const u64 look = description_.first_look;
    const u64 rung =
        std::min(share_.end, look > 0 ? std::max(look, 2 * from) : from + ladder_step(from, chunk));
    const auto first = tree_.nodes().lower_bound(from);
    const auto last = tree_.nodes().lower_bound(rung);
    u64 held = 0;
    for (auto node = first; node != last; ++node) held += node->second.count;
    horizon_ = std::max(horizon_, rung);
    if (held < rung - from) return;

    for (auto node = first; node != last; ++node) prefix_.add(node->second);
    if (look > 0) {
      stopped_ = rung == share_.end || !more_would_be_trusted(description_, prefix_.total());
      continue;
    }
    const double excess = worst_error(description_, prefix_.total()) / description_.target_error;
    stopped_ = !(excess > 1) || rung == share_.end;
    if (stopped_) return;
    predicted_ =
        u64(std::min(double(rung) * (std::isfinite(excess) ? excess * excess : 4), double(share_.end)));
    horizon_ = std::max(
        horizon_, std::min(share_.end, round_up(std::min(predicted_ + predicted_ / 8, 16 * rung), chunk)));
  }
}

Share PointProgress::claim(u64 most) {
  if (complete()) return {};
  auto next = tree_.nodes().upper_bound(cursor_);
  if (next != tree_.nodes().begin()) cursor_ = std::max(cursor_, std::prev(next)->second.end());
  for (; next != tree_.nodes().end() && next->first == cursor_; ++next) cursor_ = next->second.end();
  if (cursor_ >= horizon_) return {};
  const u64 wanted = std::max<u64>(1, most / description_.chunk) * description_.chunk;
  const Share claimed{
      cursor_, std::min({cursor_ + wanted, horizon_, next == tree_.nodes().end() ? horizon_ : next->first})};
  cursor_ = claimed.end;
  return claimed;
}

u64 PointProgress::expected() const {
  if (!climbs()) return share_.size();
  if (description_.first_look > 0) return horizon_;
  return complete() ? tree_.replicates()
                    : std::max({predicted_, cursor_, tree_.replicates(), std::min<u64>(share_.end, 1024)});
}

}  // namespace twinsgd
