// What the keys of one point can refer to: attached arrays, files, and the names in formulas.
#pragma once

#include "document/formula.hpp"
#include "experiment/settings.hpp"

namespace twinsgd {

/// A name is worked out when a formula asks for it, by reading the keys that it depends on. So keys may refer
/// to each other in any order, and only a formula of the geometry pays for it.
class PointContext : public Context {
 public:
  /// The document has its defaults. All four must outlive this.
  PointContext(const Value& document, const Attachments& attachments, const Varying& varying, Inputs& inputs)
      : root_(document, "", this), attachments_(attachments), varying_(varying), inputs_(inputs) {}

  const Field& root() const { return root_; }

  /// The model's d, whatever its formulas.
  double dimension() { return double(sized_model().d); }
  std::size_t rows_of_data() override { return sized_model().rows; }

  const Attachments& attachments() const override { return attachments_; }
  double evaluate(const Field& field) override;
  std::map<std::string, double> bind(const Field& field, const Names& left_free) override;
  std::shared_ptr<const Attachment> read_array(const std::filesystem::path& path) override;

  /// Whether a formula that has been read so far uses this name.
  bool was_named(const std::string& name) const { return known_.contains(name); }

 private:
  std::unique_ptr<Formula> bound_formula(const Field& field, const Names& left_free);
  double value_of(const std::string& name, const Field& asker);
  LoadedModel load_model();
  LoadedModel sized_model();
  double of_geometry(const std::string& name, const Field& asker);

  const Field root_;
  const Attachments& attachments_;
  const Varying& varying_;
  Inputs& inputs_;
  std::vector<std::string> open_keys_;  ///< Whose formulas are being worked out.
  std::map<std::string, double> known_;
  bool sizing_ = false;
};

}  // namespace twinsgd
