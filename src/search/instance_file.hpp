// Writes an experiment as a file that runs on its own from any folder.
#pragma once

#include "document/attachment.hpp"
#include "document/value.hpp"
#include "store/output_folder.hpp"

namespace twinsgd {

constexpr const char* kWorstFile = "worst.toml";
/// Where an interrupted search would otherwise replace the instance of a finished one.
constexpr const char* kUnfinishedFile = "worst-so-far.toml";

/// Throws an InputError if a file of the user's is in the way of those, or of the run for the verdict.
void require_free_for_search(const OutputFolder& folder, bool report);

/// The files that write_instance() puts beside the experiment, one for each attached array.
std::vector<std::string> array_files(const Attachments& attachments);

/// `comment` opens the file. Paths become absolute.
void write_instance(OutputFolder& folder, const std::string& name, const std::string& comment,
                    const Value& document, const Attachments& attachments);

}  // namespace twinsgd
