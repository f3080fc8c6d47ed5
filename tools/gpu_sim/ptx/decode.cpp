// From the text that nvcc writes to a Kernel.
#include <algorithm>
#include <cctype>
#include <map>

#include "tools/gpu_sim/machine.hpp"
#include "tools/gpu_sim/ptx/kernel.hpp"

namespace gpu_sim::ptx {
namespace {

using Words = std::vector<std::string_view>;

Words split(std::string_view text, std::string_view separators) {
  Words words;
  for (std::size_t at = text.find_first_not_of(separators); at < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, at), text.size());
    words.push_back(text.substr(at, end - at));
    at = text.find_first_not_of(separators, end);
  }
  return words;
}

u64 number(std::string_view text, int base = 0) { return std::stoull(std::string(text), nullptr, base); }

Type type_named(std::string_view word) {
  if (word == "pred") return {'p', 1};
  const std::string_view bits = word.substr(1);
  const bool sized = bits == "8" || bits == "16" || bits == "32" || bits == "64";
  return sized && word.find_first_of("busf") == 0 ? Type{word[0], int(number(bits))} : Type{};
}

class Decoder {
 public:
  Decoder(std::string_view module, const std::string& name) {
    kernel_.name = name;
    kernel_.initial.resize(kSpecials);
    const std::size_t entry = module.find(".entry " + name + "(");
    if (entry == std::string_view::npos) fail("the module has no PTX for " + name);
    // A kernel has dynamic or static shared memory, never both, so each begins at address 0.
    for (const std::string_view line : split(module.substr(0, module.find(".entry ")), "\n")) {
      if (line.starts_with(".extern .shared")) symbols_[split(line, " [];").back()] = 0;
    }
    const std::size_t start = module.find('\n', entry);
    for (const std::string_view line : split(module.substr(start, module.find("\n}", start) - start), "\n")) {
      for (const std::string_view statement : split(line.substr(0, line.find("//")), ";")) read(statement);
    }
    for (const auto& [at, label] : branches_) kernel_.code[at].offset = std::int64_t(labels_.at(label));
  }

  Kernel kernel() && { return std::move(kernel_); }

 private:
  [[noreturn]] void unknown(const std::string& what) const {
    fail("unknown PTX " + what + " in " + kernel_.name + ":\n" + std::string(line_));
  }

  void read(std::string_view line) {
    line_ = line;
    const Words words = split(line, " \t,;{}[]()");
    if (words.empty()) return;
    if (words[0].starts_with('.')) return declare(words);
    if (words[0].ends_with(':')) {
      labels_[words[0].substr(0, words[0].size() - 1)] = kernel_.code.size();
    } else if (!words[0].starts_with("membar") && !words[0].starts_with("nanosleep")) {
      // Those two change nothing where blocks run in turn.
      kernel_.code.push_back(instruction(words));
    }
  }

  void declare(const Words& words) {
    if (words[0] == ".param" || words[0] == ".local" || words[0] == ".shared") {
      const bool array = words[1] == ".align";
      const std::size_t bytes = array ? number(words[5]) : type_named(words[1].substr(1)).bits / 8;
      const std::size_t alignment = array ? number(words[2]) : bytes;
      std::size_t& used = words[0] == ".param"   ? kernel_.parameter_bytes
                          : words[0] == ".local" ? kernel_.local_bytes
                                                 : kernel_.static_shared_bytes;
      const std::size_t offset = (used + alignment - 1) / alignment * alignment;
      symbols_[array ? words[4] : words.back()] = offset;
      used = offset + bytes;
      if (words[0] == ".param") kernel_.parameters.push_back({offset, bytes});
    } else if (words[0] == ".maxntid") {
      kernel_.most_threads = int(number(words[1]));
    } else if (words[0] == ".reg") {
      for (std::size_t i = 2; i < words.size(); ++i) {
        if (!words[i].starts_with('%')) registers_[words[i]] = fresh(0);
      }
    } else if (words[0] != ".minnctapersm" && words[0] != ".pragma" && words[0] != ".loc") {
      unknown("directive");
    }
  }

  int fresh(u64 value) {
    kernel_.initial.push_back(value);
    return int(kernel_.initial.size()) - 1;
  }

  int operand(std::string_view word) {
    if (const auto known = registers_.find(word); known != registers_.end()) return known->second;
    u64 value = ~u64(0);
    if (word.starts_with("0f") || word.starts_with("0d")) {
      value = number(word.substr(2), 16);
    } else if (std::isdigit(word[0]) != 0 || word[0] == '-') {
      value = number(word);
    } else if (symbols_.contains(word)) {
      value = symbols_.at(word);
    } else if (word != "_" && !is_ordinary_register(word)) {
      unknown("operand " + std::string(word));
    }
    return registers_[word] = fresh(value);
  }

