#include <fmt/core.h>

#include <bit>
#include <cstdint>
#include <random>

#include "support.hpp"

namespace twinsgd::data_test {
namespace {

TEST(Libsvm, IndexBaseOrderCommentsAndQueryIdsLeaveTheDataAlone) {
  expect_plain_example("+1 1:1.5\n-1 1:-2 2:4 \n+1 2:0.25");
  expect_plain_example("1 0:1.5\n0 0:-2 1:4\n1 1:0.25\n");
  expect_plain_example("2\t1:1.5\n1\t2:4\t1:-2\n2\t2:0.25\n");
  expect_plain_example("# 9:9\n\n1 qid:7 1:1.5 # 8:1\n-1 qid:7 1:-2 2:4\n1.0 qid:8 2:0.25#x\n");
}

TEST(Libsvm, TheIndexBaseKeyOverridesTheGuess) {
  EXPECT_EQ(data_of("1 1:5\n0\n", with(&DataOptions::index_base, 0)).features.values, (Values{0, 5, 0, 0}));
  expect_data_refused("1 1:5\n0 0:1\n", {"line 2", "model.index_base"}, with(&DataOptions::index_base, 1));
}

TEST(Libsvm, FaultsAreRefusedAtTheirLine) {
  expect_data_refused("1 1:1\n0 1:2 2:1 1:3\n", {"sample, line 2", "duplicate index 1"});
  expect_data_refused("1 1:1\n0 1:nan\n", {"line 2", "nan", "model.missing"});
  expect_data_refused("1 1:1\n0 1:inf\n", {"line 2", "finite"});
  expect_data_refused("1 1:1\n0 1:\n", {"line 2", "finite"});
  expect_data_refused("1 1:1\n0 -1:2\n", {"line 2", "index:value"});
  expect_data_refused("1 1:1\n0,2 1:2\n", {"line 2", "label"});
  expect_data_refused("1 1:0,5\n0 1:2\n", {"line 1", "model.decimal"});
}

TEST(Libsvm, ALineOfCountsIsRefusedUnlessDeclaredAHeader) {
  const char* text = "2 3 2\r\n1 1:1.5\n0 1:-2 2:4\n1 2:0.25\n";
  expect_data_refused(text, {"line 1", "model.header"});
  expect_plain_example(text, with(&DataOptions::header, true));
}

TEST(Libsvm, ThreeLabelsNeedAPositiveOne) {
  const char* text = "0 1:1\n1 1:2\n2 1:3\n";
  expect_data_refused(text, {R"("0", "1", "2")", "model.positive"});
  EXPECT_EQ(data_of(text, with(&DataOptions::positive, "1.0")).labels, (Signs{-1, 1, -1}));
}

TEST(Libsvm, ASetTooLargeToHoldDenselyIsToldSo) {
  EXPECT_EQ(data_of("1 4096:1\n0 1:1\n").features.columns, kMaxDimension);
  expect_data_refused("1 4096:1\n0 0:1\n", {"4097 features"});
  expect_data_refused("1 4294967297:1\n", {"line 1", "too wide to hold densely"});
  expect_data_refused("1 99999999999999999999999:1\n", {"line 1", "too wide to hold densely"});
  std::string tall = "1 4096:1\n";
  for (int row = 0; row < 1 << 18; ++row) tall += "0\n";
  expect_data_refused(tall, {"too many to hold densely"});
}

TEST(Libsvm, RandomSparseSetsSurviveARoundTrip) {
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 100; ++trial) {
    const std::size_t d = 1 + random() % 30;
    const std::size_t rows = 2 + random() % 40;
    Values values(rows * d);
    std::string text;
    for (std::size_t i = 0; i < rows; ++i) {
      text += i % 2 == 0 ? "+1" : "-1";
      const std::size_t shift = random() % d;
      for (std::size_t k = 0; k < d; ++k) {
        if (i > 0 && random() % 3 > 0) continue;
        const std::size_t j = (k + shift) % d;
        values[i * d + j] = std::cauchy_distribution<>()(random);
        text += fmt::format(" {}:{}", j + trial % 2, values[i * d + j]);
      }
      text += '\n';
    }
    ASSERT_EQ(data_of(text).features.values, values) << text;
  }
}

std::string npy_file(std::string_view type, std::string_view shape, const std::vector<std::uint64_t>& items,
                     bool column_major = false) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                                         column_major ? "True" : "False", shape);
  std::string file = std::string("\x93NUMPY\x01") + '\0' + static_cast<char>(header.size()) + '\0' + header;
  const int size = type[2] - '0';
  for (const std::uint64_t item : items) {
    for (int k = 0; k < size; ++k) file += static_cast<char>(item >> 8 * (type[0] == '>' ? size - 1 - k : k));
  }
  return file;
}

