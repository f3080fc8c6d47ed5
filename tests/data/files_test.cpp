#include <algorithm>
#include <filesystem>

#include "support.hpp"

namespace twinsgd::data_test {
namespace {

struct Packed {
  const char* tool;
  std::string_view hex;

  std::string bytes() const {
    std::string out;
    for (std::size_t k = 0; k < hex.size(); k += 2) {
      out += static_cast<char>(std::stoi(std::string(hex.substr(k, 2)), nullptr, 16));
    }
    return out;
  }
};

// What each tool makes of "1 1:5\n0 2:7\n".
constexpr Packed kPacked[] = {
    {"gzip", "1f8b0800000000000003335430b432e5325030b232e7020021a301e10c000000"},
    {"bzip2",
     "425a6839314159265359d736f4ed000002d8000010400072902000310c081a0da9a1c0d0a273c5dc914e142435cdbd3b40"},
    {"xz",
     "fd377a585a000004e6d6b4460200210116000000742fe5a301000b3120313a350a3020323a370a00944179ab05edf86a0001240"
     "ca618d8d81fb6f37d010000000004595a"},
    {"zstd", "28b52ffd04586100003120313a350a3020323a370aa3709569"},
};

TEST(Compression, EveryStreamOfAFileIsRead) {
  for (const Packed& packed : kPacked) {
    EXPECT_EQ(data_of(packed.bytes() + packed.bytes()).features.values, (Values{5, 0, 0, 7, 5, 0, 0, 7}))
        << packed.tool;
  }
}

TEST(Compression, AFileCutShortOrDamagedIsRefused) {
  for (const Packed& packed : kPacked) {
    SCOPED_TRACE(packed.tool);
    std::string bytes = packed.bytes();
    for (std::size_t size = 10; size < bytes.size(); ++size)
      expect_data_refused(bytes.substr(0, size), {"truncated"});
    expect_data_refused(bytes + "1 1:1\n", {"other bytes follow"});
    bytes[bytes.size() - 3] ^= 1;
    expect_data_refused(bytes, {"damaged"});
  }
}

TEST(Files, ForeignFormatsAreNamed) {
  expect_data_refused("PK\x03\x04", {".xlsx", "CSV"});
  expect_data_refused("version https://git-lfs.github.com/spec/v1\n", {"git lfs pull"});
  expect_data_refused(std::string_view("1,2\n3\0,4\n", 9), {"line 2", "not text"});
}

TEST(Files, APathThatIsNoFileIsNamed) {
  expect_refusal([] { read_data_set({"no/such.csv"}, {}); }, {"no/such.csv", "cannot be read"});
  expect_refusal([] { read_matrix("."); }, {"cannot be read"});
  expect_refusal([] { read_text("no/such.toml", 10); }, {"no/such.toml"});
}

TEST(Files, AnEndlessLineIsRefused) {
  const data::Input endless("endless", [](char* out, std::size_t size) {
    std::fill_n(out, size, '1');
    return size;
  });
  expect_refusal([&] { data::data_set_from(endless, {}); }, {"endless, line 1", "4 MiB"});
}

std::string text_of(std::string_view bytes, std::size_t max_bytes = 100) {
  return data::text_from(data::open_bytes("sample", bytes), max_bytes);
}

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string out;
  for (const char16_t unit : text) {
    out += static_cast<char>(big_endian ? unit >> 8 : unit);
    out += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return out;
}

TEST(Text, EveryEncodingAndLineEndBecomesPlainUtf8) {
  const std::string plain = "a=é\n\n€\n";
  EXPECT_EQ(text_of("\uFEFFa=é\r\n\r€\n"), plain);
  EXPECT_EQ(text_of("a=\xE9\n\n\x80\n"), plain);
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(text_of(utf16_bytes(u"\uFEFFa=é\r\n\r\n€\r\n", big_endian)), plain);
    expect_refusal([&] { text_of(utf16_bytes(u"a=é\n", big_endian)); }, {"line 1", "byte order mark"});
    expect_refusal([&] { text_of(utf16_bytes(u"\uFEFFab", big_endian) + "c"); }, {"UTF-16", "truncated"});
  }
  EXPECT_EQ(text_of("no end"), "no end");
  expect_refusal([] { text_of("abc\n", 3); }, {"sample", "limit of 3 bytes"});
}

TEST(Text, TheEncodingIsChosenAtTheFirstByteBeyondAsciiWhereverItFalls) {
  for (const std::size_t before : {0, 1, 65'534, 65'535, 65'536, 200'000}) {
    const std::string ascii(before, '\n');
    EXPECT_TRUE(text_of(ascii + "€é\n", 1 << 20) == ascii + "€é\n") << before;
    EXPECT_TRUE(text_of(ascii + "\xE9\x80\n", 1 << 20) == ascii + "é€\n") << before;
    EXPECT_TRUE(text_of(ascii + "\xE9,\n", 1 << 20) == ascii + "é,\n") << before;
  }
}

TEST(Text, CharactersAndLineEndsSurviveTheEdgesOfBuffers) {
  std::u16string wide = u"\uFEFF";
  std::string narrow;
  std::string plain;
  for (int line = 0; line < 70'000; ++line) {
    wide += u"a😀\r\n";
    narrow += "a😀\r\n";
    plain += "a😀\n";
  }
  EXPECT_TRUE(text_of(utf16_bytes(wide, false), plain.size()) == plain);
  EXPECT_TRUE(text_of(narrow, plain.size()) == plain);
}

class SharedFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::is_directory(root_)) GTEST_SKIP() << "no shared data at " << root_;
  }
  DataSet read(const std::string& name, const DataOptions& options = {}) const {
    return read_data_set({root_ / name}, options);
  }
  void expect_counts(const std::string& name, std::size_t rows, std::size_t d, long positives,
                     const DataOptions& options = {}) const {
    const DataSet set = read("data/" + name, options);
    EXPECT_EQ(set.features.rows, rows) << name;
    EXPECT_EQ(set.features.columns, d) << name;
    EXPECT_EQ(std::count(set.labels.begin(), set.labels.end(), 1), positives) << name;
    EXPECT_EQ(set.warnings, std::vector<std::string>()) << name;
  }
  double trace(const std::string& name) const {
    const Array matrix = read_matrix(root_ / name).array;
    double sum = 0;
    for (std::size_t i = 0; i < matrix.rows; ++i) sum += matrix.values[i * (matrix.columns + 1)];
    return sum;
  }

  std::filesystem::path root_ = TWINSGD_SHARED_DIR;
};

