// twinsgd report
#include "cli/commands.hpp"

namespace twinsgd::cli {

int report_command(const Arguments& arguments) {
  make_report(arguments.out);
  std::puts((std::filesystem::path(arguments.out) / "report.html").c_str());
  return 0;
}

}  // namespace twinsgd::cli
