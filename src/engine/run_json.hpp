// What is written as JSON: run.json, and the records that a shard leaves for a merge.
#pragma once

#include <map>

#include "engine/point_progress.hpp"
#include "twinsgd/twinsgd.hpp"

namespace twinsgd {

struct RunRecord {
  std::string name;
  std::string config = "{}";  ///< As JSON.
  std::map<std::string, std::string> inputs;
  RunSummary summary;
  std::size_t points = 0;
  /// For a merge: the "compare" of an earlier run.json, if the folder's ranking still holds.
  std::string kept_comparison;

  // For a shard.
  std::optional<Shard> shard;
  std::string identity;
  Stretch stretch;

  /// For validate: the name and title of each study, whose folder is studies/<name>.
  using Studies = std::vector<std::pair<std::string, std::string>>;
  std::optional<Studies> studies;
};

inline constexpr const char* kRunRecord = "run";
inline std::string point_record(std::size_t point) { return "point " + std::to_string(point); }

std::string json_of(const Value& value);
std::string encode(const RunRecord& record);
RunRecord decode_run(const std::string& json);
bool asks_to_compare(const RunRecord& record);
/// Whether `json` tells of a finished run of the same experiment, or shard of it, with the inputs read so
/// far.
bool tells_of_finished(const std::string& json, const RunRecord& record);
/// The "compare" of such a run, as JSON; or empty.
std::string comparison_in(const std::string& json, const RunRecord& record);

/// Writes Inspection::json() a point at a time.
class InspectionJson {
 public:
  std::string add(const std::vector<std::string>& swept_keys, const PointResult& point);
  std::string end() const;

 private:
  bool begun_ = false;
};

/// As CBOR, which unlike JSON holds NaN and infinity.
std::string encode(const Description& description);
Description decode_description(const std::string& bytes);

}  // namespace twinsgd
