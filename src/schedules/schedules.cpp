#include "schedules/schedules.hpp"

#include "schedules/listed.hpp"
#include "schedules/paper.hpp"
#include "schedules/simple.hpp"
#include "support/format.hpp"

namespace twinsgd {

std::span<const ScheduleEntry> schedule_table() {
  static const std::vector<ScheduleEntry> table = {
      constant_schedule(), harmonic_schedule(),  lemma_5_2_schedule(), prop_4_6_schedule(),
      prop_4_8_schedule(), lemma_e_1_schedule(), list_schedule(),      formula_schedule()};
  return table;
}

ScheduleSpec read_schedule(const Field& table, u64 steps, bool kind_varies,
                           std::vector<std::string>& warnings) {
  Names names;
  for (const ScheduleEntry& entry : schedule_table()) names.emplace_back(entry.name);
  ScheduleSpec spec;
  spec.steps = steps;
  spec.kind = &schedule_table()[table["kind"].choice(names)];
  spec.where = table["kind"].where();
  const Names& own = spec.kind->keys;
  for (const std::string_view key : keys_of("schedule")) {
    if (key == "kind" || table->find(key) == nullptr || std::count(own.begin(), own.end(), key) > 0) continue;
    if (key != "values" && key != "formula") {
      table[key].real();
    } else if (!kind_varies) {
      table[key].fail(formatted("needs schedule.kind = \"{}\", but it is \"{}\"; change one of them",
                                key == "values" ? "list" : "formula", spec.kind->name));
    }
    if (!kind_varies)
      warnings.push_back(
          formatted("{} has no effect when kind is \"{}\"", table[key].where(), spec.kind->name));
  }
  spec.kind->read(table, spec);
  return spec;
}

}  // namespace twinsgd
