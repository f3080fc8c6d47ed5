#include "twinsgd/twinsgd.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>

#include "report/figures.hpp"
#include "twinsgd/error.hpp"

namespace twinsgd::report {
namespace {

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

/// Builds output folders from rows; the swept cells of a row follow its point, as in the files.
class Report : public testing::Test {
 protected:
  void SetUp() override {
    std::string name = std::filesystem::temp_directory_path() / "twinsgd-report-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void put(const std::string& file, const std::string& text) const {
    std::filesystem::create_directories((folder / file).parent_path());
    std::ofstream(folder / file, std::ios::binary) << text;
  }

  std::string get(const std::string& file) const {
    std::ostringstream text;
    text << std::ifstream(folder / file, std::ios::binary).rdbuf();
    return text.str();
  }

  void put_run(const std::vector<std::string>& keys, const std::string& points, const std::string& results,
               const std::string& claims = "", const std::string& place = "") const {
    std::string header = "point,", list;
    for (const std::string& key : keys) {
      header += key + ",";
      list += (list.empty() ? "\"" : ",\"") + key + "\"";
    }
    put(place + "run.json", R"({"name": "trial", "swept_keys": [)" + list + "]}");
    put(place + "points.csv",
        header + "status,reason,precision,model,alpha,effective_dimension,sample_size\n" + points);
    put(place + "results.csv", header + "t,metric,mean,ci_low,ci_high,exact\n" + results);
    put(place + "claims.csv", header + "t,claim,form,metric,bound,mean,verdict,reason,side\n" + claims);
  }

  void put_one_point(const std::string& place = "") const {
    put_run({}, "0,ok,,f64,quadratic,1,4,100\n",
            "0,1,excess_risk,0.5,0.4,0.6,0.5\n0,3,excess_risk,0.25,0.2,0.3,0.25\n0,3,stability_H,1,,,\n",
            "0,1,lemma-5.2,printed,excess_risk,,0.5,not-applicable,t = 1 < 2,lower\n"
            "0,3,lemma-5.2,printed,excess_risk,0.4,0.25,violated,,lower\n"
            "0,1,lemma-5.2,corrected,excess_risk,0.1,0.5,holds,,lower\n"
            "0,3,lemma-5.2,corrected,excess_risk,0.2,0.25,holds,,lower\n",
            place);
  }

  /// The risk is m²/n. One point violates a claim at its second checkpoint.
  void put_grid(int side, int violator = -1) const {
    std::ostringstream points, results, claims;
    results.precision(17);
    for (int point = 0; point < side * side; ++point) {
      const int n = 1 + point / side, m = 1 + point % side;
      const std::string row = std::to_string(point) + "," + std::to_string(n) + "," + std::to_string(m);
      points << row << ",ok,,f32,logistic,1,4,100\n";
      results << row << ",1,excess_risk,1,,,\n" << row << ",2,excess_risk," << 1.0 * m * m / n << ",,,\n";
      claims << row << ",1,c,printed,excess_risk,2,1,holds,,upper\n"
             << row << ",2,c,printed,excess_risk,2,1," << (point == violator ? "violated" : "holds")
             << ",,upper\n";
    }
    put_run({"n", "m"}, points.str(), results.str(), claims.str());
  }

  std::string page() const {
    make_report(folder);
    return get("report.html");
  }

  std::set<std::string> figure_names() const {
    make_report(folder);
    std::set<std::string> names;
    for (const auto& entry : std::filesystem::directory_iterator(folder / "figures")) {
      names.insert(entry.path().filename());
    }
    return names;
  }

  std::string rejection() const {
    try {
      make_report(folder);
    } catch (const InputError& error) {
      return error.what();
    }
    return "accepted";
  }

