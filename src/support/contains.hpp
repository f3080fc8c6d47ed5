// Whether a list holds a value.
#pragma once

#include <algorithm>

namespace twinsgd {

template <class List, class T>
bool contains(const List& list, const T& value) {
  return std::find(list.begin(), list.end(), value) != list.end();
}

}  // namespace twinsgd