TEST_F(SharedFiles, PublicDataSetsHaveTheirKnownCounts) {
  expect_counts("heart_scale", 270, 13, 120);
  expect_counts("a1a", 1605, 119, 395);
  expect_counts("agaricus.txt.train", 6513, 126, 3140);
  expect_counts("australian", 690, 14, 307);
  expect_counts("sonar.csv", 208, 60, 97);
  expect_counts("ionosphere.csv", 351, 34, 225);
  expect_counts("banknote_authentication.csv", 1372, 4, 610);
  expect_counts("diabetes.arff", 768, 8, 268);
  expect_counts("biodeg.csv", 1055, 41, 356);
  expect_refusal([&] { read("data/ionosphere_scale.txt"); }, {"line 1:"});
}

TEST_F(SharedFiles, IdColumnsAreRefusedUntilDropped) {
  DataOptions wdbc = with(&DataOptions::label, "diagnosis");
  expect_refusal([&] { read("data/wdbc.data", wdbc); }, {"ID number"});
  wdbc.drop = {std::size_t{1}};
  expect_counts("wdbc.data", 569, 30, 212, wdbc);

  DataOptions colic = with(&DataOptions::label, std::size_t{24}, with(&DataOptions::missing, Missing::kMean));
  expect_refusal([&] { read("data/horse-colic.csv", colic); }, {"column 3", "model.keep"});
  colic.drop = {std::size_t{3}};
  expect_counts("horse-colic.csv", 300, 26, 109, colic);
  colic.missing = Missing::kDropRows;
  expect_refusal([&] { read("data/horse-colic.csv", colic); }, {"all 6 rows", "model.missing"});
}

TEST_F(SharedFiles, MatricesHaveTheirKnownTraces) {
  EXPECT_NEAR(trace("data/LFAT5.mtx") / 37744455.7374586, 1, 1e-12);
  EXPECT_NEAR(trace("data/bcsstk03.mtx") / 931755196846.5984, 1, 1e-12);
}

DataSet read_input(const std::string& name) { return read_data_set({TWINSGD_INPUTS_DIR "/" + name}, {}); }

TEST(AwkwardFiles, EqualTheCleanOne) {
  const DataSet base = read_input("base.svm");
  for (const std::string name :
       {"zero_based.svm", "unsorted.svm", "comments.svm", "qid.svm", "bom.svm", "labels_01.svm",
        "labels_12.svm", "bom_no_header.csv", "crlf_words.csv", "two_streams.svm.gz"}) {
    const DataSet set = read_input(name);
    EXPECT_EQ(set.features.values, base.features.values) << name;
    EXPECT_EQ(set.labels, base.labels) << name;
  }
}

TEST(AwkwardFiles, ThatAreFaultyAreRefused) {
  for (const std::string name : {"duplicate.svm", "nan.svm", "nan.csv", "empty_cell.csv"}) {
    expect_refusal([&] { read_input(name); }, {name, "line 2"});
  }
  expect_refusal([&] { read_input("cut_short.svm.gz"); }, {"truncated"});
  expect_refusal([&] { read_input("labels_012.svm"); }, {"3 labels", "model.positive"});
}

}  // namespace
}  // namespace twinsgd::data_test
