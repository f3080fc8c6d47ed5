#include "experiment/conjecture.hpp"

#include <algorithm>

#include "experiment/settings.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

constexpr std::size_t kMostConjectures = 100, kLongestName = 200, kMostMetricsInABound = 6;

CheckpointFormula read_checkpoint_formula(const Field& field, const std::vector<Metric>& measured) {
  if (field->text() == nullptr) return {formatted("{}", field.real()), field.where(), {}};
  Names left_free = checkpoint_names();
  left_free.insert(left_free.end(), metric_names().begin(), metric_names().end());
  CheckpointFormula formula{*field->text(), field.where(), field.bind(left_free)};
  for (const Metric metric : all_metrics()) {
    if (!formula.names.contains(name_of(metric))) continue;
    if (field.key().ends_with("provided"))
      field.fail(formatted("uses {}, but a hypothesis cannot rest on a measurement; move it into the bound",
                           name_of(metric)));
    if (!contains(measured, metric))
      field.fail(formatted("uses {}, which is not measured; add it to metrics", name_of(metric)));
    formula.metrics.push_back(metric);
  }
  if (formula.metrics.size() > kMostMetricsInABound)
    field.fail(formatted("may use at most {} metrics", kMostMetricsInABound));
  return formula;
}

std::string read_conjecture_name(const Field& field, const std::vector<Conjecture>& earlier) {
  if (!field || field->text() == nullptr || field->text()->find_first_not_of(' ') == std::string::npos ||
      field->text()->size() > kLongestName)
    field.expected(formatted("a name in quotes, of at most {} bytes", kLongestName));
  const std::string& name = *field->text();
  for (const std::string_view statement : paper_statements()) {
    if (same_name(name, statement))
      field.fail(formatted("is {}, which is built in; choose another", statement));
  }
  for (const Conjecture& other : earlier) {
    if (other.name == name) field.fail(formatted("is {} twice; give each its own", abridged(field->toml())));
  }
  return name;
}

}  // namespace

const Names& checkpoint_names() {
  static const Names names = {"t", "T", "T2"};
  return names;
}

const Names& paper_statements() {
  static const Names names = {"eq-3",      "example-3.4", "example-3.5", "lemma-3.6",   "lemma-4.3",
                              "lemma-4.4", "prop-4.6",    "prop-4.8",    "prop-4.10",   "theorem-5.1",
                              "lemma-5.2", "cor-5.3",     "cor-5.4",     "example-a.1", "lemma-b.2",
                              "cor-c.3",   "lemma-d.1",   "lemma-d.3",   "lemma-d.5",   "lemma-d.7",
                              "lemma-e.1", "lemma-f.1",   "lemma-g.3"};
  return names;
}

std::vector<Metric> metrics_named_in(const std::string& formula) {
  std::string spaced = ' ' + formula + ' ';
  std::ranges::replace_if(
      spaced, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }, ' ');
  std::vector<Metric> metrics = all_metrics();
  std::erase_if(metrics, [&](Metric metric) {
    return spaced.find(formatted(" {} ", name_of(metric))) == std::string::npos;
  });
  return metrics;
}

std::vector<Conjecture> read_conjectures(const Field& tables, const std::vector<Metric>& measured) {
  std::vector<Conjecture> conjectures;
  for (const Field& table : tables ? tables.items() : std::vector<Field>()) {
    if (conjectures.size() == kMostConjectures)
      table.fail(formatted("may be given at most {} times; split the experiment", kMostConjectures));
    table.expect_keys("conjecture");
    std::string name = read_conjecture_name(table["name"], conjectures);
    const Metric metric = read_measured_metric(table["metric"], measured);
    if (bool(table["upper"]) == bool(table["lower"]))
      table["upper"].fail("or conjecture.lower must give the bound; set just one, to a formula in quotes");
    const bool is_upper = bool(table["upper"]);
    conjectures.push_back({std::move(name),
                           metric,
                           is_upper ? Side::kUpper : Side::kLower,
                           read_checkpoint_formula(table[is_upper ? "upper" : "lower"], measured),
                           {}});
    if (table["provided"]) conjectures.back().provided = read_checkpoint_formula(table["provided"], measured);
  }
  return conjectures;
}

}  // namespace twinsgd
