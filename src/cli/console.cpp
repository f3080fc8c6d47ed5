#include "cli/console.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <csignal>

#include "support/format.hpp"

namespace twinsgd::cli {
namespace {

// A signal handler can reach nothing but a global.
volatile std::sig_atomic_t stop_signal = 0;

void note_signal(int number) {
  if (stop_signal == SIGINT && number == SIGINT) _exit(128 + SIGINT);
  stop_signal = number;
}

std::string duration_text(double seconds) {
  if (!std::isfinite(seconds)) return "?";
  if (seconds < 100) return formatted("{:.0f} s", std::ceil(seconds));
  return seconds < 6000 ? formatted("{:.0f} min", seconds / 60) : formatted("{:.1f} h", seconds / 3600);
}

std::size_t shown_width(const std::string& text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

void clear_progress_bar() {
  if (isatty(STDERR_FILENO) != 0) std::fputs("\r\033[K", stderr);
}

void say(const std::string& message) {
  std::fflush(stdout);
  clear_progress_bar();
  std::fputs(("twinsgd: " + message + '\n').c_str(), stderr);
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) say("warning: " + warning);
}

std::function<void(const Progress&)> progress_bar() {
  using Clock = std::chrono::steady_clock;
  const bool terminal = isatty(STDERR_FILENO) != 0;
  return [terminal, due = Clock::now() + std::chrono::milliseconds(terminal ? 200 : 2000)](
             const Progress& progress) mutable {
    if (Clock::now() < due) return;
    due = Clock::now() + std::chrono::milliseconds(terminal ? 200 : 30000);
    const auto filled = std::size_t(30 * std::clamp(progress.fraction, 0.0, 1.0));
    const std::string points =
        progress.points > 1 ? formatted(", {} of {} points", progress.points_done, progress.points) : "";
    const std::string line = formatted("[{:<30}] {:3.0f}%{}, {} left", std::string(filled, '#'),
                                       100 * progress.fraction, points, duration_text(progress.seconds_left));
    clear_progress_bar();
    std::fputs((terminal ? line : line + '\n').c_str(), stderr);
  };
}

std::function<bool()> stop_on_signals() {
  std::signal(SIGINT, note_signal);
  std::signal(SIGTERM, note_signal);
  return [] { return stop_signal != 0; };
}

int say_stopped(const std::string& message) {
  say(message);
  return 128 + stop_signal;
}

void print_table(const Rows& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], shown_width(row[i]));
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i)
      line.append("  ").append(row[i]).append(widths[i] - shown_width(row[i]), ' ');
    line.erase(line.find_last_not_of(' ') + 1);
    std::puts(line.c_str());
  }
}

std::string brief(double number) { return std::isfinite(number) ? formatted("{:.4g}", number) : ""; }

}  // namespace twinsgd::cli
