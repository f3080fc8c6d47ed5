#include "models/models.hpp"

#include "support/format.hpp"

namespace twinsgd {

ModelEntry quadratic_entry(), warped_entry(), logistic_entry(), least_squares_entry(), hinge_entry(),
    huber_entry(), softmax_entry(), mlp_entry();

std::span<const ModelEntry> model_table() {
  static const std::vector table = {quadratic_entry(),     warped_entry(), logistic_entry(),
                                    least_squares_entry(), hinge_entry(),  huber_entry(),
                                    softmax_entry(),       mlp_entry()};
  return table;
}

ModelSpec read_model(const Field& model, bool kind_varies) {
  ModelSpec spec;
  spec.kind = &model["kind"].entry_of(model_table());
  const ModelEntry& own = *spec.kind;
  for (const ModelEntry& other : model_table()) {
    for (const std::string_view key : other.keys) {
      if (kind_varies || model->find(key) == nullptr || contains(own.keys, key)) continue;
      model[key].fail(formatted("belongs to the {} model, but model.kind is \"{}\"; change one of them",
                                other.name, own.name));
    }
  }
  spec.d = model["d"].count(1, own.has_pool() ? kMaxDimension : kMaxDiagonal, 0);
  spec.d_where = model["d"].where();
  spec.points = own.points;
  if (own.read != nullptr) own.read(model, spec);
  if (own.has_pool()) spec.pool = read_pool_spec(model, spec.points);
  if (model["center_target"] && spec.has_classes() && !kind_varies)
    model["center_target"].fail("has no effect on classes; remove it");
  return spec;
}

std::string store_text(const ModelSpec& loaded) {
  std::string text = loaded.kind->name;
  if (loaded.kind->has_pool())
    text += formatted(" data={} lambda={}", store_text(loaded.pool.data), loaded.pool.lambda);
  return loaded.kind->store_text != nullptr ? text + loaded.kind->store_text(loaded) : text;
}

}  // namespace twinsgd
