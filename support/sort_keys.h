// The columns of a sort, seen as integers. An element's key holds all its bits. Its rank is what it
// is ordered by, and differs from the key only where two elements tie that are not the same.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace pararuby::sort {

enum class Kind { kUnsigned, kSigned, kFloat };

// One column of numbers as wide as `Signed`. Keys are signed since x86 compares those fastest, and
// integers since vqsort's own floats lose infinities and the signs of zeros.
template <class Signed>
class Numbers {
 public:
  using Key = Signed;
  using Distance = std::make_unsigned_t<Key>;

  static constexpr Key kNegativeZero = -1;

  Numbers(Kind kind, std::byte* column)
      : column_(reinterpret_cast<Key*>(column)),
        magnitude_(kind == Kind::kFloat ? std::numeric_limits<Key>::max() : 0),
        sign_(kind == Kind::kUnsigned ? std::numeric_limits<Key>::min() : 0) {}

  [[nodiscard]] Key get(std::int64_t index) const { return convert(column_[index]); }
  void put(std::int64_t index, Key key) const { column_[index] = convert(key); }

  [[nodiscard]] bool has_two_zeros() const { return magnitude_ != 0; }
  [[nodiscard]] Key rank(Key key) const { return key + ((key == kNegativeZero) & magnitude_); }

 private:
  // From bits to a key, and back.
  [[nodiscard]] Key convert(Key bits) const {
    return bits ^ ((bits >> std::numeric_limits<Key>::digits) & magnitude_) ^ sign_;
  }

  Key* column_;
  Key magnitude_;  // the bits that a negative float has inverted
  Key sign_;       // the bit that an unsigned integer has inverted
};

// Two uint64 columns.
class Pairs {
 public:
  using Key = unsigned __int128;
  using Distance = Key;

  Pairs(std::byte* high, std::byte* low)
      : high_(reinterpret_cast<std::uint64_t*>(high)),
        low_(reinterpret_cast<std::uint64_t*>(low)) {}

  [[nodiscard]] Key get(std::int64_t index) const { return Key{high_[index]} << 64 | low_[index]; }
  void put(std::int64_t index, Key key) const {
    high_[index] = static_cast<std::uint64_t>(key >> 64);
    low_[index] = static_cast<std::uint64_t>(key);
  }

  [[nodiscard]] static Key rank(Key key) { return key; }
  [[nodiscard]] std::uint64_t* high() const { return high_; }
  [[nodiscard]] std::uint64_t* low() const { return low_; }
  [[nodiscard]] Pairs from(std::int64_t index) const {
    return {reinterpret_cast<std::byte*>(high_ + index),
            reinterpret_cast<std::byte*>(low_ + index)};
  }

 private:
  std::uint64_t* high_;
  std::uint64_t* low_;
};

inline int bit_length(unsigned __int128 number) {
  if (const auto high = static_cast<std::uint64_t>(number >> 64); high != 0) {
    return 128 - __builtin_clzll(high);
  }
  return number == 0 ? 0 : 64 - __builtin_clzll(static_cast<std::uint64_t>(number));
}

}  // namespace pararuby::sort
