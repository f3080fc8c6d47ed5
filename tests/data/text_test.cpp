// ARFF, text columns, real targets, and doubts about a column's part.
#include <fmt/format.h>

#include "tests/data/support.hpp"

namespace twinsgd::data_test {
namespace {

DataOptions one_hot() { return with(&DataOptions::one_hot, true); }
DataOptions one_hot(std::size_t label) { return with(&DataOptions::label, label, one_hot()); }
DataOptions regression() { return with(&DataOptions::real_targets, true); }

constexpr const char* kArffHead =
    "@relation r\n@attribute a real\n@attribute b numeric\n@attribute class {no,yes}\n@data\n";

TEST(Arff, EachSpellingGivesThePlainExample) {
  const std::string head = kArffHead;
  expect_plain_example(head + "1.5,0,yes\n-2,4,no\n0,0.25,yes\n");
  expect_plain_example(head + "1.5 0\t'yes' % note\r\n% more\r\n\r\n-2, 4, \"no\",\r\n0,.25,yes,{1}");
  expect_plain_example(head + "{0 1.5, 2 yes}\n{1 4,0 -2}\n{ 1 0.25, 2 'yes' }, {1}\n");
  std::string comments;
  for (int i = 0; i < 500; ++i) comments += "% @data, 1, 2\n";
  expect_plain_example(comments + head + "1.5,0,yes\n-2,4,no\n0,0.25,yes\n");
  expect_plain_example(
      "@RELATION 'a b'\n@ATTRIBUTE 'it\\'s y'{ 'n o' , null}\n@Attribute\tid string\n@attribute u REAL [0, "
      "2]\n"
      "@attribute v {0, 4, 0.25}\n@DATA\nnull,'a, b',1.5,0\n'n o',?,-2,4\nnull,c,0,0.25\n",
      with(&DataOptions::label, "it's y",
           with(&DataOptions::drop, std::vector<ColumnRef>{"id"},
                with(&DataOptions::keep, std::vector<ColumnRef>{"v"}))));
}

TEST(Arff, FaultsNameTheirLine) {
  const std::string head = kArffHead;
  expect_data_refused(head + "1,2,yes\n1,no\n", {"line 7", "2 values", "3 attributes"});
  expect_data_refused(head + "1,,yes\n", {"line 6", "missing"});
  expect_data_refused(head + "1,?,yes\n", {"line 6", "\"b\"", "model.missing"});
  expect_data_refused(head + "1,2,maybe\n", {"line 6", "maybe", "declare"});
  expect_data_refused(head + "1,x,yes\n", {"line 6", "\"x\" is not a finite number"}, one_hot());
  expect_data_refused(head + "{3 1}\n", {"line 6", "from 0 to 2"});
  expect_data_refused(head + "{0 1, 0 2}\n", {"line 6", "once"});
  expect_data_refused(head + "{0 1\n", {"line 6", "}"});
  expect_data_refused(head + "1,2,yes,{5}\n", {"line 6", "weight"});
  expect_data_refused(head + "1,2,'yes\n", {"line 6", "quote"});
  expect_data_refused("@relation r\n@attribute a relational\n", {"line 2", "relational"});
  expect_data_refused("@relation r\n@attribute a real\n", {"no @data"});
}

TEST(Arff, NumberedCategoriesAreNotReadAsMeasurementsInSilence) {
  const std::string text = "@relation r\n@attribute c {1,2,30}\n@attribute y {p,q}\n@data\n1,p\n30,q\n2,p\n";
  expect_data_refused(text, {"model.categorical"});
  EXPECT_EQ(data_of(text, one_hot()).features.columns, 3U);
}

TEST(Arff, NominalAttributesAreCodedAsTextIs) {
  const std::string text =
      "@relation r\n@attribute c {red, blue, unused}\n@attribute k {2,1}\n@attribute y {0,1}\n@data\n{2 "
      "1}\nblue,1,0\n";
  EXPECT_EQ(data_of(text, one_hot()).features.values, (Values{0, 1, 0, 1, 1, 0, 1, 0}));
  expect_data_refused(text, {"text in column 1 (\"c\");", "model.categorical"});
}

TEST(OneHot, EachValueGetsAColumnInPlace) {
  const Values expected = {0, 1, 0.5, 1, 0, 1, 0, 2, 0, 1, 0, 1, 3, 0, 1};
  for (const char* text :
       {"c,x,s,y\nred,0.5,f,1\nblue,2,m,0\nred,3,m,0\n", "red;0,5;f;1\nblue;2;m;0\nred;3;m;0\n"}) {
    const DataSet set = data_of(text, one_hot(4));
    EXPECT_EQ(set.features.values, expected) << text;
    expect_phrases(set.summary, {"d = 5", "one-hot coded column 1", "column 3"});
  }
}

TEST(OneHot, ATableOfWordsAloneHasItsHeaderFound) {
  for (const char* text :
       {"a,p,e\nb,p,k\na,q,k\n", "u,v,kind\na,p,e\nb,p,k\na,q,k\n", "Title\nu;v;kind\na;p;e\nb;p;k\na;q;k\n"})
    EXPECT_EQ(data_of(text, one_hot(3)).features.values, (Values{1, 0, 1, 0, 0, 1, 1, 0, 1, 0, 0, 1}))
        << text;
}

TEST(OneHot, AFirstRowWithoutNumbersIsStillData) {
  const DataSet set = data_of("low,more,a\nhigh,2,b\nlow,4,a\nlow,2,b\nhigh,more,a\nhigh,4,b\n",
                              with(&DataOptions::keep, std::vector<ColumnRef>{std::size_t{2}}, one_hot(3)));
  EXPECT_EQ(set.features.rows, 6U);
  EXPECT_EQ(set.features.columns, 5U);
}

TEST(OneHot, MissingValuesFollowTheKey) {
  const char* text = "c,x,y\na,1,1\n?,2,0\nb,3,0\nb,5,1\nrare,?,1\n";
  EXPECT_EQ(data_of(text, with(&DataOptions::missing, Missing::kDropRows, one_hot())).features.values,
            (Values{1, 0, 1, 0, 1, 3, 0, 1, 5}));
  const Values filled = data_of(text, with(&DataOptions::missing, Missing::kMean, one_hot())).features.values;
  EXPECT_EQ(Values(filled.begin() + 4, filled.begin() + 8), (Values{0.25, 0.5, 0.25, 2}));
  expect_data_refused(text, {"line 3", "model.missing"}, one_hot());
}

TEST(OneHot, ANumberGoneWrongIsNoCategory) {
  expect_data_refused("x,y\n1.5,0\n2.5,1\n#VALUE!,0\n", {"line 4", "#VALUE!"}, one_hot());
  expect_data_refused("x,y\n1.5,0\n(2.5),1\n(0.5),0\n", {"line 3", "(2.5)"}, one_hot());
  expect_data_refused("x,y\n1,0\n2,1\n-,0\n", {"mostly numbers"}, one_hot());
  expect_data_refused("c,y\nRed,0\nred,1\nblue,0\n", {R"("Red" and "red")"}, one_hot());
}

TEST(OneHot, WithoutTheKeyEveryTextColumnIsListed) {
  std::string text;
  for (int row = 0; row < 1200; ++row)
    text += fmt::format("a,b,c,d,e,f,g,h,i,1,{},{}.5\n", row < 1100 ? "1" : "late", row);
  expect_data_refused(text, {"line 1, column 1", "column 9, column 11;", "model.categorical = \"one-hot\""});
}

TEST(OneHot, TooManyValuesAreRefusedBeforeTheRestIsRead) {
  std::string text = "colour,name,x,y\n";
  for (int row = 0; row < 5000; ++row) text += fmt::format("c{},n{},1,{}\n", row % 3, row, row % 2);
  expect_data_refused(text + "a broken line\n", {"4096", "column 2 (\"name\")", "model.drop"}, one_hot());
}

TEST(RealTargets, AreReadWithTheFeaturesDecimalMark) {
  for (const char* text : {"x,y\n1,1234.5\n2,-0.25\n", "x;y\n1;1.234,5\n2;-0,25\n", "1234.5 1:1\n-.25 1:2\n",
                           "@relation r\n@attribute x real\n@attribute y real\n@data\n1,1234.5\n2,-0.25\n"})
    EXPECT_EQ(data_of(text, regression()).labels, (Values{1234.5, -0.25})) << text;
  EXPECT_EQ(
      data_of("1,0.5\n2,?\n3,7\n", with(&DataOptions::missing, Missing::kDropRows, regression())).labels,
      (Values{0.5, 7}));
  expect_data_refused("1,0.5\n2,inf\n", {"line 2", "target"}, regression());
  expect_data_refused("1,yes\n2,no\n", {"line 1", "logistic"}, regression());
  expect_data_refused("1,0.5\n2,0.7\n3,0.9\n", {"3 labels", "least-squares"});
}

/// False if the table is read. Any other refusal fails the test.
bool refuses_for(const std::string& text, std::string_view phrase, const DataOptions& options = {}) {
  try {
    data_of(text, options);
  } catch (const InputError& error) {
    expect_phrases(error.what(), {phrase});
    return true;
  }
  return false;
}

TEST(Suspects, AGuessedLabelIsDoubtedOnlyWhereAnotherColumnIsAsLikely) {
  const std::string rows = "1,0.5,0\n0,1.5,1\n1,2.5,1\n0,0.1,0\n";
  EXPECT_TRUE(refuses_for(rows, "model.label"));
  EXPECT_TRUE(refuses_for("survived,age,male\n" + rows, "model.label"));
  EXPECT_TRUE(refuses_for("survived,age,sex\n1,0.5,m\n0,1.5,f\n1,2.5,f\n0,0.1,m\n", "model.label"));
  EXPECT_TRUE(refuses_for("x,weight,train\n" + rows, "model.label", regression()));
  EXPECT_TRUE(refuses_for("y,x\n0.3,1.2\n0.5,1.7\n", "model.label", regression()));
  EXPECT_FALSE(refuses_for("male,age,target\n" + rows, "model.label"));
  EXPECT_FALSE(refuses_for(rows, "model.label", with(&DataOptions::label, std::size_t{3})));
  EXPECT_FALSE(refuses_for("x,y,kind\n1.5,0.5,0\n0,1.5,1\n1,2.5,1\n0,0.1,0\n", "model.label"));
}

TEST(Suspects, AnIndexIsKnownWithGapsRepeatsOrShuffling) {
  const auto table = [](auto index_of) {
    std::string text = "k,x,y\n";
    for (int row = 0; row < 40; ++row) text += fmt::format("{},0.5,{}\n", index_of(row), row % 2);
    return text;
  };
  EXPECT_TRUE(refuses_for(table([](int row) { return 3 * row + row % 2; }), "index"));
  EXPECT_TRUE(refuses_for(table([](int row) { return row % 15; }), "index"));
  EXPECT_TRUE(refuses_for(table([](int row) { return row * 17 % 53; }), "index"));
  EXPECT_FALSE(refuses_for(table([](int row) { return row * row % 23; }), "index"));
}

TEST(Suspects, AHeaderOfNumbersIsNotTakenForDataInSilence) {
  const std::string rows = "0.5,1.5,2.5,1\n0.1,0.2,0.3,0\n1.1,1.2,1.3,0\n";
  for (const char* header : {"0,1,2,0\n", "0,0,1,2\n"})
    expect_data_refused(header + rows, {"line 1", "model.header"}, regression());
  EXPECT_TRUE(refuses_for("400,410,420,1\n" + rows, "model.header"));
  EXPECT_FALSE(refuses_for("400,410,420,1\n" + rows, "model.header", with(&DataOptions::header, false)));
  EXPECT_EQ(data_of(",0,1,2,0\n0,0.5,1.5,2.5,1\n1,0.1,0.2,0.3,0\n").features.values,
            (Values{0.5, 1.5, 2.5, 0.1, 0.2, 0.3}));
}

TEST(Suspects, OnlyLabelsThatAreSpeltAlikeAreCalledSo) {
  expect_data_refused("1,<=50K\n2,>50K\n3,>50K.\n", {R"(">50K" and ">50K.")", "spelling"});
  EXPECT_FALSE(refuses_for("1,A+\n7,A-\n3,A\n4,v1.5\n5,v15\n", "spell", with(&DataOptions::positive, "A")));
}

}  // namespace
}  // namespace twinsgd::data_test