TEST(Npy, EveryNumericTypeIsReadInEitherByteOrder) {
  for (const std::string order : {"<", ">"}) {
    for (const char* size : {"1", "2", "4", "8"}) {
      EXPECT_EQ(matrix_of(npy_file(order + "i" + size, "(2,)", {~std::uint64_t{2}, 100})).values,
                (Values{-3, 100}));
      EXPECT_EQ(matrix_of(npy_file(order + "u" + size, "(2,)", {200, 1})).values, (Values{200, 1}));
    }
    EXPECT_EQ(matrix_of(npy_file(order + "f2", "(2,)", {0xBE00, 1})).values, (Values{-1.5, 0x1p-24}));
    EXPECT_EQ(matrix_of(npy_file(order + "f4", "(1,)", {0xBFC00000})).values, (Values{-1.5}));
  }
  EXPECT_EQ(matrix_of(npy_file("|b1", "(1, 2)", {1, 0})).values, (Values{1, 0}));
}

TEST(Npy, RandomDataSetsSurviveARoundTripInEitherOrder) {
  std::mt19937_64 random(3);
  for (int trial = 0; trial < 40; ++trial) {
    const std::size_t rows = 2 + random() % 1000;
    const std::size_t width = 2 + random() % 12;
    const bool column_major = trial % 2 == 0;
    std::vector<std::uint64_t> items(rows * width);
    Values values;
    Signs signs;
    for (std::size_t i = 0; i < rows; ++i) {
      signs.push_back(i % 2 == 0 ? 1 : -1);
      for (std::size_t j = 0; j < width; ++j) {
        const double value =
            j + 1 < width ? values.emplace_back(std::cauchy_distribution<>()(random)) : signs.back();
        items[column_major ? j * rows + i : i * width + j] = std::bit_cast<std::uint64_t>(value);
      }
    }
    const DataSet set = data_of(
        npy_file(trial % 4 < 2 ? "<f8" : ">f8", fmt::format("({}, {})", rows, width), items, column_major));
    ASSERT_EQ(set.features.values, values);
    ASSERT_EQ(set.labels, signs);
  }
}

TEST(Npy, FaultsAreRefusedWithTheirCause) {
  expect_data_refused(npy_file("<f8", "(10000000000, 100)", {}), {"too many to hold densely"});
  expect_data_refused(npy_file("<f8", "(10000000, 100)", {0}), {"truncated after 1 of"});
  expect_data_refused(npy_file("<f2", "(2, 2)", {0, 0, 0x7E00, 1}), {"row 2, column 1", "model.missing"});
  expect_data_refused(npy_file("<c8", "(2, 2)", {}), {"<c8", "astype"});
  expect_data_refused(npy_file("<i1", "(1, 1, 1)", {0}), {"3 dimensions"});
  expect_matrix_refused(npy_file("<i1", "(1,)", {1, 2}), {"one array"});
  expect_matrix_refused(npy_file("<f2", "(1,)", {0x7C00}), {"row 1, column 1", "finite"});
  expect_matrix_refused(npy_file("<f8", "(2, 2)", {}).substr(0, 30), {"header"});
}

