// The page of a `validate` folder.
#include <algorithm>
#include <functional>

#include "report/page.hpp"
#include "report/text.hpp"
#include "support/format.hpp"

namespace twinsgd::report {
namespace {

constexpr std::size_t most_figures_a_study = 3;

void add_scoreboard(Page& page, CsvReader csv) {
  const std::size_t claim = csv.column("claim"), form = csv.column("form"), verdict = csv.column("verdict"),
                    ratio = csv.column("ratio"), where = csv.column("where"), note = csv.column("note");
  Table table{{"claim", "form", "verdict", "ratio", "where, and notes"}};
  std::array<std::size_t, kVerdictNames.size()> counts{};
  while (csv.next()) {
    const Verdict found = verdict_in(csv, verdict);
    ++counts[static_cast<std::size_t>(found)];
    table.rows.push_back({unbroken(csv.text(claim)), unbroken(csv.text(form)), badge(found),
                          unbroken(number(csv.value(ratio))),
                          plain(csv.text(where)) + small_print(csv.text(note))});
  }
  std::string summary;
  for (const Verdict each : verdicts_worst_first) {
    const std::size_t count = counts[static_cast<std::size_t>(each)];
    if (count > 0) append_item(summary, formatted("{} {}", count, name_of(each)));
  }
  page.heading("Scoreboard");
  page.paragraph(formatted("{}{}{}. The ratio is the tightest one of measurement to bound.",
                           counted(table.rows.size(), "statement"), summary.empty() ? "" : ": ", summary));
  page.table(table);
}

void add_preconditioners(Page& page, CsvReader csv) {
  const std::size_t turn = csv.column("turn"), name = csv.column("preconditioner"), eta = csv.column("eta"),
                    risk = csv.column("excess_risk"), error = csv.column("stderr"),
                    dimension = csv.column("effective_dimension"), size = csv.column("sample_size");
  Panel panel;
  Series level{"τ/(2n), the sample mean's risk", sample_mean_style, {}};
  Table table{{"turn", "preconditioner", "best step", "τ", "excess risk", "standard error"}};
  while (csv.next()) {
    const double tau = csv.value(dimension), mean = csv.value(risk), half_width = 1.96 * csv.value(error);
    table.rows.push_back({plain(csv.text(turn)), plain(csv.text(name)), unbroken(number(csv.value(eta))),
                          unbroken(number(tau)), unbroken(number(mean)),
                          unbroken(number(csv.value(error), 2))});
    if (!is_plottable(tau) || !is_plottable(mean)) continue;
    auto series = std::ranges::find(panel.series, csv.text(name), &Series::label);
    if (series == panel.series.end()) {
      series = panel.series.insert(
          series, {std::string(csv.text(name)), measured_style(panel.series.size()), {}, true});
    }
    series->samples.push_back({tau, mean, mean - half_width, mean + half_width});
    level.samples.push_back({tau, tau / (2 * csv.value(size))});
  }
  if (panel.series.empty()) return;
  panel.series.push_back(std::move(level));
  for (Series& series : panel.series) std::ranges::sort(series.samples, {}, &Sample::x);
  Chart chart{"effective dimension τ = tr(H⁻¹Σ)", "excess risk", {std::move(panel)}};
  chart.error_bars = true;
  const std::string title = "excess risk against the effective dimension";
  page.heading("Preconditioners compared");
  page.figures(
      {{"preconditioners", title,
        "Each preconditioner at its own best step, as Σ turns away from H. Bars are 1.96 standard errors.",
        draw_chart(chart, title)}});
  page.begin_details("The steps and the numbers");
  page.table(table);
  page.end_details();
}

void add_sample_covariance(Page& page, CsvReader csv) {
  const std::size_t eta = csv.column("eta");
  const std::array columns = {csv.column("left"), csv.column("printed"), csv.column("corrected")};
  Panel panel{{},
              {{"exact, from every sample", measured_style(0), {}, true},
               {"Lemma D.3 as printed, upper bound", {claim_colours[0], 1.5, "6 3"}, {}},
               {"Lemma D.3 corrected, upper bound", {claim_colours[0], 1.5, "10 2.5 2 2.5"}, {}}}};
  while (csv.next()) {
    for (std::size_t i = 0; i < columns.size(); ++i)
      panel.series[i].samples.push_back({csv.value(eta), csv.value(columns[i])});
  }
  const std::string title = "the sample's gradient covariance against Lemma D.3";
  page.heading("Lemma D.3 at small steps");
  page.figures(
      {{"lemma-d.3", title,
        "Logistic regression on the rows +1 and −1, with λ = 1 and n = 16, after one step.",
        draw_chart({"step size η", "‖E[sample's covariance − population's]‖", {std::move(panel)}}, title)}});
}

/// Figures with bounds, those that show a violation first; without any, the plainest view of the run.
std::vector<Figure> telling_figures(const ReportData& run) {
  std::vector<Figure> figures = time_figures(run);
  if (std::ranges::any_of(figures, &Figure::has_bounds)) {
    std::erase_if(figures, [](const Figure& figure) { return !figure.has_bounds; });
    std::stable_partition(figures.begin(), figures.end(), std::mem_fn(&Figure::has_violation));
  } else if (std::vector<Figure> across = sweep_figures(run); !across.empty()) {
    figures = std::move(across);
  }
  figures.resize(std::min(figures.size(), most_figures_a_study));
  return figures;
}

void add_study(Page& page, const Study& study, const std::filesystem::path& folder) {
  const Manifest manifest = read_manifest(folder / study.folder);
  const ReportData run = read_run(folder / study.folder, manifest);
  std::vector<Figure> figures = telling_figures(run);
  for (Figure& figure : figures) figure.name = study.name + "-" + figure.name;
  page.heading(study.title.empty() ? study.name : study.title);
  page.paragraph(formatted("Study {}, of {}. Its results are in {}.{}", study.name,
                           counted(run.points.size(), "point"), study.folder.string(),
                           figures.empty() ? " There are no curves to draw." : ""));
  page.figures(std::move(figures));
}

}  // namespace

Page validation_page(const Manifest& manifest, const std::filesystem::path& folder) {
  Page page("The paper's claims, put to the test");
  page.paragraph(
      "Vary, Farghly, Kuzborskij and Rebeschini, On-Average Stability of Multipass Preconditioned SGD and "
      "Effective Dimension, arXiv 2603.11989v1.");
  page.warnings(manifest.warnings);
  add_scoreboard(page, CsvReader(folder / "scoreboard.csv"));
  if (std::filesystem::exists(folder / "preconditioners.csv")) {
    add_preconditioners(page, CsvReader(folder / "preconditioners.csv"));
  }
  if (std::filesystem::exists(folder / "lemma-d.3.csv"))
    add_sample_covariance(page, CsvReader(folder / "lemma-d.3.csv"));
  for (const Study& study : manifest.studies) add_study(page, study, folder);
  page.heading("How it was run");
  page.facts(manifest.provenance);
  return page;
}

}  // namespace twinsgd::report
