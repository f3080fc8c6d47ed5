// Escapes, measures, shortens and formats the text of pages and figures.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twinsgd::report {

/// Safe as HTML or XML content and attribute value. Bytes that XML forbids become U+FFFD.
std::string escaped(std::string_view text);

/// At most `characters` code points, the last an ellipsis if anything was cut.
std::string shortened(std::string_view text, std::size_t characters);

/// An upper estimate in pixels. The reader's font is unknown, so this assumes a wide one, DejaVu Sans.
double text_width(std::string_view text, double font_size);

/// Lines no wider than `width`; the last ends in an ellipsis if `most_lines` are too few.
std::vector<std::string> wrapped(std::string_view text, double font_size, double width,
                                 std::size_t most_lines);

/// Whole numbers in full, others to `digits` significant digits; empty for NaN.
std::string number(double value, int digits = 4);

/// With thousands separated: "10,000".
std::string grouped(std::size_t count);

/// "1 point", "10,000 points".
std::string counted(std::size_t count, std::string_view noun);

/// Keeps letters, digits, '.', '-' and '_', so that a name from a file cannot become a path.
std::string file_stem(std::string_view name);

/// Adds `item` to a list, with `separator` between items.
void append_item(std::string& list, std::string_view item, std::string_view separator = ", ");

}  // namespace twinsgd::report
