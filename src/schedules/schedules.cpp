#include "schedules/schedules.hpp"

#include "schedules/paper.hpp"
#include "schedules/simple.hpp"
#include "support/format.hpp"

namespace twinsgd {

std::span<const ScheduleEntry> schedule_table() {
  static const std::vector<ScheduleEntry> table = {constant_schedule(),  harmonic_schedule(),
                                                   lemma_5_2_schedule(), prop_4_6_schedule(),
                                                   prop_4_8_schedule(),  lemma_e_1_schedule()};
  return table;
}

ScheduleSpec read_schedule(const Field& table, bool kind_varies, std::vector<std::string>& warnings) {
  Names names;
  for (const ScheduleEntry& entry : schedule_table()) names.emplace_back(entry.name);
  ScheduleSpec spec;
  spec.kind = &schedule_table()[table["kind"].choice(names)];
  spec.where = table["kind"].where();
  const Names& own = spec.kind->keys;
  for (const std::string_view key : keys_of("schedule")) {
    if (key == "kind" || table->find(key) == nullptr || std::count(own.begin(), own.end(), key) > 0) continue;
    table[key].real();
    if (!kind_varies)
      warnings.push_back(
          formatted("{} has no effect when kind is \"{}\"", table[key].where(), spec.kind->name));
  }
  spec.kind->read(table, spec);
  return spec;
}

}  // namespace twinsgd
