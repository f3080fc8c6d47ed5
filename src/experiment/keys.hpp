// The keys of an experiment file, and the defaults that run.json records. Settings are read after these are
// filled in, so each stands once.
#pragma once

#include <functional>
#include "document/value.hpp"

namespace twinsgd {

/// The keys of the table at a dotted path ("" is the root), or of "matrix", "array" or "range".
const Names& keys_of(std::string_view table);

/// The keys that one kind of "optimizer", "average" or "schedule" takes.
Names keys_of_kind(std::string_view table, std::string_view kind);

/// The usual spelling of a known key, dotted or not; any other key is unchanged.
std::string canonical_key(const std::string& key);

/// Where the text of an experiment comes from.
std::shared_ptr<const TextSource> experiment_source(std::string name, std::filesystem::path folder = {});

/// Adds each default that the document lacks, but for those that are swept or depend on a key that is.
Value with_defaults(Value document, const std::function<bool(const std::string&)>& is_swept = {});

/// If not, some of them may not exist, and each point's default is left to read_settings().
bool has_usual_metrics(const Value& document);

}  // namespace twinsgd
