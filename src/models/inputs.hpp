// The files and shared computations of one run, each done once. Safe to use from many threads.
#pragma once

#include <map>

#include "models/models.hpp"
#include "support/memo.hpp"

namespace twinsgd {

struct StartSpec {
  Numbers numbers;  ///< Zeros if there are none.
  bool at_optimum = false, random = false;
};

class Inputs {
 public:
  /// Reads the point's files and checks that their sizes agree, but decomposes nothing.
  LoadedModel load(const ModelSpec& spec, const PreconditionerSpec& preconditioner);

  std::shared_ptr<const Geometry> geometry(const LoadedModel& model);
  std::shared_ptr<const Start> start(const StartSpec& start, const LoadedModel& model,
                                     const Geometry& geometry);

  std::shared_ptr<const Attachment> array_in(const std::filesystem::path& file);

  /// Each file that was read, with its hash.
  std::map<std::string, std::string> file_hashes();

 private:
  std::shared_ptr<const Pool> load(DataSpec& data, std::size_t d);
  std::string file_hash(const std::filesystem::path& path);

  std::mutex mutex_;
  std::map<std::string, std::string> hashes_;
  Memo<Attachment> matrices_;
  Memo<Pool> pools_;
  Memo<PoolFit> fits_;
  Memo<Geometry> geometries_;
  Memo<Start> starts_;
};

/// Its part of the store's keys.
std::string store_text(const LoadedModel& model);

}  // namespace twinsgd
