// The keys of an experiment file, and how names as people type them are matched.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinsgd {

using Names = std::vector<std::string_view>;

/// Equal but for letter case, and for '-' against '_'.
bool same_name(std::string_view a, std::string_view b);

/// The candidate that is the fewest edits from `name`, or that it abbreviates; empty if none is close.
std::string_view nearest(std::string_view name, const Names& candidates);
/// "; did you mean ...?", or empty.
std::string suggestion(std::string_view name, const Names& candidates);

/// The dotted key that PyTorch or scikit-learn call `name`, where it stands in `table`; or empty.
std::string_view key_known_as(std::string_view table, std::string_view name);

/// The keys of the table at a dotted path ("" is the root), or of "matrix", "array" or "range".
const Names& keys_of(std::string_view table);

/// The usual spelling of a known key, dotted or not; any other key is unchanged.
std::string canonical_key(const std::string& key);

/// The parts between separators, without blanks around them.
std::vector<std::string> split(const std::string& text, char separator);

/// Cut to a length that suits a message.
std::string abridged(const std::string& text);

}  // namespace twinsgd
