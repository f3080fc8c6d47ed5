#include "document/formula.hpp"

#include <muParser.h>

#include <cmath>
#include <numbers>
#include <utility>

#include "data/words.hpp"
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

bool is_in_name(char c) { return data::is_digit(c) || c == '_' || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z'); }

/// Names, numbers and operators, as views into the text.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  for (std::size_t at = 0, end = 1; at < text.size(); at = end++) {
    const bool number = data::is_digit(text[at]) || text[at] == '.';
    const auto goes_on = [&] {
      const bool signs_exponent = (text[end] == '-' || text[end] == '+') && (text[end - 1] | 0x20) == 'e';
      return is_in_name(text[end]) || (number && (text[end] == '.' || signs_exponent));
    };
    while ((number || is_in_name(text[at])) && end < text.size() && goes_on()) ++end;
    for (const std::string_view pair : {"<=", ">=", "==", "!=", "**"})
      end += text.substr(at, 2) == pair ? 1 : 0;
    if (text[at] > ' ') tokens.push_back(text.substr(at, end - at));
  }
  return tokens;
}

/// What has been seen between one pair of parentheses.
struct Bracket {
  bool compares = false;  ///< Since the last operator that binds more loosely than a comparison.
  bool comma_within_digits = false, comma_before_blank = false;
};

/// What muparser would read otherwise than a person does, or refuse for an obscure reason: the fault and its
/// remedy, worded to follow "which"; or empty.
std::string likely_misreading(std::string_view formula, const Names& functions) {
  static const Names comparisons = {"<", "<=", ">", ">=", "==", "!="};
  static const Names looser = {"&", "|", "?", ":", ","};
  const std::vector<std::string_view> tokens = tokens_of(formula);
  std::vector<Bracket> open(1);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    const std::string_view next = i + 1 < tokens.size() ? tokens[i + 1] : " ";
    Bracket& bracket = open.back();
    if (token == "=") return "assigns; to compare, write ==";
    if (token == "**") return "has **; write a power as ^";
    if (token.size() > 1 && token[0] == '0' && data::is_digit(token[1]))
      return formatted("has the number {}, with a leading zero; write a decimal point as .", token);
    if (is_in_name(token[0]) && !data::is_digit(token[0]) && next == "(" && !contains(functions, token)) {
      return formatted("calls the unknown function {}; write * for a product, or use one of {}", token,
                       joined(functions, ", "));
    }
    if (contains(comparisons, token) && std::exchange(bracket.compares, true))
      return "chains two comparisons; write a < x <= b as a < x && x <= b";
    if (contains(looser, token)) bracket.compares = false;
    if (token == "," && i > 0) {
      const bool adjacent = next.data() == token.data() + 1;
      bracket.comma_before_blank |= !adjacent;
      bracket.comma_within_digits |= adjacent && data::is_digit(next[0]) && data::is_digit(tokens[i - 1][0]);
      if (bracket.comma_before_blank && bracket.comma_within_digits)
        return "may have a decimal comma; write a decimal point as ., and a blank after every other comma";
    }
    if (token == "(") open.emplace_back();
    if (token == ")" && open.size() > 1) open.pop_back();
  }
  return {};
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
                         known.empty() ? "" : ", ", joined(known, ", ")));
      }
      parser_->DefineVar(name, &value);
    }
    parser_->Eval();
  } catch (const mu::ParserError& error) {
    refuse(formatted("cannot be read ({}); use numbers, names, + - * / ^, comparisons, and {}",
                     abridged(error.GetMsg()), joined(functions, ", ")));
  }
  if (parser_->GetNumResults() != 1) refuse("has a comma outside a function; write a decimal point as .");
}

Formula::~Formula() = default;

double Formula::operator()() const { return parser_->Eval(); }

}  // namespace twinsgd
