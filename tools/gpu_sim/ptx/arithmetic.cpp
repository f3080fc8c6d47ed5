// The instructions that touch only registers.
#include <bit>
#include <cfloat>
#include <cmath>
#include <limits>
#include <map>

#include "tools/gpu_sim/machine.hpp"
#include "tools/gpu_sim/ptx/kernel.hpp"

namespace gpu_sim::ptx {
namespace {

using Table = std::map<std::string, Arithmetic>;

/// Approximate instructions err by all that the PTX manual allows, in this direction.
const double kErrorSign = double(setting("TWINSGD_EMULATED_ERROR_SIGN", 1));

float with_relative_error(double exact, double ulps) {
  return float(exact * (1 + kErrorSign * ulps * 0x1p-23));
}
float with_absolute_error(double exact, double error) { return float(exact + kErrorSign * error); }

/// With `flush`, a denormal f32 becomes zero.
u32 flushed(u32 bits, bool flush) { return flush && (bits & 0x7F800000) == 0 ? bits & 0x80000000 : bits; }

template <class T>
T read(u64 bits, bool flush) {
  if constexpr (std::is_same_v<T, float>) return std::bit_cast<float>(flushed(u32(bits), flush));
  if constexpr (std::is_same_v<T, double>) return std::bit_cast<double>(bits);
  return std::is_same_v<T, bool> ? T(bits & 1) : T(bits);
}

template <class T>
u64 written(T value, bool flush) {
  if constexpr (std::is_same_v<T, float>) return flushed(std::bit_cast<u32>(value), flush);
  if constexpr (std::is_same_v<T, double>) return std::bit_cast<u64>(value);
  return u64(value);
}

template <class Function, class Result, class... Inputs>
constexpr Arithmetic lanewise(Result (Function::*)(Inputs...) const) {
  return [](const Instruction& instruction, Register* registers, u32 lanes) {
    const bool flush = instruction.flushes;
    Register& out = registers[instruction.operands[0]];
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      const std::array<const u64*, sizeof...(I)> in = {registers[instruction.operands[I + 1]].data()...};
      const auto at = [&](int lane) {
        return written(Function()(read<Inputs>(in[I][lane], flush)...), flush);
      };
      if (lanes == kAllLanes) {
        // A lane reads only its own inputs, so an input may also be the output.
#pragma GCC ivdep
        for (int lane = 0; lane < kLanes; ++lane) out[lane] = at(lane);
      } else {
        for (; lanes != 0; lanes &= lanes - 1) out[std::countr_zero(lanes)] = at(std::countr_zero(lanes));
      }
    }
    (std::index_sequence_for<Inputs...>());
  };
}

/// An instruction from what it does in one lane. The lambda's parameters say how registers are read.
template <class Function>
constexpr Arithmetic each(Function) {
  return lanewise(&Function::operator());
}

template <class T>
Table comparisons() {
  return {{"setp.eq", each([](T a, T b) { return a == b; })},
          {"setp.ne", each([](T a, T b) { return a < b || a > b; })},
          {"setp.lt", each([](T a, T b) { return a < b; })},
          {"setp.le", each([](T a, T b) { return a <= b; })},
          {"setp.gt", each([](T a, T b) { return a > b; })},
          {"setp.ge", each([](T a, T b) { return a >= b; })}};
}

/// These give the right low bits at any width, and for either sign.
Table bitwise() {
  return {{"mov", each([](u64 a) { return a; })},
          {"selp", each([](u64 a, u64 b, bool first) { return first ? a : b; })},
          {"and", each([](u64 a, u64 b) { return a & b; })},
          {"or", each([](u64 a, u64 b) { return a | b; })},
          {"xor", each([](u64 a, u64 b) { return a ^ b; })},
          {"not", each([](u64 a) { return ~a; })}};
}

template <class T>
T divisor(T value) {
  if (value == 0) fail("an integer is divided by zero");
  return value;
}

template <class T>
Table integer() {
  using Long = std::conditional_t<std::is_signed_v<T>, std::int64_t, u64>;
  using Longest = std::conditional_t<std::is_signed_v<T>, __int128_t, __uint128_t>;
  using Wide = std::conditional_t<sizeof(T) == 8, Longest, Long>;
  constexpr u32 kBits = 8 * sizeof(T);
  Table table = {{"add", each([](u64 a, u64 b) { return a + b; })},
                 {"sub", each([](u64 a, u64 b) { return a - b; })},
                 {"neg", each([](u64 a) { return 0 - a; })},
                 {"mul.lo", each([](T a, T b) { return u64(a) * u64(b); })},
                 {"mad.lo", each([](T a, T b, u64 c) { return u64(a) * u64(b) + c; })},
                 {"mul.hi", each([](T a, T b) { return T(Wide(a) * b >> kBits); })},
                 {"mul.wide", each([](T a, T b) { return u64(a) * u64(b); })},
                 {"mad.wide", each([](T a, T b, u64 c) { return u64(a) * u64(b) + c; })},
                 {"div", each([](T a, T b) { return T(a / divisor(b)); })},
                 {"rem", each([](T a, T b) { return T(a % divisor(b)); })},
                 {"min", each([](T a, T b) { return std::min(a, b); })},
                 {"max", each([](T a, T b) { return std::max(a, b); })},
                 {"shl", each([](u64 a, u32 by) { return by >= kBits ? 0 : a << by; })},
                 {"shr", each([](T a, u32 by) { return T(Wide(a) >> (by < kBits ? by : kBits)); })},
                 {"clz", each([](T a) { return u32(std::countl_zero(std::make_unsigned_t<T>(a))); })},
                 {"brev", each([](u64 a) {
                    u64 reversed = 0;
                    for (u32 bit = 0; bit < kBits; ++bit) reversed |= (a >> bit & 1) << (kBits - 1 - bit);
                    return reversed;
                  })},
                 {"bfi", each([](u64 field, u64 into, std::uint8_t at, std::uint8_t length) {
                    const u64 mask =
                        at >= kBits ? 0 : (length >= 64 ? ~u64(0) : (u64(1) << length) - 1) << at;
                    return (into & ~mask) | (field << (at % 64) & mask);
                  })}};
  table.merge(comparisons<T>());
  return table;
}

template <class T>
Table floating() {
  Table table = {{"add", each([](T a, T b) { return a + b; })},
                 {"sub", each([](T a, T b) { return a - b; })},
                 {"mul", each([](T a, T b) { return a * b; })},
                 {"fma", each([](T a, T b, T c) { return std::fma(a, b, c); })},
                 {"div", each([](T a, T b) { return a / b; })},
                 {"rcp", each([](T a) { return 1 / a; })},
                 {"sqrt", each([](T a) { return std::sqrt(a); })},
                 {"neg", each([](T a) { return -a; })},
                 {"abs", each([](T a) { return std::fabs(a); })},
                 {"min", each([](T a, T b) { return a < b || std::isnan(b) ? a : b; })},
                 {"max", each([](T a, T b) { return a > b || std::isnan(b) ? a : b; })},
                 {"setp.equ", each([](T a, T b) { return !(a < b || a > b); })},
                 {"setp.neu", each([](T a, T b) { return a != b; })},
                 {"setp.ltu", each([](T a, T b) { return !(a >= b); })},
                 {"setp.leu", each([](T a, T b) { return !(a > b); })},
                 {"setp.gtu", each([](T a, T b) { return !(a <= b); })},
                 {"setp.geu", each([](T a, T b) { return !(a < b); })}};
  table.merge(comparisons<T>());
  return table;
}

Table approximate() {
  constexpr double kSineError = 6.8e-7;  // 2^-20.5
  return {{"rcp.approx", each([](float a) { return with_relative_error(1.0 / a, 1); })},
          {"div.full", each([](float a, float b) { return with_relative_error(double(a) / b, 2); })},
          {"div.approx", each([](float a, float b) {
             return std::fabs(b) > 0x1p126F ? a * 0 : with_relative_error(double(a) / b, 2);
           })},
          {"sqrt.approx", each([](float a) { return with_relative_error(std::sqrt(double(a)), 1); })},
          {"ex2.approx", each([](float a) { return with_relative_error(std::exp2(double(a)), 2); })},
          {"lg2.approx", each([](float a) {
             const double exact = std::log2(double(a));
             return a > 0.5F && a < 2 ? with_absolute_error(exact, 0x1p-22) : with_relative_error(exact, 2);
           })},
          {"sin.approx", each([](float a) { return with_absolute_error(std::sin(double(a)), kSineError); })},
          {"cos.approx", each([](float a) { return with_absolute_error(std::cos(double(a)), kSineError); })}};
}

/// Calls `function` with a value of the C++ type. Returns an empty result for a type that has none.
template <class Function>
auto with_type(Type type, Function function) -> decltype(function(u32())) {
  const auto either_sign = [&]<class T>(T value) {
    if (type.kind == 's') return function(std::make_signed_t<T>());
    return function(value);
  };
  if (type.kind == 'f')
    return type.bits == 32 ? function(0.0F) : type.bits == 64 ? function(0.0) : decltype(function(u32())){};
  if (type.bits == 8) return either_sign(std::uint8_t());
  if (type.bits == 16) return either_sign(std::uint16_t());
  if (type.bits == 32) return either_sign(u32());
  if (type.bits == 64) return either_sign(u64());
  return {};
}

/// To an integer, a float names its rounding. Only that towards zero is known, which saturates.
Arithmetic conversion(Type to, Type from, bool truncates) {
  return with_type(to, [=]<class To>(To) {
    return with_type(from, [=]<class From>(From) -> Arithmetic {
      if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
        using Limits = std::numeric_limits<To>;
        const Arithmetic truncation = each([](From value) {
          return std::isnan(value)              ? To(0)
                 : value >= From(Limits::max()) ? Limits::max()
                                                : To(std::max(value, From(Limits::min())));
        });
        return truncates ? truncation : nullptr;
      } else {
        return truncates ? nullptr
                         : each([](From value) { return To(value); });  // NOLINT(bugprone-signed-char-misuse)
      }
    });
  });
}

