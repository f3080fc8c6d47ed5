#include "engine/merge_tree.hpp"

#include <bit>

namespace twinsgd {
namespace {

void merge_into(std::vector<Moments>& left, const std::vector<Moments>& right) {
  left.resize(right.size());
  for (std::size_t i = 0; i < left.size(); ++i) left[i] = merge(left[i], right[i]);
}

}  // namespace

u64 ladder_step(u64 position, u64 chunk) {
  return chunk * std::max<u64>(1, std::bit_floor(position / chunk) / 8);
}

void MergeTree::add(Node node) {
  const auto after = nodes_.lower_bound(node.end());
  if (after != nodes_.begin() && std::prev(after)->second.end() > node.first) return;
  if (!allows(node.first, node.count)) return;
  replicates_ += node.count;
  while (node.count >= chunk_) {
    const bool is_left = node.first / node.count % 2 == 0;
    const auto sibling = nodes_.find(is_left ? node.end() : node.first - node.count);
    if (sibling == nodes_.end() || sibling->second.count != node.count) break;
    const Node& left = is_left ? node : sibling->second;
    if (!allows(left.first, 2 * node.count)) break;
    auto cells = std::make_shared<std::vector<Moments>>(*left.cells);
    merge_into(*cells, is_left ? *sibling->second.cells : *node.cells);
    node = {left.first, 2 * node.count, std::move(cells)};
    nodes_.erase(sibling);
  }
  nodes_.emplace(node.first, std::move(node));
}

void MergeTree::add(const Job& job) {
  const auto cells = std::ptrdiff_t(job.problem->cells());
  auto from = job.moments.begin();
  u64 done = 0;
  for (const u64 chunks : job.rows()) {
    const u64 count = std::min(chunks * chunk_, job.count - done);
    add({job.first + done, count, std::make_shared<std::vector<Moments>>(from, from + cells)});
    done += count;
    from += cells;
  }
}

Job MergeTree::job_for(std::shared_ptr<const Problem> problem, u64 first, u64 count) const {
  Job job{std::move(problem), first, count, {}};
  for (u64 at = first; at < first + count;) {
    u64 size = chunk_;
    while (at % (2 * size) == 0 && at + 2 * size <= first + count && allows(at, 2 * size)) size *= 2;
    job.chunks_per_row.push_back(size / chunk_);
    at += size;
  }
  return job;
}

std::vector<Node> MergeTree::list() const {
  std::vector<Node> all;
  all.reserve(nodes_.size());
  for (const auto& entry : nodes_) all.push_back(entry.second);
  return all;
}

std::vector<Moments> MergeTree::total() const {
  std::vector<Moments> sum;
  for (const auto& entry : nodes_) merge_into(sum, *entry.second.cells);
  return sum;
}

}  // namespace twinsgd
