#include "report/page.hpp"

#include <algorithm>

#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_table_rows = 200, most_warnings = 8;
/// Past this size figures are linked, not embedded; the rest of 5 MB is for the tables that follow.
constexpr std::size_t embedding_limit = 4'200'000;

constexpr std::string_view page_head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #111; background: #fff; max-width: 1110px;
       margin: 0 auto; padding: 16px 24px 48px; overflow-wrap: anywhere }
h1 { font-size: 26px; margin: 12px 0 4px }
h2 { font-size: 19px; margin: 30px 0 8px; border-bottom: 1px solid #ccc }
p { margin: 6px 0 }
a { color: #0072b2; display: inline-block }
small { display: block; color: #595959; font-size: 12px }
summary { cursor: pointer; margin: 8px 0; color: #444 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 13.5px; width: 100%; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: baseline; padding: 4px 14px 4px 0; border-bottom: 1px solid #e8e8e8 }
th { overflow-wrap: normal; border-color: #999 }
td { min-width: 4em }
.unbroken, .badge { white-space: nowrap }
.badge { display: inline-block; border-radius: 3px; padding: 0 7px; margin: 1px 4px 1px 0 }
.holds { background: #d9ebf7; color: #004a75 }
.violated { background: #b34700; color: #fff; font-weight: bold }
.inconclusive { background: #fbeec6; color: #594400 }
.not-applicable { background: #eee; color: #555 }
.warnings { background: #fdf6e1; border-left: 4px solid #e69f00; padding: 6px 12px; margin: 10px 0 }
.tiles { display: grid; grid-template-columns: repeat(auto-fill, minmax(200px, 1fr)); gap: 8px; margin: 10px 0 }
.tiles div { background: #f5f6f7; padding: 6px 10px }
dl { display: grid; grid-template-columns: fit-content(35%) 1fr; gap: 2px 20px; font-size: 13.5px; margin: 8px 0 }
dt { color: #595959 }
dd { margin: 0 }
.figures { display: flex; flex-wrap: wrap; gap: 26px; margin-top: 14px }
figure { margin: 0; max-width: 100%; break-inside: avoid }
figure > svg { display: block; max-width: 100%; height: auto }
figcaption { font-size: 13px; color: #444; width: 0; min-width: 100% }
</style>
)";

}  // namespace

Markup plain(std::string_view text) { return {escaped(shortened(text, 1000))}; }

Markup small_print(std::string_view text) {
  return {text.empty() ? "" : "<small>" + plain(text).html + "</small>"};
}

Markup unbroken(std::string_view text) {
  return {R"(<span class="unbroken">)" + escaped(shortened(text, 40)) + "</span>"};
}

Markup badge(Verdict verdict, std::string_view suffix) {
  return {formatted(R"(<span class="badge {0}">{0}{1}</span>)", name_of(verdict), escaped(suffix))};
}

Page::Page(std::string_view title) : html_(page_head) {
  html_ += formatted("<title>{0}</title></head><body>\n<h1>{0}</h1>\n", plain(title).html);
}

void Page::heading(std::string_view text) { html_ += "<h2>" + plain(text).html + "</h2>\n"; }

void Page::paragraph(std::string_view text) { html_ += "<p>" + plain(text).html + "</p>\n"; }

void Page::note_omission(std::size_t count, std::size_t shown, std::string_view noun) {
  if (count > shown) paragraph(formatted("Shows the first {} of {}.", shown, counted(count, noun)));
}

void Page::warnings(const std::vector<std::string>& texts) {
  if (texts.empty()) return;
  html_ += R"(<div class="warnings">)";
  for (std::size_t i = 0; i < std::min(texts.size(), most_warnings); ++i) paragraph(texts[i]);
  note_omission(texts.size(), most_warnings, "warning");
  html_ += "</div>\n";
}

void Page::facts(const LabelledTexts& facts) {
  html_ += "<dl>";
  for (std::size_t i = 0; i < std::min(facts.size(), most_table_rows); ++i) {
    html_ += formatted("<dt>{}</dt><dd>{}</dd>\n", plain(facts[i].first).html, plain(facts[i].second).html);
  }
  html_ += "</dl>\n";
  note_omission(facts.size(), most_table_rows, "line");
}

void Page::tiles(const std::vector<Markup>& tiles) {
  html_ += R"(<div class="tiles">)";
  for (const Markup& tile : tiles) html_ += "<div>" + tile.html + "</div>\n";
  html_ += "</div>\n";
}

void Page::table(const Table& table) {
  html_ += R"(<div class="scroll"><table><tr>)";
  for (const std::string& name : table.header) html_ += "<th>" + plain(name).html + "</th>";
  for (std::size_t i = 0; i < std::min(table.rows.size(), most_table_rows); ++i) {
    html_ += "</tr>\n<tr>";
    for (const Markup& cell : table.rows[i]) html_ += "<td>" + cell.html + "</td>";
  }
  html_ += "</tr></table></div>\n";
  note_omission(table.rows.size(), most_table_rows, "row");
}

void Page::begin_details(std::string_view summary, bool open) {
  html_ += formatted("<details{}><summary>{}</summary>\n", open ? " open" : "", plain(summary).html);
}

void Page::figures(std::vector<Figure> figures) {
  html_ += R"(<div class="figures">)";
  for (Figure& figure : figures) {
    const std::string stem = file_stem(figure.name);
    std::string file = stem + ".svg";
    for (int copy = 2; files_.contains(file); ++copy) file = formatted("{}-{}.svg", stem, copy);
    std::string& title = figure.title;
    if (title.size() > 1 && title[0] >= 'a' && title[0] <= 'z' && title[1] != ' ') title[0] += 'A' - 'a';
    const std::string caption = formatted(R"(<b>{0}.</b> {1} <a href="figures/{2}">{2}</a>)",
                                          plain(title).html, plain(figure.caption).html, file);
    if (html_.size() + figure.svg.size() < embedding_limit) {
      html_ += "<figure>" + figure.svg + "<figcaption>" + caption + "</figcaption></figure>\n";
    } else {
      html_ += "<p>" + caption + " is left out, to keep this page small.</p>\n";
    }
    files_.emplace(std::move(file), std::move(figure.svg));
  }
  html_ += "</div>\n";
}

}  // namespace twinsgd::report
