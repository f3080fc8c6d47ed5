// The shared arithmetic against long double and known answers.
#include <gtest/gtest.h>

#include <random>

#include "kernels/core/models.hpp"
#include "kernels/core/moments.hpp"
#include "kernels/core/schedule.hpp"
#include "tests/support/harness.hpp"

namespace twinsgd::test {
namespace {

template <class T>
class LaneMath : public ::testing::Test {
 protected:
  static constexpr long double kTolerance = 40 * std::numeric_limits<T>::epsilon();

  /// Either sign, and any size from 1e-7 to `largest`.
  T any_size(double largest) {
    const double size =
        std::exp(std::uniform_real_distribution<>(std::log(1e-7), std::log(largest))(random_));
    return T(random_() % 2 == 0 ? size : -size);
  }
  static long double sigmoid(long double x) { return 1 / (1 + std::exp(-x)); }

 private:
  std::mt19937 random_{1};
};
using Reals = ::testing::Types<float, double>;
TYPED_TEST_SUITE(LaneMath, Reals, );

TYPED_TEST(LaneMath, ElementaryFunctionsKeepTheirRelativeAccuracy) {
  for (int i = 0; i < 20000; ++i) {
    const TypeParam x = this->any_size(80);
    const long double wide = x;
    ASSERT_NEAR(exponential(x).value() / std::exp(wide), 1, this->kTolerance) << x;
    ASSERT_NEAR(exponential(x).minus_one() / std::expm1(wide), 1, this->kTolerance) << x;
    ASSERT_NEAR(logarithm(abs_of(x)) / std::log(std::abs(wide)), 1, this->kTolerance) << x;
    ASSERT_NEAR(softplus(x) / std::log1p(std::exp(wide)), 1, this->kTolerance) << x;
  }
}

TYPED_TEST(LaneMath, SineAndCosineMatchTheLibraryOverHalfATurn) {
  for (int i = -1000; i <= 1000; ++i) {
    const auto angle = TypeParam(1.5707963 * i / 1000);
    TypeParam sine = 0;
    TypeParam cosine = 0;
    sine_and_cosine(angle, sine, cosine);
    ASSERT_NEAR(sine, std::sin(double(angle)), 3 * std::numeric_limits<TypeParam>::epsilon()) << angle;
    ASSERT_NEAR(cosine, std::cos(double(angle)), 3 * std::numeric_limits<TypeParam>::epsilon()) << angle;
  }
}

TYPED_TEST(LaneMath, AChangeOfLinkDoesNotCancel) {
  for (int i = 0; i < 20000; ++i) {
    const TypeParam u = this->any_size(30);
    const TypeParam shift = this->any_size(60);
    const TypeParam y = i % 2 == 0 ? 1 : -1;
    const long double exact = -y * std::expm1(static_cast<long double>(shift)) * this->sigmoid(u) *
                              this->sigmoid(-0.0L - u - shift);
    ASSERT_NEAR(Logistic::residual_change(Logistic::link(y * u, y), y * shift) / exact, 1, this->kTolerance)
        << u << ' ' << shift;
  }
}

TYPED_TEST(LaneMath, AChangeOfLinkCrossesZeroFromAHugeMargin) {
  const auto at = Logistic::link(TypeParam(2000), TypeParam(1));
  EXPECT_NEAR(Logistic::residual_change(at, TypeParam(-2000)), 0.5, this->kTolerance);
  EXPECT_NEAR(Logistic::residual_change(at, TypeParam(-1500)), 0, this->kTolerance);
  EXPECT_EQ(Logistic::residual_change(at, TypeParam(0)), 0);
}

TYPED_TEST(LaneMath, TheLossRemainderMatchesItsIntegral) {
  for (int i = 0; i < 300; ++i) {
    const TypeParam a = -abs_of(this->any_size(20));
    const TypeParam x = this->any_size(5);
    // Taylor's remainder, by Simpson's rule on an integrand that is never negative.
    constexpr int kPanels = 4000;
    long double sum = 0;
    for (int k = 0; k <= kPanels; ++k) {
      const long double part = static_cast<long double>(k) / kPanels;
      sum += (k % kPanels == 0 ? 1
              : k % 2 == 1     ? 4
                               : 2) *
             (1 - part) * this->sigmoid(a + part * x) * this->sigmoid(-a - part * x);
    }
    const long double exact = sum / (3 * kPanels) * x * x;
    ASSERT_NEAR(softplus_remainder(a, TypeParam(this->sigmoid(a)), x) / exact, 1, this->kTolerance + 1e-12)
        << a << ' ' << x;
  }
  EXPECT_NEAR(softplus_remainder<TypeParam>(-700, 0, 1700), 1000, 1e-3);
}

TEST(Streams, GiveThePublishedPhiloxAnswers) {
  EXPECT_EQ((Stream{{0, 0}, 0}(0, 0).word[0]), 0x6627E8D5U);
  const Words ones = Stream{{~0U, ~0U}, (u64(1) << 40) - 1}(~u64(0), 0xFFFFFF);
  EXPECT_EQ(ones.word[0], 0x408F276DU);
  EXPECT_EQ(ones.word[3], 0x6D5451FDU);
}

TEST(Streams, DrawsCarryNoModuloBias) {
  // Without rejection, multiples of 3 would come up half of the time at this size.
  constexpr int kDraws = 30000;
  int multiples = 0;
  for (int i = 0; i < kDraws; ++i)
    multiples += draw({key_of(1, Purpose::kIndex), 0}, i, Range::of(3U << 30)) % 3 == 0 ? 1 : 0;
  EXPECT_NEAR(multiples, kDraws / 3.0, 4.5 * std::sqrt(kDraws * 2.0 / 9));
}

TEST(Streams, EveryWayToDrawRejectsTheSameWords) {
  // A quarter of the words are rejected at this size.
  const Range range = Range::of(3U << 30);
  const Stream stream{key_of(1, Purpose::kIndex), 7};
  for (u64 counter = 0; counter < 500; ++counter) {
    u32 four[4] = {};
    draw_four(stream, counter, range, four);
    for (u64 j = 0, position = 4 * counter; j < 4; ++j, ++position) {
      ASSERT_EQ(four[j], draw(stream, position, range));
      ASSERT_EQ(four[j], finish_draw(stream, position, stream(counter, 0).word[j], range));
    }
  }
}

TEST(Streams, VariatesHaveGaussianMomentsAndNoCorrelation) {
  constexpr int kPoints = 200000;
  double powers[5] = {};
  double cross = 0;
  for (int i = 0; i < kPoints; ++i) {
    float z[4];
    four_variates<Quadratic>({key_of(2, Purpose::kSample), 0}, i, 0, z);
    for (int power = 1; power <= 4; ++power) powers[power] += std::pow(z[i % 4], power) / kPoints;
    cross += z[0] * z[1] / kPoints;
  }
  const double error = 4.5 / std::sqrt(kPoints);
  EXPECT_NEAR(powers[1], 0, error);
  EXPECT_NEAR(powers[2], 1, error * std::sqrt(2));
  EXPECT_NEAR(powers[3], 0, error * std::sqrt(15));
  EXPECT_NEAR(powers[4], 3, error * std::sqrt(96));
  EXPECT_NEAR(cross, 0, error);
}

TEST(Schedules, AListKnowsItsPeakAndWhereItIsConstant) {
  const Schedule schedule = Schedule::listed({0.1, 0.1, 0.5, 0.5, 0.5, 0.1});
  EXPECT_EQ(schedule.largest(), 0.5);
  EXPECT_FALSE(schedule.constant_on(0, 6));
  EXPECT_TRUE(schedule.constant_on(2, 5));
  EXPECT_EQ(schedule.constant_until(1, 6), 2);
  EXPECT_DOUBLE_EQ(schedule.total(1, 4), 1.1);
}

TEST(Preconditions, AreCheckedInThisBuild) { EXPECT_THROW(Schedule::listed({}), std::logic_error); }

TEST(MomentSums, MergingAnySplitEqualsSummarizingTheWhole) {
  std::mt19937 random(3);
  std::vector<double> values(200);
  for (double& value : values) value = 1e6 + std::exponential_distribution<>()(random);
  const Moments whole = summarize(values.data(), 200, 1);
  for (int split = 1; split < 200; split += 13) {
    const Moments merged =
        merge(summarize(values.data(), split, 1), summarize(&values[split], 200 - split, 1));
    EXPECT_NEAR(merged.mean, whole.mean, 1e-9);
    EXPECT_NEAR(merged.m2 / whole.m2, 1, 1e-8);
    EXPECT_NEAR(merged.m3 / whole.m3, 1, 1e-8);
  }
}

TEST(MomentSums, OneHugeValueMarksDivergenceThroughAnyMerge) {
  const double values[] = {1, 2, 2e30};
  EXPECT_TRUE(std::isnan(merge(summarize(values, 2, 1), summarize(values, 3, 1)).mean));
}

}  // namespace
}  // namespace twinsgd::test
