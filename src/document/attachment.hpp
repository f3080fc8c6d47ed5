// A matrix or data set in memory.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "data/data.hpp"

namespace twinsgd {

struct Attachment : DataInMemory {
  ListDoubts doubts;
  std::string hash;

  std::size_t bytes() const { return array.values.size() * sizeof(double); }
};

using Attachments = std::map<std::string, std::shared_ptr<const Attachment>>;

}  // namespace twinsgd