  static bool is_ordinary_register(std::string_view word) {
    const std::string_view family = word.substr(0, word.find_first_of("0123456789"));
    return std::ranges::count(Words{"%p", "%rs", "%r", "%rd", "%f", "%fd", "%SP", "%SPL"}, family) > 0;
  }

  Instruction instruction(Words words) {
    Instruction out;
    out.source = line_;
    if (words[0].starts_with('@')) {
      out.negated = words[0][1] == '!';
      out.guard = operand(words[0].substr(out.negated ? 2 : 1));
      words.erase(words.begin());
    }
    Type source;
    std::string name = read_opcode(words[0], out, source);
    if (name == "mov" && words.size() == 4) name = line_.find('{') < line_.find(',') ? "unpack" : "pack";
    if (const auto kind = kinds_.find(name); kind != kinds_.end()) {
      out.kind = kind->second;
    } else if ((out.arithmetic = arithmetic_named(name, out.type, source)) == nullptr) {
      unknown("opcode " + std::string(words[0]));
    }
    out.is_multiply_add = name == "fma";
    if (out.kind == Instruction::kAtomicAdd && (out.type.kind != 'u' || out.type.bits != 32))
      unknown("atomic");
    if (out.kind == Instruction::kBranch) {
      branches_.emplace_back(kernel_.code.size(), words[1]);
      return out;
    }
    for (std::size_t i = 1; i < words.size(); ++i) {
      const Words parts = split(words[i], "+|");
      if (parts.size() > 1 && words[i].find('+') != std::string_view::npos)
        out.offset = std::int64_t(number(parts[1]));
      if (words[i].find('|') != std::string_view::npos) {
        if (!name.starts_with("shfl")) unknown("operand");
        out.in_range = operand(parts[1]);
      }
      out.operands.push_back(operand(parts[0]));
    }
    // Arithmetic may read five operands.
    if (out.kind == Instruction::kArithmetic) out.operands.resize(5, out.operands[0]);
    return out;
  }

  /// Returns what is left of it once its types and its space are taken out.
  static std::string read_opcode(std::string_view opcode, Instruction& out, Type& source) {
    static const std::map<std::string_view, Space> spaces = {{"global", Space::kGlobal},
                                                             {"shared", Space::kShared},
                                                             {"local", Space::kLocal},
                                                             {"param", Space::kParameter}};
    std::string name;
    for (const std::string_view part : split(opcode, ".")) {
      if (const Type type = type_named(part); type.kind != 0) {
        (out.type.kind == 0 ? out.type : source) = type;
      } else if (spaces.contains(part)) {
        out.space = spaces.at(part);
      } else if (part == "v2" || part == "v4") {
        out.vector = part[1] - '0';
      } else if (part == "ftz" || part == "nc") {
        (part == "ftz" ? out.flushes : out.read_only) = true;
      } else if (part == "volatile" || part == "relaxed") {
        out.signals = true;
      } else if (part != "rn" && part != "uni" && part != "gpu") {
        name.append(name.empty() ? "" : ".").append(part);
      }
    }
    return name;
  }

  const std::map<std::string, Instruction::Kind> kinds_ = {{"ld", Instruction::kLoad},
                                                           {"st", Instruction::kStore},
                                                           {"atom.add", Instruction::kAtomicAdd},
                                                           {"bra", Instruction::kBranch},
                                                           {"ret", Instruction::kReturn},
                                                           {"bar.sync", Instruction::kBlockBarrier},
                                                           {"bar.warp.sync", Instruction::kWarpBarrier},
                                                           {"shfl.sync.bfly", Instruction::kShuffleXor},
                                                           {"shfl.sync.up", Instruction::kShuffleUp},
                                                           {"shfl.sync.down", Instruction::kShuffleDown},
                                                           {"vote.sync.any", Instruction::kVoteAny},
                                                           {"vote.sync.all", Instruction::kVoteAll},
                                                           {"vote.sync.ballot", Instruction::kBallot}};

  Kernel kernel_;
  std::string_view line_;
  std::map<std::string_view, int> registers_ = {{"%tid.x", kThreadIndex}, {"%ctaid.x", kBlockX},
                                                {"%ctaid.y", kBlockY},    {"%ntid.x", kBlockSize},
                                                {"%nctaid.x", kBlocksX},  {"%nctaid.y", kBlocksY},
                                                {"%laneid", kLane},       {"%lanemask_ge", kLanesFromHere}};
  std::map<std::string_view, u64> symbols_, labels_;
  std::vector<std::pair<std::size_t, std::string_view>> branches_;
};

}  // namespace

Kernel decode(std::string_view module, const std::string& name) { return Decoder(module, name).kernel(); }

}  // namespace gpu_sim::ptx