TEST(MatrixMarket, RandomMatricesSurviveARoundTripInEveryLayout) {
  std::mt19937_64 random(4);
  for (int trial = 0; trial < 60; ++trial) {
    const bool coordinate = trial % 2 == 0;
    const bool symmetric = trial % 4 < 2;
    const std::size_t d = 1 + random() % 9;
    Values values(d * d);
    std::string body;
    std::size_t entries = 0;
    for (std::size_t j = 0; j < d; ++j) {
      for (std::size_t i = symmetric ? j : 0; i < d; ++i) {
        if (coordinate && random() % 2 == 0) continue;
        values[i * d + j] = std::cauchy_distribution<>()(random);
        if (symmetric) values[j * d + i] = values[i * d + j];
        body +=
            fmt::format("{}{}\n", coordinate ? fmt::format("{} {} ", i + 1, j + 1) : "", values[i * d + j]);
        ++entries;
      }
    }
    const std::string text = fmt::format(
        "%%MatrixMarket matrix {} Real {}\n% note\n\n{} {} {}\n{}", coordinate ? "coordinate" : "array",
        symmetric ? "symmetric" : "general", d, d, coordinate ? std::to_string(entries) : "", body);
    ASSERT_EQ(matrix_of(text).values, values) << text;
  }
}

TEST(MatrixMarket, FaultsAreRefusedAtTheirLine) {
  const std::string banner = "%%MatrixMarket matrix coordinate real symmetric\n";
  expect_matrix_refused(banner + "2 2 1000000000000\n", {"line 2", "claims 1000000000000"});
  expect_matrix_refused(banner + "1000000 1000000 1\n", {"line 2", "4096"});
  expect_matrix_refused(banner + "2 2 2\n1 1 1\n", {"truncated after 1 of 2"});
  expect_matrix_refused(banner + "2 2 1\n1 1 1\n2 2 1\n", {"line 4", "past the 1 entries"});
  expect_matrix_refused(banner + "2 2 1\n0 1 1\n", {"line 3", "(0, 1)", "from 1"});
  expect_matrix_refused(banner + "2 2 2\n2 1 1\n1 2 1\n", {"line 4", "duplicate"});
  expect_matrix_refused(banner + "2 2 1\n1 1 1 0\n", {"line 3", "banner"});
  expect_matrix_refused("%%MatrixMarket matrix array complex general\n", {"line 1", "complex"});
  expect_data_refused(banner, {"no labels"});
}

TEST(MatrixTable, NamesAndDialectLeaveTheMatrixAlone) {
  for (const char* text :
       {"2,-0.5\n-0.5,3\n", "2;-0,5\n-0,5;3", "# H\n2e0 -.5\n-.5 3\n", "a,b\n2,-0.5\n-0.5,3\n",
        ",a,b\na,2,-0.5\nb,-0.5,3\n", ",0,1\n0,2,-0.5\n1,-0.5,3\n"}) {
    EXPECT_EQ(matrix_of(text).values, (Values{2, -0.5, -0.5, 3})) << text;
  }
}

TEST(MatrixTable, OnlyASquareOrADiagonalIsAccepted) {
  EXPECT_EQ(matrix_of("1,2,3\n").columns, 3U);
  EXPECT_EQ(matrix_of("eigenvalue\n1\n2\n3\n").rows, 3U);
  expect_matrix_refused("1.5x\n2\n3\n", {"line 1", "1.5x"});
  expect_matrix_refused("1,2,3\n4,5,6\n", {"2 x 3", "square"});
  expect_matrix_refused("1,5\n2,5\n3,5\n", {"decimal points"});
  expect_matrix_refused("1,2\n,4\n", {"line 2, column 1"});
}

}  // namespace
}  // namespace twinsgd::data_test
