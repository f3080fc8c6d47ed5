// twinsgd merge
#include "cli/commands.hpp"
#include "cli/summary.hpp"

namespace twinsgd::cli {

int merge_command(const Arguments& arguments) {
  RunOptions options = arguments.run_options();
  Summary summary;
  options.on_point = [&](const PointResult& point) { summary.add(point); };
  return summary.print(merge({arguments.names.begin(), arguments.names.end()}, options));
}

}  // namespace twinsgd::cli
