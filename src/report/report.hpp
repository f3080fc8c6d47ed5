// Turns an output folder into a page and figures.
#pragma once

#include "store/output_folder.hpp"

namespace twinsgd {

/// Reads the CSV files and run.json in `folder`; writes report.html and figures/*.svg beside them.
void write_report(OutputFolder& folder);

/// Every figure that the report of a run could hold, whatever its results. A study's have its name in front.
std::vector<std::string> possible_figures(const std::vector<std::string>& swept_keys,
                                          const std::string& prefix = "");

}  // namespace twinsgd
