// The files and shared computations of one run, each done once. Safe to use from many threads.
#pragma once

#include <map>

#include "experiment/settings.hpp"
#include "model/geometry.hpp"
#include "support/memo.hpp"

namespace twinsgd {

struct Pool;
struct PoolFit;

class Inputs {
 public:
  /// Texts that are equal exactly when the things that they describe are. Keys at their defaults are
  /// left out, so that a key added later does not change them.
  std::string fingerprint(const MatrixSpec& matrix);
  std::string fingerprint(const DataSpec& data);
  std::string fingerprint(const ModelSpec& model, const PreconditionerSpec& preconditioner);

  /// Reads files, but decomposes nothing.
  std::size_t dimension(const ModelSpec& model, const PreconditionerSpec& preconditioner);

  std::shared_ptr<const Array> entries(const MatrixSpec& matrix);
  std::shared_ptr<const Pool> pool(const DataSpec& data);
  std::shared_ptr<const PoolFit> fit(const ModelSpec& model);
  std::shared_ptr<const Geometry> geometry(const ModelSpec& model, const PreconditionerSpec& preconditioner);
  std::shared_ptr<const Start> start(const Settings& settings, const Geometry& geometry);

  /// Each file that was read, with its hash.
  std::map<std::string, std::string> file_hashes();

 private:
  struct MatrixFile {
    Array array;
    std::size_t bytes() const { return array.values.size() * sizeof(double); }
  };

  std::string file_hash(const std::filesystem::path& path);

  std::mutex mutex_;
  std::map<std::string, std::string> hashes_;
  Memo<MatrixFile> matrices_;
  Memo<Pool> pools_;
  Memo<PoolFit> fits_;
  Memo<Geometry> geometries_;
  Memo<Start> starts_;
};

/// Appends " name=value" unless the value is the default.
void note_setting(std::string& text, const char* name, double value, double usual);
void note_setting(std::string& text, const char* name, const std::vector<double>& values);

}  // namespace twinsgd
