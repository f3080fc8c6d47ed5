// The PTX interpreter catches the faults that it is there to catch.
#include <gtest/gtest.h>

#include <bit>
#include <cstring>

#include "tools/gpu_sim/machine.hpp"
#include "tools/gpu_sim/ptx/kernel.hpp"

namespace gpu_sim::ptx {
namespace {

constexpr int kWords = 64;

struct Outcome {
  std::array<u32, kWords> words;
  u64 instructions;
};

/// Runs `body` with %rd1 at an array of kWords zeros, %r1 the thread's index, and %rd2 at its own word.
Outcome run(const std::string& body, int threads = 32, u32 blocks = 1) {
  const std::string module = R"(.extern .shared .align 16 .b8 bytes[];
.visible .entry test(
.param .u64 array
)
{
ld.param.u64 %rd1, [array];
mov.u32 %r1, %tid.x;
mad.wide.u32 %rd2, %r1, 4, %rd1;
)" + body + "\nret;\n}\n";
  Outcome outcome{};
  void* array = nullptr;
  cudaMalloc(&array, sizeof outcome.words);
  std::memset(array, 0, sizeof outcome.words);
  std::vector<char> parameters(sizeof array);
  std::memcpy(parameters.data(), &array, sizeof array);
  outcome.instructions = execute(decode(module, "test"), blocks, 1, threads, 16, parameters);
  std::memcpy(outcome.words.data(), array, sizeof outcome.words);
  cudaFree(array);
  return outcome;
}

float result_of(const std::string& instruction) {
  return std::bit_cast<float>(run(instruction + "\nst.global.f32 [%rd2], %f1;", 1).words[0]);
}

TEST(Interpreter, CountsTheInstructionsOfEachThread) {
  const Outcome outcome = run(R"(mov.u32 %r2, 0;
$again:
add.s32 %r2, %r2, 1;
setp.le.u32 %p1, %r2, %r1;
@%p1 bra $again;
st.global.u32 [%rd2], %r2;)",
                              40);
  for (u32 i = 0; i < kWords; ++i) EXPECT_EQ(outcome.words[i], i < 40 ? i + 1 : 0);
  EXPECT_EQ(outcome.instructions, 40 * 6 + 3 * (40 * 41 / 2));
}

TEST(Interpreter, AShuffleUpOrDownKeepsItsOwnValueOutOfRange) {
  const Outcome up =
      run("{ .reg .s32 r0; .reg .pred p; shfl.sync.up.b32 r0|p, %r1, 2, 0, -1; @p add.s32 r0, r0, 100; "
          "mov.s32 %r2, r0;}\n"
          "st.global.u32 [%rd2], %r2;");
  const Outcome down = run("shfl.sync.down.b32 %r2, %r1, 3, 20, -1;\nst.global.u32 [%rd2], %r2;");
  for (u32 i = 0; i < 32; ++i) {
    EXPECT_EQ(up.words[i], i < 2 ? i : i + 98);
    EXPECT_EQ(down.words[i], i <= 17 ? i + 3 : i);
  }
}

TEST(Interpreter, StopsAtAnAccessOutOfBoundsOrMisaligned) {
  EXPECT_EQ(run("st.global.u32 [%rd2], %r1;", kWords).words.back(), kWords - 1);
  EXPECT_DEATH(run("st.global.u32 [%rd2], %r1;", kWords + 1), "out of bounds, in thread 64");
  EXPECT_DEATH(run("ld.global.u32 %r2, [%rd2+-4];"), "out of bounds, in thread 0");
  EXPECT_DEATH(run("ld.shared.u32 %r2, [bytes+16];"), "out of bounds");
  EXPECT_DEATH(run("ld.global.v2.u32 {%r2, %r3}, [%rd2];"), "misaligned access, in thread 1");
}

TEST(Interpreter, StopsAtARaceAndAtNothingThatABarrierOrders) {
  const auto read_neighbour = [](const std::string& barrier, int threads) {
    return run("st.global.u32 [%rd2], %r1;\n" + barrier + "\nld.global.u32 %r2, [%rd1+4];", threads);
  };
  EXPECT_EQ(read_neighbour("bar.warp.sync -1;", 32).words[1], 1);
  EXPECT_EQ(read_neighbour("bar.sync 0;", 64).words[1], 1);
  EXPECT_DEATH(read_neighbour("", 32), "race on global memory");
  EXPECT_DEATH(read_neighbour("bar.warp.sync -1;", 64), "race on global memory");
  EXPECT_DEATH(run("st.global.u32 [%rd2], %r1;\nbar.sync 0;", 32, 2), "race on global memory");
  EXPECT_DEATH(run("ld.global.u32 %r2, [%rd1];\nst.global.u32 [%rd2], %r1;"), "race on global memory");
  EXPECT_DEATH(run("st.shared.u32 [bytes], %r1;"), "race on shared memory");
  EXPECT_EQ(run("atom.global.add.u32 %r2, [%rd1], 1;", 64, 3).words[0], 192);
}

TEST(Interpreter, ChecksShuffleMasks) {
  EXPECT_EQ(run("shfl.sync.bfly.b32 %r2|%p1, %r1, 5, 31, -1;\nst.global.u32 [%rd2], %r2;").words[3], 6);
  EXPECT_DEATH(run("shfl.sync.bfly.b32 %r2|%p1, %r1, 16, 31, 65535;", 16), "outside its mask");
  EXPECT_DEATH(run("shfl.sync.bfly.b32 %r2|%p1, %r1, 1, 31, 65535;"), "missing from its own mask");
  EXPECT_DEATH(run("setp.eq.u32 %p1, %r1, 3;\n@%p1 ret;\nshfl.sync.bfly.b32 %r2|%p2, %r1, 1, 31, -1;"),
               "deadlock");
}

TEST(Interpreter, FlushesDenormalsAndErrsWhereTheManualAllows) {
  EXPECT_EQ(result_of("mul.rn.f32 %f1, 0f00800000, 0f3F000000;"), 0x1p-127F);
  EXPECT_EQ(result_of("mul.rn.ftz.f32 %f1, 0f00800000, 0f3F000000;"), 0);
  EXPECT_EQ(result_of("mul.rn.ftz.f32 %f1, 0f00400000, 0f7E800000;"), 0);
  EXPECT_EQ(result_of("ex2.approx.ftz.f32 %f1, 0f00000000;"), 1 + 0x1p-22F);
}

TEST(Interpreter, RefusesWhatItDoesNotKnow) {
  EXPECT_DEATH(run("tanh.approx.f32 %f1, %f2;"), "unknown PTX opcode tanh.approx.f32");
  EXPECT_DEATH(run("add.rz.f32 %f1, %f2, %f2;"), "unknown PTX opcode");
  EXPECT_DEATH(run("mov.u32 %r2, %clock;"), "unknown PTX operand");
}

}  // namespace
}  // namespace gpu_sim::ptx
