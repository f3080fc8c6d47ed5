// How names are matched as people type them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "support/contains.hpp"

namespace twinsgd {

using Names = std::vector<std::string_view>;
/// The known keys of each table, by its dotted path.
using KeyTables = std::map<std::string_view, Names>;

/// Equal but for letter case, and for '-' against '_'.
bool same_name(std::string_view a, std::string_view b);

/// The candidate that is the fewest edits from `name`, or that it abbreviates; empty if none is close.
std::string_view nearest(std::string_view name, const Names& candidates);
/// "; did you mean ...?", or empty.
std::string suggestion(std::string_view name, const Names& candidates);

/// The dotted key that PyTorch or scikit-learn call `name`, where it stands in `table`; or empty.
std::string_view key_known_as(std::string_view table, std::string_view name);

/// The usual spelling of a known key, dotted or not; any other key is unchanged.
std::string canonical_key(const std::string& key, const KeyTables& tables);

/// The parts between separators, without blanks around them.
std::vector<std::string> split(const std::string& text, char separator);

/// Cut to a length that suits a message.
std::string abridged(const std::string& text);

}  // namespace twinsgd
