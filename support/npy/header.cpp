#include "support/npy/header.h"

#include <limits>
#include <span>
#include <utility>

#include "proto/dtypes.h"
#include "support/error.h"
#include "support/npy/literal.h"

namespace pararuby::npy {
namespace {

using Kind = Literal::Kind;
using Lengths = SmallVector<std::int64_t>;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLengthOffset = kMagic.size() + 2;  // after the version's two bytes
constexpr std::size_t kAlignment = 64;
constexpr std::size_t kLongestHeader = std::size_t{1} << 20;
// What arrays and kernels can hold.
constexpr std::size_t kMostDimensions = 32;
constexpr std::size_t kDeepestTuple = 32;
constexpr std::size_t kMostColumns = 1024;
constexpr std::size_t kLongestRecord = std::size_t{1} << 20;

[[noreturn]] void refuse(const std::string& cause) { throw Error(ErrorKind::kFormat, cause); }

std::size_t length_bytes(int version) { return version == 1 ? 2 : 4; }

// Such as "f8".
std::string code_of(v1::Dtype dtype) {
  const DtypeTraits& traits = traits_of(dtype);
  const char integer = traits.lowest < 0 ? 'i' : 'u';
  const char letter = dtype == v1::DTYPE_BOOL ? 'b' : is_float(traits.type) ? 'f' : integer;
  return letter + std::to_string(traits.bytes);
}

std::string meaning_of(std::string_view code) {
  switch (code.empty() ? ' ' : code.front()) {
    case 'c':
      return " (complex numbers)";
    case 'O':
      return " (pickled Python objects)";
    case 'S':
    case 'U':
      return " (strings)";
    case 'M':
    case 'm':
      return " (dates or durations)";
    default:
      return "";
  }
}

Lengths lengths_of(const Literal& shape) {
  if (shape.kind != Kind::kTuple) refuse("its header has a shape that is not a tuple");
  if (shape.items.size() > kMostDimensions) {
    refuse("it has " + std::to_string(shape.items.size()) + " dimensions, and the limit is " +
           std::to_string(kMostDimensions));
  }
  Lengths lengths;
  for (const Literal& length : shape.items) {
    if (length.kind != Kind::kInteger) refuse("its shape has a length that is not an integer");
    if (length.number < 0) refuse("its shape has a negative length");
    lengths.push_back(length.number);
  }
  return lengths;
}

// Reads a "descr", placing each scalar after the one before.
class Layout {
 public:
  Field field(const Literal& descr, std::size_t depth) {
    if (descr.kind == Kind::kString) return scalar(descr.text);
    if (descr.kind != Kind::kList) refuse("its dtype is neither a string nor a list of fields");
    Field tuple = new_tuple(depth);
    for (const Literal& entry : descr.items) {
      if (entry.kind != Kind::kTuple || entry.items.size() < 2 || entry.items.size() > 3) {
        refuse("its dtype has a field that is not (name, dtype) or (name, dtype, shape)");
      }
      if (skip_padding(entry)) continue;
      const Lengths shape = entry.items.size() == 3 ? lengths_of(entry.items[2]) : Lengths{};
      tuple.members.push_back(repeated(entry.items[1], shape, depth + 1));
    }
    if (tuple.members.empty()) refuse("its dtype has no fields");
    return tuple;
  }

  [[nodiscard]] std::size_t bytes() const { return bytes_; }

 private:
  static Field new_tuple(std::size_t depth) {
    if (depth >= kDeepestTuple) refuse("its dtype is nested too deeply");
    return {};
  }

  // A field that has a shape is a tuple too.
  Field repeated(const Literal& descr, std::span<const std::int64_t> shape, std::size_t depth) {
    if (shape.empty()) return field(descr, depth);
    if (shape.front() == 0) refuse("its dtype has a field with no elements");
    Field tuple = new_tuple(depth);
    for (std::int64_t member = 0; member < shape.front(); ++member) {
      tuple.members.push_back(repeated(descr, shape.subspan(1), depth + 1));
    }
    return tuple;
  }

  Field scalar(std::string_view descr) {
    if (++columns_ > kMostColumns) {
      refuse("its dtype has more than " + std::to_string(kMostColumns) + " fields");
    }
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    Field result{.offset = bytes_, .big_endian = descr.starts_with('>')};
    for (int number = v1::DTYPE_BOOL; number <= v1::Dtype_MAX; ++number) {
      const auto dtype = static_cast<v1::Dtype>(number);
      if (code == code_of(dtype) || (code == "f2" && dtype == v1::DTYPE_FLOAT32)) {
        result.dtype = dtype;
        result.bytes = code.back() - '0';
        advance(result.bytes);
        return result;
      }
    }
    refuse("its dtype, " + quoted(descr) + meaning_of(code) + ", is not supported");
  }

  // NumPy writes a gap between fields as ('', '|V3').
  bool skip_padding(const Literal& entry) {
    const Literal& name = entry.items[0];
    const std::string_view descr = entry.items[1].text;
    if (name.kind != Kind::kString || !name.text.empty() || !descr.starts_with("|V") ||
        entry.items.size() != 2) {
      return false;
    }
    const Literal gap = parse_literal(descr.substr(2));
    if (gap.kind != Kind::kInteger || gap.number <= 0) return false;
    advance(gap.number);
    return true;
  }

