// A table of types, such as the models or the update rules, and a choice among them at run time.
#pragma once

#include <array>
#include <compare>

#include "kernels/core/lane.hpp"

namespace twinsgd {

/// The numbers that an entry, such as a rule or an average, takes from the experiment file.
struct Parameters {
  double at[4];
};

/// Each entry is an empty struct with a kName. The first is the default.
template <class... Entries>
class OneOf {
 public:
  template <class... More>
  using With = OneOf<Entries..., More...>;
  /// `Table`, followed by Wrapper<Entry> for each entry of this one.
  template <class Table, template <class> class Wrapper>
  using AppendedTo = typename Table::template With<Wrapper<Entries>...>;

  constexpr OneOf() = default;
  template <class Entry>
  requires(std::is_same_v<Entry, Entries> || ...) TWINSGD_HD constexpr OneOf(Entry) {
    static_cast<void>(((std::is_same_v<Entry, Entries> || (++position_, false)) || ...));
  }

  static constexpr std::array<OneOf, sizeof...(Entries)> all() { return {OneOf(Entries{})...}; }
  /// It changes as entries are added, so it must not be stored.
  int position() const { return position_; }
  const char* name() const { return std::array{Entries::kName...}[position_]; }

  template <class Entry>
  TWINSGD_HD bool is() const {
    return position_ == OneOf(Entry{}).position_;
  }

  /// Calls function(Entry{}) for the chosen entry, and returns what it does.
  template <class Function>
  TWINSGD_HD auto visit(Function&& function) const {
    return visit_from<0, Entries...>(function);
  }

  auto operator<=>(const OneOf&) const = default;  // NOLINT(modernize-use-nullptr)

 private:
  // A function that only the host calls may use the host's library.
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
  template <int Position, class First, class... Rest, class Function>
  TWINSGD_HD auto visit_from(Function& function) const {
    if constexpr (sizeof...(Rest) > 0) {
      if (position_ != Position) return visit_from<Position + 1, Rest...>(function);
    }
    return function(First{});
  }

  int position_ = 0;
};

}  // namespace twinsgd
