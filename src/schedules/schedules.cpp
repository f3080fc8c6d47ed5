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

ScheduleSpec read_schedule(const Field& table, u64 steps, bool kind_varies) {
  ScheduleSpec spec;
  spec.steps = steps;
  spec.kind = &table["kind"].entry_of(schedule_table());
  spec.where = table["kind"].where();
  const Names& own = spec.kind->keys;
  for (const std::string_view key : table.keys_of("schedule")) {
    if (key == "kind" || table->find(key) == nullptr || contains(own, key)) continue;
    if (key != "values" && key != "formula") table[key].real();
    if (kind_varies || key == "eta") continue;
    const auto owner = std::find_if(schedule_table().begin(), schedule_table().end(),
                                    [&](const ScheduleEntry& entry) { return contains(entry.keys, key); });
    table[key].fail(formatted(R"(needs schedule.kind = "{}", but it is "{}"; change one of them)",
                              owner->name, spec.kind->name));
  }
  spec.kind->read(table, spec);
  return spec;
}

}  // namespace twinsgd
