// Messages, the progress bar and signals.
#pragma once

#include "support/format.hpp"
#include "twinsgd/twinsgd.hpp"

namespace twinsgd::cli {

/// On stdout. main() reports a failure to write.
template <class... Args>
void print_text(fmt::format_string<Args...> pattern, Args&&... arguments) {
  const std::string text = formatted(pattern, std::forward<Args>(arguments)...);
  std::fwrite(text.data(), 1, text.size(), stdout);
}

/// Prints a line on stderr, over the progress bar if one is showing.
void say(const std::string& message);
void warn(const std::vector<std::string>& warnings);

/// A bar on a terminal; elsewhere, a line every half minute.
std::function<void(const Progress&)> progress_bar();
void clear_progress_bar();

/// Makes the first Ctrl-C or SIGTERM a request to stop. A second Ctrl-C ends the process at once.
std::function<bool()> stop_on_signals();
/// Says so, and returns the exit code: 128 plus the signal that asked for the stop.
int say_stopped(const std::string& message = "stopped; repeat the command to resume");

using Rows = std::vector<std::vector<std::string>>;
/// Left-aligned columns, two spaces apart.
void print_table(const Rows& rows);
/// Four digits, or nothing for no value.
std::string brief(double number);

}  // namespace twinsgd::cli