  void advance(std::size_t bytes) {
    if (bytes > kLongestRecord - bytes_) refuse("each of its elements takes over a megabyte");
    bytes_ += bytes;
  }

  std::size_t bytes_ = 0;
  std::size_t columns_ = 0;
};

const Literal& entry(const Literal& dictionary, std::string_view key) {
  for (std::size_t item = 0; item < dictionary.items.size(); item += 2) {
    if (dictionary.items[item].text == key) return dictionary.items[item + 1];
  }
  refuse("its header lacks " + quoted(key));
}

void measure(Header& header) {
  // The other lengths of an empty array still have to be indexed.
  std::int64_t product = 1;
  bool empty = false;
  for (const std::int64_t length : header.shape) {
    empty = empty || length == 0;
    if (length != 0 && __builtin_mul_overflow(product, length, &product)) {
      refuse("its shape has more elements than 64 bits can index");
    }
  }
  header.size = empty ? 0 : product;
  if (__builtin_mul_overflow(header.size, header.record_bytes, &header.data_bytes) ||
      header.data_bytes > std::numeric_limits<std::int64_t>::max() - header.data_offset) {
    refuse("its shape has more bytes than 64 bits can count");
  }
}

std::string descr_of(const Field& field) {
  if (field.members.empty()) {
    return (traits_of(field.dtype).bytes == 1 ? "'|" : "'<") + code_of(field.dtype) + "'";
  }
  std::string text = "[";
  for (std::size_t member = 0; member < field.members.size(); ++member) {
    if (member > 0) text += ", ";
    text += "('f" + std::to_string(member) + "', " + descr_of(field.members[member]) + ")";
  }
  return text + "]";
}

}  // namespace

std::vector<Field> Field::columns() const {
  if (members.empty()) return {*this};
  std::vector<Field> all;
  for (const Field& member : members) {
    for (Field& column : member.columns()) all.push_back(std::move(column));
  }
  return all;
}

std::size_t header_bytes(std::string_view start) {
  if (start.empty()) refuse("it is empty");
  if (start.starts_with("PK")) refuse("it is a zip archive, such as .npz; unpack it first");
  if (!kMagic.starts_with(start.substr(0, kMagic.size()))) {
    refuse("it is not a .npy file, since it starts with " + quoted(start.substr(0, kMagic.size())));
  }
  if (start.size() < kPreludeBytes) refuse("it is truncated within its header");

  const auto byte = [&](std::size_t offset) { return static_cast<std::uint8_t>(start[offset]); };
  const int version = byte(kMagic.size());
  const int revision = byte(kMagic.size() + 1);
  if (version < 1 || version > 3 || revision != 0) {
    refuse("its version is " + std::to_string(version) + "." + std::to_string(revision) +
           ", and only 1.0, 2.0 and 3.0 are supported");
  }
  std::size_t length = 0;
  for (std::size_t digit = length_bytes(version); digit-- > 0;) {
    length = length << 8 | byte(kLengthOffset + digit);
  }
  length += kLengthOffset + length_bytes(version);
  if (length > kLongestHeader) {
    refuse("its header claims " + std::to_string(length) + " bytes, and the limit is a megabyte");
  }
  if (length < kPreludeBytes) refuse("its header is empty");
  return length;
}

Header parse_header(std::string_view start) {
  const std::size_t length = header_bytes(start);
  if (start.size() < length) refuse("it is truncated within its header");
  const Literal dictionary = parse_literal(
      start.substr(0, length).substr(kLengthOffset + length_bytes(start[kMagic.size()])));
  if (dictionary.kind != Kind::kDictionary) refuse("its header is not a dictionary");

  Header header;
  Layout layout;
  header.element = layout.field(entry(dictionary, "descr"), 0);
  header.record_bytes = layout.bytes();
  header.shape = lengths_of(entry(dictionary, "shape"));
  const Literal& order = entry(dictionary, "fortran_order");
  if (order.kind != Kind::kBool) refuse("its fortran_order is neither True nor False");
  header.fortran_order = order.number != 0;
  if (dictionary.items.size() != 6) {
    refuse("its header has more than descr, fortran_order and shape");
  }
  header.data_offset = static_cast<std::int64_t>(length);
  measure(header);
  return header;
}

std::string write_header(const Field& element, const SmallVector<std::int64_t>& shape) {
  std::string text = "{'descr': " + descr_of(element) + ", 'fortran_order': False, 'shape': (";
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    text += (axis > 0 ? ", " : "") + std::to_string(shape[axis]);
  }
  text += shape.size() == 1 ? ",), }" : "), }";

  const int version = text.size() + kAlignment <= std::numeric_limits<std::uint16_t>::max() ? 1 : 2;
  const std::size_t unpadded = kLengthOffset + length_bytes(version) + text.size() + 1;
  text.append((kAlignment - unpadded % kAlignment) % kAlignment, ' ').push_back('\n');

  std::string prelude(kMagic);
  prelude.push_back(static_cast<char>(version));
  prelude.push_back(0);
  for (std::size_t digit = 0; digit < length_bytes(version); ++digit) {
    prelude.push_back(static_cast<char>(text.size() >> (8 * digit)));
  }
  return prelude + text;
}

}  // namespace pararuby::npy
