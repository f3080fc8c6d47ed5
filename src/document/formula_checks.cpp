#include "document/formula_checks.hpp"

#include <algorithm>
#include <utility>

#include "data/words.hpp"
#include "support/format.hpp"

namespace twinsgd {
namespace {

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

}  // namespace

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
                       fmt::join(functions, ", "));
    }
    if (contains(comparisons, token) && std::exchange(bracket.compares, true))
      return "chains two comparisons; write a < x <= b as a < x && x <= b";
    if (contains(looser, token)) bracket.compares = false;
    if (token == "," && i > 0) {
      const bool joined = next.data() == token.data() + 1;
      bracket.comma_before_blank |= !joined;
      bracket.comma_within_digits |= joined && data::is_digit(next[0]) && data::is_digit(tokens[i - 1][0]);
      if (bracket.comma_before_blank && bracket.comma_within_digits)
        return "may have a decimal comma; write a decimal point as ., and a blank after every other comma";
    }
    if (token == "(") open.emplace_back();
    if (token == ")" && open.size() > 1) open.pop_back();
  }
  return {};
}

}  // namespace twinsgd