template <int Direction>
void move_window(const Instruction& instruction, Register* registers, u32 lanes) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    registers[instruction.operands[0]][lane] =
        registers[instruction.operands[1]][lane] + u64(Direction) * window_of(instruction.space);
  }
}

void unpack(const Instruction& instruction, Register* registers, u32 lanes) {
  for (; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const u64 both = registers[instruction.operands[2]][lane];
    registers[instruction.operands[0]][lane] = u32(both);
    registers[instruction.operands[1]][lane] = both >> 32;
  }
}

Table table_for(Type type) {
  Table table = with_type(type, []<class T>(T) {
    if constexpr (std::is_floating_point_v<T>) {
      return floating<T>();
    } else if constexpr (sizeof(T) > 1) {
      return integer<T>();
    } else {
      return Table();
    }
  });
  table.merge(bitwise());
  if (type.kind == 'b' && type.bits == 32)
    table.emplace("prmt", each([](u32 low, u32 high, u32 choices) {
                    const u64 bytes = low | u64(high) << 32;
                    u32 picked = 0;
                    for (u32 i = 0; i < 4; ++i, choices >>= 4) {
                      const auto byte = u32(bytes >> 8 * (choices & 7) & 0xFF);
                      // A choice's top bit asks for the byte's sign.
                      picked |= ((choices & 8) == 0 ? byte : 0xFF * (byte >> 7)) << 8 * i;
                    }
                    return picked;
                  }));
  if (type.kind == 'f' && type.bits == 32) table.merge(approximate());
  if (type.kind != 'f' && type.bits == 64) {
    table.insert({{"cvta", move_window<1>},
                  {"cvta.to", move_window<-1>},
                  {"unpack", unpack},
                  {"pack", each([](u32 low, u32 high) { return low | u64(high) << 32; })}});
  }
  return table;
}

}  // namespace

Arithmetic arithmetic_named(const std::string& name, Type type, Type source) {
  if (name == "cvt" || name == "cvt.rzi") return conversion(type, source, name != "cvt");
  static auto& tables = *new std::map<std::pair<char, int>, Table>;
  Table& table = tables[{type.kind, type.bits}];
  if (table.empty()) table = table_for(type);
  const auto found = table.find(name);
  return found == table.end() ? nullptr : found->second;
}

}  // namespace gpu_sim::ptx
