// Messages, the progress bar and signals.
#pragma once

#include "twinsgd/twinsgd.hpp"

namespace twinsgd::cli {

/// Prints a line on stderr, over the progress bar if one is showing.
void say(const std::string& message);

/// A bar on a terminal; elsewhere, a line every half minute.
std::function<void(const Progress&)> progress_bar();
void clear_progress_bar();

/// Makes the first Ctrl-C or SIGTERM a request to stop. A second Ctrl-C ends the process at once.
std::function<bool()> stop_on_signals();
/// 128 plus the signal that asked for the stop.
int stopped_exit_code();

/// Left-aligned columns, two spaces apart.
void print_table(const std::vector<std::vector<std::string>>& rows);
/// Four digits, or nothing for no value.
std::string brief(double number);

}  // namespace twinsgd::cli
