#include "stages/kinds.hpp"

namespace twinsgd {
namespace {

using training::Stage, training::Update;

Stage uniform_average(const Parameters&) {
  return [](Update& u) { u.average = (double(u.k) * u.average + u.x) / double(u.k + 1); };
}

Stage exponential_average(const Parameters& given) {
  return [decay = given.at[0]](Update& u) {
    u.average = decay * (u.k == 0 ? u.start : u.average) + (1 - decay) * u.x;
  };
}

template <class Average>
void tune_average(const Parameters& given, Method& method) {
  method.average = Average{};
  method.average_parameters = given;
}

}  // namespace

const StageKinds& average_table() {
  static const StageKinds table = {
      {"none", [](const Parameters&) { return Stage(); }},
      {"uniform", uniform_average, {}, {}, tune_average<UniformAverage>},
      {"exponential",
       exponential_average,
       {{"decay", 0, ParameterKey::kFromZeroBelowOne}},
       {{0.99}},
       tune_average<ExponentialAverage>},
  };
  return table;
}

StageSpec read_average(const Field& root, bool, Method& method) {
  const Field field = root["average"];
  // A decay alone names the exponential one.
  return read_kind(field, kind_in(field, average_table(), field["decay"] ? 2 : 0), false, method);
}

}  // namespace twinsgd
