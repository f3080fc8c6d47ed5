#include "document/formula.hpp"

#include <muParser.h>

#include <cmath>
#include <numbers>

#include "document/formula_checks.hpp"
#include "support/format.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd {
namespace {

using OfOne = double (*)(double);

const std::map<std::string, OfOne>& functions_of_one() {
  static const std::map<std::string, OfOne> functions = {
      {"abs", std::fabs},    {"ceil", std::ceil},   {"cos", std::cos}, {"exp", std::exp},
      {"floor", std::floor}, {"ln", std::log},      {"log", std::log}, {"log10", std::log10},
      {"log2", std::log2},   {"round", std::round}, {"sin", std::sin}, {"sqrt", std::sqrt},
      {"tan", std::tan},     {"tanh", std::tanh}};
  return functions;
}

/// Unlike std::min, it does not let a NaN pass unseen.
template <int Sign>
double extreme(const double* values, int count) {
  double best = values[0];
  for (int i = 1; i < count; ++i)
    best = Sign * values[i] > Sign * best || std::isnan(values[i]) ? values[i] : best;
  return best;
}

/// muparser's own set depends on its version, and in some has a random number generator.
void define_language(mu::Parser& parser) {
  parser.ClearFun();
  parser.ClearConst();
  parser.DefineConst("pi", std::numbers::pi);
  for (const auto& [name, function] : functions_of_one()) parser.DefineFun(name, function);
  parser.DefineFun("min", extreme<-1>);
  parser.DefineFun("max", extreme<1>);
  parser.DefineFun(
      "mod", +[](double a, double b) { return a - b * std::floor(a / b); });
  parser.DefineFun(
      "pow", +[](double a, double b) { return std::pow(a, b); });
  // It would reorder the arithmetic, differently in each version.
  parser.EnableOptimizer(false);
}

Names function_names() {
  Names names = {"min", "max", "mod", "pow"};
  for (const auto& function : functions_of_one()) names.emplace_back(function.first);
  return names;
}

}  // namespace

Formula::Formula(const std::string& text, const std::string& where, const Names& known)
    : parser_(std::make_unique<mu::Parser>()) {
  const auto refuse = [&](const std::string& problem) {
    throw InputError(formatted("{} is the formula \"{}\", which {}", where, abridged(text), problem));
  };
  static const Names functions = function_names();
  if (const std::string fault = likely_misreading(text, functions); !fault.empty()) refuse(fault);
  try {
    define_language(*parser_);
    parser_->SetExpr(text);
    for (const auto& used : parser_->GetUsedVar()) variables_[used.first] = 1;
    for (auto& [name, value] : variables_) {
      if (!contains(known, name)) {
        refuse(formatted("uses the unknown name {}; write a number, or a formula of pi{}{}", name,
                         known.empty() ? "" : ", ", fmt::join(known, ", ")));
      }
      parser_->DefineVar(name, &value);
    }
    parser_->Eval();
  } catch (const mu::ParserError& error) {
    refuse(formatted("cannot be read ({}); use numbers, names, + - * / ^, comparisons, and {}",
                     abridged(error.GetMsg()), fmt::join(functions, ", ")));
  }
  if (parser_->GetNumResults() != 1) refuse("has a comma outside a function; write a decimal point as .");
}

Formula::~Formula() = default;

double Formula::operator()() const { return parser_->Eval(); }

}  // namespace twinsgd
