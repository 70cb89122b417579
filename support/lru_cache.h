#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <list>
#include <unordered_map>
#include <utility>
#include <vector>

namespace pararuby {

// A map that drops what was used longest ago, to stay within a count and a total weight. Even
// `find` changes it, so threads that share one need a lock.
template <class Key, class Value, class Hash = std::hash<Key>>
class LruCache {
 public:
  explicit LruCache(std::size_t most_entries,
                    std::size_t most_weight = std::numeric_limits<std::size_t>::max())
      : most_entries_(most_entries), most_weight_(most_weight) {}
  LruCache(const LruCache&) = delete;
  LruCache& operator=(const LruCache&) = delete;

  // Null if there is none. The value stays where it is until it is dropped.
  Value* find(const Key& key) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return nullptr;
    uses_.splice(uses_.end(), uses_, found->second.use);
    return &found->second.value;
  }

  // Replaces any value of that key, and keeps the new one whatever it weighs. Gives the values that
  // it drops, so that a caller can destroy them outside its lock.
  std::vector<Value> add(Key key, Value value, std::size_t weight = 0) {
    std::vector<Value> dropped = erase(key);
    while (!uses_.empty() && (uses_.size() >= most_entries_ || weight_ + weight > most_weight_)) {
      dropped.push_back(take(entries_.find(*uses_.front())));
    }
    std::list<const Key*> use(1);
    const auto added =
        entries_.emplace(std::move(key), Entry{std::move(value), weight, use.begin()});
    use.front() = &added.first->first;
    uses_.splice(uses_.end(), use);
    weight_ += weight;
    return dropped;
  }

  std::vector<Value> erase(const Key& key) {
    std::vector<Value> dropped;
    if (const auto found = entries_.find(key); found != entries_.end()) {
      dropped.push_back(take(found));
    }
    return dropped;
  }

 private:
  struct Entry {
    Value value;
    std::size_t weight;
    typename std::list<const Key*>::iterator use;
  };
  using Entries = std::unordered_map<Key, Entry, Hash>;

  Value take(typename Entries::iterator entry) {
    uses_.erase(entry->second.use);
    weight_ -= entry->second.weight;
    return std::move(entries_.extract(entry).mapped().value);
  }

  std::size_t most_entries_;
  std::size_t most_weight_;
  std::size_t weight_ = 0;
  Entries entries_;
  std::list<const Key*> uses_;  // the longest ago first
};

}  // namespace pararuby
