// The experiment files under studies/, which are built into the program.
#pragma once

#include <string>
#include <vector>

namespace twinsgd {

/// Its first line is "# title", and its second "# claims: name name".
struct Study {
  std::string name, text;

  std::string file() const { return name + ".toml"; }
  std::string title() const;
  std::vector<std::string> claims() const;
};

/// Those directly under studies/.
std::vector<Study> all_studies();

/// Where one form of a claim is tightest, within the [search] of a file in studies/ranges.
struct Witness {
  std::string claim, form;
  Study ranges;

  std::string name() const { return claim + '-' + form; }
  /// The worst.toml of that search, as kept in studies/tightest.
  std::string stored_instance() const;
  /// The study that runs a worst.toml.
  Study study_of(const std::string& instance) const;
  /// Its value of each searched key.
  std::string settings_in(const Study& study) const;
};

std::vector<Witness> all_witnesses();

}  // namespace twinsgd
