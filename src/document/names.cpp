#include "document/names.hpp"

#include <algorithm>
#include <numeric>

#include "data/words.hpp"

namespace twinsgd {
namespace {

char folded(char c) { return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? char(c - 'A' + 'a') : c; }

/// Levenshtein's distance, with a swap of neighbours counted as one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> last(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min(
          {last[j] + 1, row[j - 1] + 1, last[j - 1] + (folded(a[i - 1]) == folded(b[j - 1]) ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before[j - 2] + 1);
    }
    before.swap(last);
    last.swap(row);
  }
  return last.back();
}

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, folded, folded);
}

std::string_view nearest(std::string_view name, const Names& candidates) {
  name = name.substr(0, 64);
  const auto edits = [&](std::string_view candidate) { return edit_distance(name, candidate); };
  const std::string_view best = *std::ranges::min_element(candidates, {}, edits);
  const std::size_t length = std::max(name.size(), best.size());
  if (edits(best) <= (length == 2 ? 1 : length / 3)) return best;
  const auto longer = std::ranges::find_if(candidates, [&](std::string_view candidate) {
    return name.size() >= 3 && same_name(name, candidate.substr(0, name.size()));
  });
  return longer == candidates.end() ? std::string_view() : *longer;
}

std::string suggestion(std::string_view name, const Names& candidates) {
  const std::string_view near = nearest(name, candidates);
  return near.empty() ? "" : "; did you mean \"" + std::string(near) + "\"?";
}

std::string_view key_known_as(std::string_view table, std::string_view name) {
  static const std::map<std::string_view, Names> other_names = {
      {"schedule.eta", {"lr", "learning_rate", "step_size", "stepsize", "eta0"}},
      {"schedule", {"scheduler", "lr_scheduler"}},
      {"batch", {"batch_size", "bs"}},
      {"epochs", {"num_epochs", "n_epochs", "max_epochs"}},
      {"steps", {"max_steps", "num_steps", "n_steps", "iterations"}},
      {"sampling", {"shuffle", "sampler"}},
      {"seed", {"random_state", "manual_seed"}},
      {"precision", {"dtype"}},
      {"model.lambda", {"weight_decay", "l2"}},
      {"model.intercept", {"bias", "fit_intercept"}},
      {"model.missing_values", {"na_values"}},
      {"optimizer.beta1 and optimizer.beta2", {"betas"}},
      {"optimizer.epsilon", {"eps"}}};
  if (table == "optimizer" && name == "alpha") return "optimizer.beta2";  // As in RMSprop.
  for (const auto& [key, names] : other_names) {
    if (std::ranges::any_of(names, [&](auto other) { return same_name(other, name); })) return key;
  }
  return {};
}

std::string canonical_key(const std::string& key, const KeyTables& tables) {
  std::string out;
  for (std::string part : split(key, '.')) {
    for (const auto& table : tables) {
      for (const std::string_view known : table.second) {
        if (same_name(part, known)) part = known;
      }
    }
    out += part + '.';
  }
  out.pop_back();
  return out;
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    parts.emplace_back(data::trim(std::string_view(text).substr(start, end - start)));
    start = end + 1;
  }
  return parts;
}

std::string abridged(const std::string& text) { return data::cut_short(text, 70); }

}  // namespace twinsgd
