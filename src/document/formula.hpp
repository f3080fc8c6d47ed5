// A formula of an experiment file, such as "0.5/sqrt(n)". muparser reads it; docs/configuration.md has the
// language.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "document/names.hpp"

namespace mu {
class Parser;
}

namespace twinsgd {

/// Not for use from two threads at once.
class Formula {
 public:
  /// Throws an InputError that opens with `where`, unless the text is one expression of these names.
  Formula(const std::string& text, const std::string& where, const Names& known);
  Formula(const Formula&) = delete;
  Formula& operator=(const Formula&) = delete;
  ~Formula();

  /// The names that it uses, each with the value that operator() will give it. Do not add to them.
  std::map<std::string, double>& variables() { return variables_; }
  /// The result need not be finite.
  double operator()() const;

 private:
  std::map<std::string, double> variables_;
  std::unique_ptr<mu::Parser> parser_;
};

}  // namespace twinsgd
