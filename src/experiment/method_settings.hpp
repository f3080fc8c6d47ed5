// Reads the optimiser, the average and the order from the tables in kernels/core, and names them in the
// store.
#pragma once

#include "document/field.hpp"
#include "kernels/core/method.hpp"

namespace twinsgd {

/// Of a table of entries, each once.
template <class Kind>
Names names_of() {
  Names names;
  for (const Kind kind : Kind::all()) {
    if (!contains(names, kind.name())) names.emplace_back(kind.name());
  }
  return names;
}

/// "kind", and every key of every entry.
template <class Kind>
Names parameter_keys() {
  Names keys = {"kind"};
  for (const Kind kind : Kind::all()) {
    kind.visit([&]<class Entry>(Entry) {
      for (const ParameterKey& key : Entry::kKeys) {
        if (!contains(keys, key.name)) keys.emplace_back(key.name);
      }
    });
  }
  return keys;
}

inline constexpr u64 kLargestSample = 2'000'000'000;

/// The keys that one kind of "optimizer", "average" or "schedule" takes. None if there is no such kind.
Names keys_of_kind(std::string_view table, std::string_view kind);

OrderKind read_order(const Field& root);
u32 read_batch(const Field& root);
/// Where the optimiser's kind is swept, the keys of other kinds are excused.
Method read_method(const Field& root, bool kind_varies);

std::string store_text(const Method& method);

}  // namespace twinsgd
