#pragma once

#include <unistd.h>

#include <cerrno>
#include <stdexcept>
#include <string>
#include <utility>

namespace pararuby::npy {

// A call to the system that failed. `what` is the path it was for.
class FileError : public std::runtime_error {
 public:
  explicit FileError(const std::string& path, int number = errno)
      : std::runtime_error(path), number_(number) {}

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

// Owns what `open` gave, which may be -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}

  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }

  ~Descriptor() {
    if (is_open()) close(number_);
  }

  [[nodiscard]] bool is_open() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

 private:
  int number_;
};

}  // namespace pararuby::npy
