#include <gtest/gtest.h>

#include <cmath>

#include "report/chart.hpp"
#include "report/heat_map.hpp"
#include "report/text.hpp"

namespace twinsgd::report {
namespace {

std::vector<std::string> tick_labels(const Axis& axis, double pixels) {
  std::vector<std::string> labels;
  for (const Tick& tick : axis.ticks(pixels, true)) {
    if (!tick.text.empty()) labels.push_back(tick.text + (tick.exponent.empty() ? "" : "^" + tick.exponent));
  }
  return labels;
}

std::string chart_of(std::vector<Sample> samples) {
  return draw_chart({"x", "y", {{"", {{"series", measured_style(0), std::move(samples), true}}}}}, "title");
}

TEST(ReportText, EscapingKeepsUnicodeAndReplacesBytesThatXmlForbids) {
  EXPECT_EQ(escaped("<b>&\"τ"), "&lt;b&gt;&amp;&quot;τ");
  EXPECT_EQ(escaped("a\x01\xFF\xCF"), "a\uFFFD\uFFFD\uFFFD");
}

TEST(ReportText, ShorteningNeverSplitsACharacter) {
  EXPECT_EQ(shortened("ττττ", 3), "ττ…");
  EXPECT_EQ(shortened("τττ", 3), "τττ");
}

TEST(ReportText, WrappedLinesFitAndTheLastMarksWhatWasCut) {
  const std::vector<std::string> lines = wrapped("n = 256, " + std::string(200, 'W'), 11, 100, 3);
  ASSERT_EQ(lines.size(), 3U);
  EXPECT_EQ(lines.front(), "n = 256,");
  EXPECT_TRUE(lines.back().ends_with("…"));
  for (const std::string& line : lines) EXPECT_LE(text_width(line, 11), 100);
}

TEST(ReportAxis, TicksAreRoundAndFinerOnNarrowerRanges) {
  using Labels = std::vector<std::string>;
  EXPECT_EQ(tick_labels(Axis({0.01, 10}, true, 0), 400), (Labels{"10^−2", "10^−1", "10^0", "10^1"}));
  EXPECT_EQ(tick_labels(Axis({150, 2500}, true, 0), 400), (Labels{"200", "500", "1000", "2000"}));
  EXPECT_EQ(tick_labels(Axis({0.65, 1.01}, true, 0), 200), (Labels{"0.7", "0.8", "0.9", "1.0"}));
  EXPECT_EQ(tick_labels(Axis({-2e-6, 2e-6}, false, 0), 200), (Labels{"−2×10^−6", "0", "2×10^−6"}));
}

TEST(ReportAxis, EveryRangeHasAtLeastTwoLabels) {
  for (const double low : {1e-200, 3e-7, 1.0, 7.7e4}) {
    for (const double ratio : {1.0, 1.000001, 1.3, 4.0, 9.0, 70.0, 1e30, 1e200}) {
      EXPECT_GE(tick_labels(Axis({low, low * ratio}, true, 0.04), 400).size(), 2U) << low << " " << ratio;
    }
  }
}

TEST(ReportChart, ZeroAndNegativeMeansAreMarkedOnALogAxis) {
  const std::string svg = chart_of({{1, 0}, {2, -1, -3, 1}, {4, 2, -1, 5}, {8, HUGE_VAL}});
  EXPECT_NE(svg.find("exactly zero"), svg.npos);
  EXPECT_NE(svg.find("negative mean"), svg.npos);
  EXPECT_EQ(chart_of({{1, 1}, {2, 2}}).find("mean"), svg.npos);
}

TEST(ReportChart, SizeDoesNotGrowWithTheNumberOfSamples) {
  std::vector<Sample> samples;
  for (int t = 1; t <= 100000; ++t) samples.push_back({1.0 * t, 1.0 / t, 0.9 / t, 1.1 / t});
  EXPECT_LT(chart_of(samples).size(), 20000U);
}

TEST(ReportHeatMap, LeastValueIsDarkestAndRowsRunUpwards) {
  const std::string svg =
      draw_heat_map({"x", "y", "v", {"a", "b"}, {"c", "d"}, {1, 100, HUGE_VAL, NAN}}, "title");
  EXPECT_NE(svg.find(R"(fill="#440456" d="M0 1h1v1h-1z")"), svg.npos);
  EXPECT_NE(svg.find(R"(fill="#f8e626" d="M1 1h1v1h-1z")"), svg.npos);
  EXPECT_NE(svg.find(R"(fill="#d4d4d4" d="M0 0h1v1h-1z")"), svg.npos);
  EXPECT_NE(svg.find("no value"), svg.npos);
}

TEST(ReportHeatMap, ValueNearDivergenceDoesNotTakeAllTheColours) {
  const std::string svg = draw_heat_map({"x", "y", "v", {"a", "b"}, {"c", "d"}, {1, 2, 3, 1e20}}, "title");
  EXPECT_NE(svg.find(">3 or more<"), svg.npos);
}

}  // namespace
}  // namespace twinsgd::report
