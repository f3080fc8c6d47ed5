// All steps of reading one data set, from any source of bytes.
#pragma once

#include "data/formats.hpp"

namespace twinsgd::data {

inline DataSet data_set_from(Input input, const DataOptions& options) {
  RawDataSet raw = raw_data_from(std::move(input), options);
  refuse_suspects(raw, options);
  return finish(std::move(raw), options);
}

}  // namespace twinsgd::data
