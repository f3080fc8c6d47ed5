#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "support.hpp"

namespace twinsgd::data_test {
namespace {

constexpr const char* kTableRows = "1.5,0,yes\n-2,4,no\n0,0.25,yes\n";

TEST(Table, DelimiterIsGuessed) {
  expect_plain_example(kTableRows);
  expect_plain_example("1.5;0;1\n-2;4;0\n0;0.25;1\n");
  expect_plain_example("1.5|0|1\n-2|4|0\n0|0.25|1\n");
  expect_plain_example("1.5\t0\tclass 2\n-2\t4\tclass 1\n0\t0.25\tclass 2\n");
  expect_plain_example("  1.5   0  1\n -2  4  0 \n0 0.25 1\n");
  expect_plain_example("1.5, 0, 1\n-2, 4, 0\n0, 0.25, 1\n");
  expect_plain_example("sep=:\n1.5:0:1\n-2:4:0\n0:0.25:1\n");
  expect_plain_example("1.5\t\t0 1\n-2\t4 0\n0\t0.25 1\n", with(&DataOptions::delimiter, ' '));
}

TEST(Table, DecimalCommasAreReadWithAnyDelimiter) {
  EXPECT_EQ(data_of("1,5 yes\n2,25 no\n").features.values, (Values{1.5, 2.25}));
  expect_plain_example("1,5;0;1\n-2;4;0\n0;0,25;1\n");
  expect_plain_example("1,5 0 1\n-2 4 0\n0 0,25 1\n");
  expect_plain_example("\"1,5\",0,1\n-2,4,0\n0,\"0,25\",1\n");
}

TEST(Table, ThousandsAreReadOnlyWhereTheyCannotBeDecimals) {
  EXPECT_EQ(data_of("1.234,5;a\n2\u00A0000;b\n").features.values, (Values{1234.5, 2000}));
  EXPECT_EQ(data_of("1,234;a\n0,5;b\n").features.values, (Values{1.234, 0.5}));
  expect_data_refused("1,234;a\n7;b\n", {"line 1", "1,234", "model.decimal"});
  expect_data_refused("7;a\n1.234;b\n", {"line 2", "1.234", "model.decimal"});
  expect_data_refused("0,5;a\n1.234;b\n", {"line 2, column 1", "model.decimal"});
  EXPECT_EQ(data_of("0,5;a\n1.234;b\n", with(&DataOptions::decimal, ',')).features.values,
            (Values{0.5, 1234}));
  expect_data_refused("0,5;a\n1.25;b\n", {"line 2", "model.decimal"}, with(&DataOptions::decimal, ','));
}

TEST(Table, TitlesNotesAndEmptyRowsLeaveTheDataAlone) {
  for (const char* top : {"a,b,y\n", "My data\n\na,b,y\n", "My data,,\n,,\n", "Rows,3\nBy,me\na,b,y\n",
                          "a,b,y\ncm,kg,\n", "Sizes,,Class\na,b,y\n", "# made today\n", "```csv\na,b,y\n"}) {
    expect_plain_example(std::string(top) + kTableRows + ",,\n  \n");
  }
  expect_plain_example(",a,b,y,\n,1.5,0,1,\n,-2,4,0\n,0,0.25,1,\n");
  expect_phrases(data_of(std::string("My data\na,b,y\n") + kTableRows).warnings.at(0), {"line 1 skipped"});
}

TEST(Table, AFirstRowWithoutNumbersIsNotTakenForAHeading) {
  expect_data_refused("a,b,y\n#VALUE!,oops,yes\n1,2,no\n3,4,yes\n", {"line 2, column 1"});
  expect_data_refused("12kg,yes\n1,no\n3,yes\n", {"line 1, column 1", "model.header"});
  expect_data_refused("a,b,y\n,,yes\n1,2,no\n3,4,yes\n", {"line 2, column 1", "model.missing"});
  expect_plain_example("a,b,y\n1.5,0,y\n-2,4,n\n0,0.25,y\n");
}

TEST(Table, QuotedCellsMayHoldDelimitersQuotesAndLineBreaks) {
  expect_plain_example("\"a,1\",\"b\nb\",\"the \"\"y\"\"\"\n\"1.5\",\"0\",\"1\"\n-2,4,0\n0,0.25,1\n",
                       with(&DataOptions::label, "the \"y\""));
  expect_data_refused("1,2,a\n3,\"4,b\n5,6,a\n", {"line 2", "quote"});
  expect_data_refused("1,2,a\n3,\"4\"5,b\n", {"line 2, column 2"});
}

TEST(Table, NumbersMayBeSpelledAsOtherToolsWriteThem) {
  expect_plain_example("+15E-1,FALSE,1\n\u22122.,0.4D+01,0\n00,.25,1\n");
}

TEST(Table, AFirstRowThatCouldBeNamesOrDataNeedsTheHeaderKey) {
  const std::string years = std::string("a,2020,y\n") + kTableRows;
  expect_data_refused(years, {"line 1", "model.header"});
  expect_plain_example(years, with(&DataOptions::header, true));
  const std::string numbered = "0,1,2\n1.5,0,1\n-2,4,0\n0,0.25,1\n";
  expect_data_refused(numbered, {"line 1", "model.header"});
  expect_plain_example(numbered, with(&DataOptions::header, true));
  EXPECT_EQ(data_of(numbered, with(&DataOptions::header, false, with(&DataOptions::positive, "1"))).labels,
            (Signs{-1, 1, -1, 1}));
}

TEST(Table, RowsThatDoNotFitTheirHeaderAreRefused) {
  expect_data_refused("a,b,y\n1,5,2,5,1\n3,5,4,5,0\n", {"line 1", "3 names", "5 cells"});
  expect_data_refused("1,2,1\n3,0\n5,6,0\n", {"line 2", "2 cells", "model.delimiter"});
  expect_data_refused("a,b,y\n1,2,1\na,b,y\n3,4,0\n", {"line 3, column 1"});
  expect_data_refused("1,2,1\n#DIV/0!,4,0\n", {"line 2, column 1", "#DIV/0!"});
  expect_data_refused("1,2,1\n3,1e999,0\n", {"line 2, column 2", "finite"});
  expect_data_refused("a,b,y\n", {"no row of numbers"});
  expect_data_refused("", {"sample", "empty"});
}

TEST(Table, LabelAndDroppedColumnsGoByNameOrNumber) {
  const char* text = "Class ,who,a,b\nM,ann,1.5,0\nb,bob,-2,4\nm,cy,0,0.25\n";
  DataOptions options = with(&DataOptions::label, "class");
  expect_data_refused(text, {"line 2, column 2", "model.drop"}, options);
  options.drop = {std::size_t{2}};
  expect_plain_example(text, options);
  expect_phrases(data_of(text, options).summary, {"commas", "3 rows, d = 2", "label in column 1",
                                                  "+1 is \"M\"", "dropped column 2 (\"who\")"});
  expect_data_refused(text, {"model.label", "\"Class\""}, with(&DataOptions::label, "kind"));
  expect_data_refused(text, {"model.label", "1 to 4"}, with(&DataOptions::label, std::size_t{5}));
  expect_data_refused(text, {"model.drop"}, with(&DataOptions::label, "who", options));
  expect_plain_example("# y,a,b\n1,1.5,0\n0,-2,4\n1,0,0.25\n", with(&DataOptions::label, "y"));
}

TEST(Table, TheLargerLabelIsPositiveByValueOrInAnyCase) {
  expect_plain_example("1.5,0,10\n-2,4,9\n0,0.25,10.0\n");
  expect_plain_example("1.5,0,S\xCD\n-2,4,no\n0,0.25,s\xED\n");
  expect_plain_example("1.5,0,a\n-2,4,b\n0,0.25,A\n", with(&DataOptions::positive, "A"));
  expect_data_refused(kTableRows, {"model.positive", "\"yes\""}, with(&DataOptions::positive, "maybe"));
  expect_data_refused("1,a\n2,a\n", {"two classes", "model.label"});
}

TEST(Table, AnUnnamedIndexIsDroppedAndAnIdIsRefusedUnlessKept) {
  for (const char* text :
       {",a,b,y\n0,1.5,0,1\n1,-2,4,0\n2,0,0.25,1\n", ",0,1,2\n0,1.5,0,1\n1,-2,4,0\n2,0,0.25,1\n",
        "a b y\n\"1\" 1.5 0 1\n\"2\" -2 4 0\n\"3\" 0 0.25 1\n"}) {
    expect_plain_example(text);
    expect_phrases(data_of(text).warnings.at(0), {"column 1", "index"});
  }
  for (const char* text : {"user_id,a,y\n7,1,1\n3,5,0\n", "1,3,a\n2,1,b\n3,4,a\n4,1,b\n"}) {
    EXPECT_EQ(
        data_of(text, with(&DataOptions::keep, std::vector<ColumnRef>{std::size_t{1}})).features.columns, 2U);
    expect_data_refused(text, {"column 1", "model.drop"});
  }
  EXPECT_TRUE(data_of(kTableRows).warnings.empty());
}

TEST(Table, MissingValuesAreRefusedFilledOrDropped) {
  const char* text = "?,NA,a\n1,2,a\n3,,b\n5,6,b\n";
  expect_data_refused(text, {"line 1, column 1", "model.missing"});
  const DataOptions mean = with(&DataOptions::missing, Missing::kMean);
  const DataOptions drop = with(&DataOptions::missing, Missing::kDropRows);
  EXPECT_EQ(data_of(text, mean).features.values, (Values{3, 4, 1, 2, 3, 4, 5, 6}));
  EXPECT_EQ(data_of(text, drop).features.values, (Values{1, 2, 5, 6}));
  expect_data_refused("1,?,a\n2,?,b\n", {"column 2", "model.drop"}, mean);
  expect_data_refused("1,a\n2,\n3,b\n", {"line 2", "label is missing", "drop-rows"}, mean);
  EXPECT_EQ(data_of("1,a\n2,\n3,b\n", drop).labels, (Signs{-1, 1}));
  expect_data_refused("1,2,a\n?,3,b\n", {"two classes", "model.missing"}, drop);
}

TEST(Table, TooManyFeaturesOrClassesAreRefused) {
  std::string wide;
  std::string measured;
  for (std::size_t k = 0; k <= kMaxDimension; ++k) {
    wide += "1,";
    measured += fmt::format("1,{}.5\n", k);
  }
  expect_data_refused(wide + "0\n", {"4097 features", "4096"});
  expect_data_refused(wide + wide + wide + wide, {"line 1", "16384 columns"});
  expect_data_refused(measured, {"line 1001", "model.label"});
}

TEST(Table, RandomTablesSurviveARoundTripInEveryDialect) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const char delimiter = ",;\t "[random() % 4];
    const bool comma = random() % 2 == 0;
    const char* quote = (comma && delimiter == ',') || random() % 2 == 0 ? "\"" : "";
    const char* end = trial % 3 == 0 ? "\n" : trial % 3 == 1 ? "\r\n" : "\r";
    const std::size_t d = 1 + random() % 5;
    const std::size_t rows = trial % 20 == 0 ? 250 : 2 + random() % 8;
    std::string text;
    if (random() % 2 == 0) {
      for (std::size_t j = 0; j < d; ++j) text += fmt::format("x{}{}", j, delimiter);
      text += fmt::format("y{}", end);
    }
    Values values;
    Signs signs;
    for (std::size_t i = 0; i < rows; ++i) {
      for (std::size_t j = 0; j < d; ++j) {
        values.push_back(
            std::ldexp(std::normal_distribution<>()(random), static_cast<int>(random() % 60) - 40));
        std::string cell = fmt::format("{}", values.back());
        if (comma) std::replace(cell.begin(), cell.end(), '.', ',');
        text += fmt::format("{0}{1}{0}{2}", quote, cell, delimiter);
      }
      signs.push_back((i < 2 ? i : random() % 2) == 0 ? 1 : -1);
      text += fmt::format("{}{}", signs.back() > 0 ? "yes" : "no", end);
    }
    const DataSet set = data_of(text);
    ASSERT_EQ(set.features.values, values) << text;
    ASSERT_EQ(set.labels, signs) << text;
  }
}

DataSet from_memory(const DataInMemory& data, const DataOptions& options = {}) {
  return read_data_set({{}, &data}, options);
}

TEST(ArraysInMemory, FollowTheRulesOfFiles) {
  const Array features{3, 2, {1, 9, NAN, 9, 3, 9}};
  const std::vector<std::string> labels{"Yes", "no", "yes"};
  expect_refusal([&] { from_memory({features, labels, {}, {}}); }, {"row 2, column 1", "model.missing"});
  expect_refusal([&] { from_memory({features, {"a"}, {}, {}}); }, {"1 labels for 3 rows"});
  DataOptions options = with(&DataOptions::missing, Missing::kMean);
  options.drop = {"b"};
  const DataSet set = from_memory({features, labels, {"a", "b"}, {}}, options);
  EXPECT_EQ(set.features.values, (Values{1, 2, 3}));
  EXPECT_EQ(set.labels, (Signs{1, -1, 1}));
}

}  // namespace
}  // namespace twinsgd::data_test