  std::filesystem::path folder;
};

TEST_F(Report, PageOpensWithVerdictsAndGeometryAndEmbedsEachFigure) {
  put_one_point();
  const std::string html = page();
  EXPECT_LT(html.find("<h2>Verdicts"), html.find("<h2>Geometry"));
  EXPECT_LT(html.find("<h2>Geometry"), html.find("<svg"));
  // stability_H has one checkpoint, which is no curve.
  EXPECT_EQ(figure_names(), (std::set<std::string>{"excess_risk.svg", "lemma-5.2.svg"}));
  for (const char* label :
       {"Lemma 5.2 as printed", "Lemma 5.2 corrected", "violated here", "t × excess risk"}) {
    EXPECT_HAS(get("figures/lemma-5.2.svg"), label);
  }
  EXPECT_HAS(html, get("figures/lemma-5.2.svg"));
}

TEST_F(Report, TightestRatioOfALowerBoundIsItsLeast) {
  put_one_point();
  EXPECT_HAS(page(), "1.25 (lower)</span></td><td>t = 3");
}

TEST_F(Report, RiskLevelsFollowTheGeometryOfQuadraticsOnly) {
  put_run({"k"}, "0,1,ok,,f32,quadratic,2,4,100\n1,2,ok,,f32,logistic,2,4,100\n", "");
  const report::ReportData run = read_run(folder, read_manifest(folder));
  Panel panel;
  add_risk_levels(panel, {{1, &run.points[0]}, {2, &run.points[1]}}, grey);
  ASSERT_EQ(panel.series.size(), 2U);
  ASSERT_EQ(panel.series[0].samples.size(), 1U);
  EXPECT_DOUBLE_EQ(panel.series[0].samples[0].y, 0.01);
  EXPECT_DOUBLE_EQ(panel.series[1].samples[0].y, 0.0028);
}

TEST_F(Report, FittedSlopesAreTheExponentsOfAPowerLaw) {
  put_grid(3);
  EXPECT_TRUE(figure_names().contains("excess_risk-heat-map.svg"));
  EXPECT_HAS(get("figures/excess_risk-vs-n.svg"), "m = 3: slope −1.00");
  EXPECT_HAS(get("figures/excess_risk-vs-m.svg"), "n = 2: slope 2.00");
}

TEST_F(Report, DivergedPointIsNamedAndLeftOutOfTheFit) {
  put_run({"n"},
          "0,1,ok,,,,,,\n1,2,ok,,,,,,\n2,4,diverged,blew up,,,,,\n3,8,invalid,singular,,,,,\n4,3,ok,,,,,,\n",
          "0,1,9,gap,1,,,\n1,2,9,gap,2,,,\n2,4,3,gap,1e20,,,\n4,3,9,gap,3,,,\n");
  const std::string html = page();
  EXPECT_HAS(html, "diverged; point 2 (n = 4): blew up");
  EXPECT_HAS(html, "Leaves out 2 points");
  EXPECT_HAS(get("figures/gap-vs-n.svg"), "slope 1.00");
}

TEST_F(Report, NoSlopeIsGivenForACurveThatTurns) {
  put_run({"eta"}, "0,1,ok,,,,,,\n1,2,ok,,,,,,\n2,4,ok,,,,,,\n3,8,ok,,,,,,\n",
          "0,1,9,gap,4,3.9,4.1,\n1,2,9,gap,1,0.9,1.1,\n2,4,9,gap,2,1.9,2.1,\n3,8,9,gap,9,8.9,9.1,\n");
  EXPECT_EQ(page().find("slope"), std::string::npos);
}

TEST_F(Report, ABoundFarAboveTheDataIsMarkedAtTheEdge) {
  put_run({}, "0,ok,,,,,,\n", "0,1,gap,1,,,\n0,2,gap,2,,,\n",
          "0,1,far,conjecture,gap,1e12,1,holds,,upper\n0,2,far,conjecture,gap,1e12,2,holds,,upper\n");
  make_report(folder);
  EXPECT_HAS(get("figures/gap.svg"), "above the scale");
  EXPECT_EQ(get("figures/gap.svg").find("<tspan"), std::string::npos) << "the axis needs powers of ten";
}

TEST_F(Report, LargeSweepStaysSmallAndSaysWhatItLeavesOut) {
  put_grid(100);
  const std::string html = page();
  EXPECT_LT(html.size(), 400000U);
  EXPECT_HAS(html, "Shows 6 of 10,000 points");
  EXPECT_HAS(html, "Shows 6 of 100 values of m");
}

TEST_F(Report, FirstPointToViolateAClaimIsDrawnWithItsWholeBound) {
  put_grid(10, 13);
  const report::ReportData run = read_run(folder, read_manifest(folder));
  EXPECT_EQ(run.featured, (std::vector<std::size_t>{4, 13, 24, 44, 54, 74, 94}));
  EXPECT_EQ(run.points[13].bounds.size(), 2U);
  EXPECT_TRUE(run.points[15].bounds.empty());
}

TEST_F(Report, SweptKeyMayShareTheNameOfAFixedColumnAndIdsMayHaveGaps) {
  put_run({"precision"}, "1,auto,ok,,f32,,,,\n7,f64,ok,,f64,,,,\n", "1,auto,9,gap,1,,,\n7,f64,9,gap,2,,,\n");
  const std::string html = page();
  EXPECT_HAS(html, "<dd>f32; f64</dd>");
  EXPECT_HAS(html, "1: precision = auto");
}

TEST_F(Report, TextFromTheFilesBecomesNeitherMarkupNorAPath) {
  put_run({"data"}, "0,\"<b>&\"\"x,\n.svm\",ok,,,,,,\n1,'=a,ok,,,,,,\n",
          "0,x,8,../<i>,1,,,\n0,x,9,../<i>,1,,,\n");
  const std::string html = page();
  EXPECT_HAS(html, "data = &lt;b&gt;&amp;&quot;x,\n.svm");
  EXPECT_HAS(html, "data = =a");
  EXPECT_EQ(html.find("<i>"), html.npos);
  EXPECT_TRUE(figure_names().contains("_.__i_.svg"));
}

TEST_F(Report, LongSweptPathIsLabelledByItsPlaceAndFileName) {
  put_run({"data"}, "0,/a/long/path/that/would/fill/a/legend/heart.svm,ok,,,,,,\n", "");
  EXPECT_HAS(page(), "data = #1 …/heart.svm");
}

TEST_F(Report, RowsLongerThanTheReadBufferAreRead) {
  const std::string matrix = "\"[" + std::string(300000, ',') + "]\"";
  put_run({"H"}, "0," + matrix + ",ok,,,,,,\n", "0," + matrix + ",9,gap,0.125,,,");
  EXPECT_HAS(page(), ">0.125<");
}

TEST_F(Report, FilesResavedWithByteOrderMarkAndCrlfGiveTheSamePage) {
  put_one_point();
  const std::string before = page();
  for (const char* file : {"points.csv", "results.csv", "claims.csv", "run.json"}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char c : get(file)) text += c == '\n' ? "\r\n" : std::string(1, c);
    put(file, text + "\r\n");
  }
  EXPECT_EQ(page(), before);
}

TEST_F(Report, StaleFiguresAreRemovedButAUsersOwnAreKept) {
  put_one_point();
  make_report(folder);
  put("figures/mine.svg", "<svg/>");
  put_run({}, "0,partial,,,,,,\n", "");
  EXPECT_EQ(figure_names(), std::set<std::string>{"mine.svg"});
  EXPECT_EQ(page().find("<svg"), std::string::npos);
}

TEST_F(Report, MalformedRowIsRejectedWithFileLineAndRemedy) {
  for (const auto& [row, fault] : {std::pair{"0,2,gap,abc,,,", "'abc' in column 'mean' is not a number"},
                                   {"0,2,gap", "the row has 3 cells, but the header has 7"},
                                   {"5,2,gap,1,,,", "point 5 is not in points.csv"},
                                   {"0,,gap,1,,,", "'t' should be a count of updates"},
                                   {"0,2,\"gap,1,,,", "a quote is never closed"}}) {
    put_run({}, "0,ok,,,,,,\n", std::string("0,1,\"two\nlines\",1,,,\n") + row);
    EXPECT_HAS(rejection(), std::string("results.csv:4: ") + fault + ". Repeat the command");
  }
  EXPECT_FALSE(std::filesystem::exists(folder / "report.html"));
}

TEST_F(Report, MissingOrMalformedFileIsRejectedByName) {
  EXPECT_HAS(rejection(), "run.json: there is no such file. Give the output folder");
  put_one_point();
  put("results.csv", "point,t\n");
  EXPECT_HAS(rejection(), "results.csv:1: the header has no column 'metric'");
  std::filesystem::remove(folder / "claims.csv");
  EXPECT_HAS(rejection(), "claims.csv: there is no such file");
  put("run.json", R"({"swept_keys": ["n"]})");
  EXPECT_HAS(rejection(), "points.csv:1: column 2 should be 'n'");
  put("run.json", "{\n\"name\": oops}");
  EXPECT_HAS(rejection(), "run.json:2: this is not valid JSON");
  put("run.json", R"({"studies": [{"name": "a", "folder": "../a"}]})");
  EXPECT_HAS(rejection(), "a 'folder' inside this one");
}

TEST_F(Report, ValidationShowsScoreboardThenPreconditionersThenFiguresWithBounds) {
  put_one_point("studies/a/");
  put("run.json", R"({"studies": [{"name": "a", "title": "First study", "folder": "studies/a"}]})");
  put("scoreboard.csv", "claim,form,verdict,ratio,where,note\nlemma-5.2,printed,violated,0.625,t = 3,\n");
  put("preconditioners.csv",
      "turn,preconditioner,eta,excess_risk,stderr,effective_dimension,sample_size\n"
      "0,jacobi,0.1,0.02,0.001,4,100\n1,jacobi,0.1,0.06,,9,100\n");
  const std::string html = page();
  EXPECT_LT(html.find("0.625"), html.find("<svg"));
  EXPECT_LT(html.find("<svg"), html.find("<h2>First study"));
  EXPECT_HAS(get("figures/preconditioners.svg"), "τ/(2n)");
  EXPECT_EQ(figure_names(),
            (std::set<std::string>{"a-excess_risk.svg", "a-lemma-5.2.svg", "preconditioners.svg"}));
}

}  // namespace
}  // namespace twinsgd::report
