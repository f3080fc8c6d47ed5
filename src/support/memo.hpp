// Computes each shared thing once, however many threads ask, and keeps the recent ones.
#pragma once

#include <future>
#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "kernels/core/interruption.hpp"

namespace twinsgd {

/// T has bytes(). A failure is remembered like a value, but an interruption is not.
template <class T>
class Memo {
 public:
  template <class Make>
  std::shared_ptr<const T> get(const std::string& key, Make&& make) {
    std::unique_lock lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      recent_.splice(recent_.begin(), recent_, found->second);
      const Future future = found->second->value;
      lock.unlock();
      return future.get();
    }
    std::promise<std::shared_ptr<const T>> promise;
    const Future future = promise.get_future().share();
    recent_.push_front({key, future, 0});
    index_[key] = recent_.begin();
    lock.unlock();

    std::size_t bytes = kOverhead;
    try {
      auto value = std::make_shared<const T>(make());
      bytes += value->bytes();
      promise.set_value(std::move(value));
    } catch (const Interrupted&) {
      forget(key);
      promise.set_exception(std::current_exception());
      throw;
    } catch (...) {
      promise.set_exception(std::current_exception());
    }
    account(key, bytes);
    return future.get();
  }

 private:
  using Future = std::shared_future<std::shared_ptr<const T>>;
  struct Entry {
    std::string key;
    Future value;
    std::size_t bytes;
  };
  static constexpr std::size_t kBudget = std::size_t(96) << 20;
  static constexpr std::size_t kOverhead = 2048;
  /// Kept whatever their size, so that a sweep that alternates between large inputs does not thrash.
  static constexpr std::size_t kAlwaysKept = 2;

  void forget(const std::string& key) {
    const std::lock_guard lock(mutex_);
    if (const auto entry = index_.extract(key)) {
      held_ -= entry.mapped()->bytes;
      recent_.erase(entry.mapped());
    }
  }

  void account(const std::string& key, std::size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (const auto found = index_.find(key); found != index_.end()) {
      found->second->bytes += bytes;
      held_ += bytes;
    }
    while (held_ > kBudget && recent_.size() > kAlwaysKept) {
      held_ -= recent_.back().bytes;
      index_.erase(recent_.back().key);
      recent_.pop_back();
    }
  }

  std::mutex mutex_;
  std::list<Entry> recent_;
  std::unordered_map<std::string, typename std::list<Entry>::iterator> index_;
  std::size_t held_ = 0;
};

}  // namespace twinsgd
