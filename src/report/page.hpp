// Assembles a self-contained HTML page, and collects the figures on it.
#pragma once

#include <map>

#include "report/figures.hpp"

namespace twinsgd::report {

/// HTML that is safe to insert. Text becomes markup only through `plain` and the like, which escape it.
struct Markup {
  std::string html;
};

Markup plain(std::string_view text);
Markup small_print(std::string_view text);  ///< on a line of its own, in small print
Markup unbroken(std::string_view text);
Markup badge(Verdict verdict, std::string_view suffix = {});
inline Markup operator+(const Markup& left, const Markup& right) { return {left.html + right.html}; }

struct Table {
  std::vector<std::string> header;
  std::vector<std::vector<Markup>> rows{};
};

/// Lists and tables are cut short and say so, which keeps a page small whatever the run.
class Page {
 public:
  explicit Page(std::string_view title);

  void heading(std::string_view text);
  void paragraph(std::string_view text);
  void warnings(const std::vector<std::string>& texts);
  void facts(const LabelledTexts& facts);
  void tiles(const std::vector<Markup>& tiles);
  void table(const Table& table);
  /// What comes between these two is folded away under `summary`.
  void begin_details(std::string_view summary, bool open = false);
  void end_details() { html_ += "</details>\n"; }
  void figures(std::vector<Figure> figures);

  std::string html() const { return html_ + "</body></html>\n"; }
  /// SVG text by file name.
  const std::map<std::string, std::string>& figure_files() const { return files_; }

 private:
  void note_omission(std::size_t count, std::size_t shown, std::string_view noun);

  std::string html_;
  std::map<std::string, std::string> files_;
};

/// Does nothing unless the run has a ranking.
void add_ranking(Page& page, const ReportData& run);

/// The page of one experiment or sweep.
Page run_page(const Manifest& manifest, const std::filesystem::path& folder);

/// The page of a `validate` folder.
Page validation_page(const Manifest& manifest, const std::filesystem::path& folder);

}  // namespace twinsgd::report
