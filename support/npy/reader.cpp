#include "support/npy/reader.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "proto/dtypes.h"

namespace pararuby::npy {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::int64_t kChunkBytes = std::int64_t{16} << 20;
constexpr std::int64_t kMostChunks = 1 << 20;
// A read of the file costs about as much as copying this many more bytes.
constexpr std::int64_t kBytesPerRead = 4096;
// Small enough to stay in the processor's cache.
constexpr std::int64_t kBufferBytes = std::int64_t{512} << 10;

// A set of elements with a range of indices along each axis. Strides count elements.
struct Box {
  struct Axis {
    std::int64_t length = 0;
    std::int64_t in_file = 0;
    std::int64_t in_result = 0;
  };

  std::vector<Axis> axes;  // from the one that is contiguous in the file
  std::int64_t in_file = 0;
  std::int64_t in_result = 0;
};

template <class Item>
void copy_items(const std::byte* from, std::int64_t from_stride, std::byte* to,
                std::int64_t to_stride, std::int64_t count) {
  for (; count > 0; --count, from += from_stride, to += to_stride) {
    std::memcpy(to, from, sizeof(Item));
  }
}

// Copies one field of a range of row-major positions out of a column-major file, as it is stored.
class Gather {
 public:
  Gather(const Snapshot::Use& file, const Header& header, const Field& field, std::byte* result,
         const CallContext& caller)
      : file_(file),
        first_(header.data_offset + static_cast<std::int64_t>(field.offset)),
        record_(static_cast<std::int64_t>(header.record_bytes)),
        item_(static_cast<std::int64_t>(field.bytes)),
        result_(result),
        caller_(caller) {}

  // The range is cut into the largest boxes that it holds: at most two for each axis.
  void indices(std::span<const std::int64_t> lengths, std::int64_t begin, std::int64_t end) {
    std::vector<Box::Axis> axes;
    std::int64_t stride = 1;
    for (const std::int64_t length : lengths) {
      axes.push_back({length, stride});
      stride *= length;
    }
    for (Box::Axis& axis : axes) axis.in_result = stride /= axis.length;

    for (std::int64_t position = begin; position < end;) {
      Box box{{}, 0, position - begin};
      std::int64_t size = 1;
      for (const Box::Axis& axis : axes) {
        const std::int64_t index = position / axis.in_result % axis.length;
        box.in_file += index * axis.in_file;
        if (position % axis.in_result != 0 || end - position < axis.in_result) continue;
        const std::int64_t length =
            std::min(axis.length - index, (end - position) / axis.in_result);
        box.axes.push_back({length, axis.in_file, axis.in_result});
        size *= length;
      }
      read(box, box.axes.size());
      position += size;
    }
  }

 private:
  // Only the first `rank` axes of the box count. It is halved until one read is worth its gaps.
  void read(Box& box, std::size_t rank) {
    while (rank > 1 && box.axes[rank - 1].length == 1) --rank;
    const std::span<const Box::Axis> axes(box.axes.data(), rank);
    std::int64_t size = 1;
    std::int64_t extent = 1;
    for (const Box::Axis& axis : axes) {
      size *= axis.length;
      extent += (axis.length - 1) * axis.in_file;
    }
    const std::int64_t bytes = (extent - 1) * record_ + item_;
    const std::int64_t runs = axes[0].in_file == 1 ? size / axes[0].length : size;
    const std::int64_t offset = first_ + box.in_file * record_;
    std::byte* const to = result_ + box.in_result * item_;

    caller_.throw_if_stopped();
    if (bytes == size * item_ && (size == 1 || (rank == 1 && axes[0].in_result == 1))) {
      file_.read(offset, {to, static_cast<std::size_t>(bytes)});
    } else if (bytes <= kBufferBytes && (extent - size) * record_ <= runs * kBytesPerRead) {
      if (std::ssize(buffer_) < bytes) buffer_.resize(bytes);
      file_.read(offset, std::span(buffer_).first(bytes));
      scatter(axes, buffer_.data(), to);
    } else {
      read_halves(box, rank);
    }
  }

  void read_halves(Box& box, std::size_t rank) {
    Box::Axis& axis = box.axes[rank - 1];
    const std::int64_t length = axis.length;
    const std::int64_t half = axis.length = length / 2;
    read(box, rank);
    axis.length = length - half;
    box.in_file += half * axis.in_file;
    box.in_result += half * axis.in_result;
    read(box, rank);
    box.in_file -= half * axis.in_file;
    box.in_result -= half * axis.in_result;
    axis.length = length;
  }

  void scatter(std::span<const Box::Axis> axes, const std::byte* from, std::byte* to) const {
    const std::int64_t from_stride = axes.front().in_file * record_;
    const std::int64_t to_stride = axes.front().in_result * item_;
    if (axes.size() > 1) {
      for (std::int64_t index = 0; index < axes.front().length; ++index) {
        scatter(axes.subspan(1), from + index * from_stride, to + index * to_stride);
      }
      return;
    }
    const auto copy = item_ == 1   ? copy_items<std::uint8_t>
                      : item_ == 2 ? copy_items<std::uint16_t>
                      : item_ == 4 ? copy_items<std::uint32_t>
                                   : copy_items<std::uint64_t>;
    copy(from, from_stride, to, to_stride, axes.front().length);
  }

  const Snapshot::Use& file_;
  std::int64_t first_;
  std::int64_t record_;
  std::int64_t item_;
  std::byte* result_;
  const CallContext& caller_;
  std::vector<std::byte> buffer_;
};

template <class Item>
std::span<Item> items_of(const Bytes& bytes) {
  return {reinterpret_cast<Item*>(bytes.data.get()), bytes.size / sizeof(Item)};
}

void swap_bytes(const Bytes& bytes, std::size_t item_bytes) {
  if (item_bytes == 2) {
    for (auto& item : items_of<std::uint16_t>(bytes)) item = __builtin_bswap16(item);
  } else if (item_bytes == 4) {
    for (auto& item : items_of<std::uint32_t>(bytes)) item = __builtin_bswap32(item);
  } else if (item_bytes == 8) {
    for (auto& item : items_of<std::uint64_t>(bytes)) item = __builtin_bswap64(item);
  }
}

// The bits of the float32 with a float16's value.
std::uint32_t widened(std::uint32_t half) {
  const std::uint32_t sign = half >> 15 << 31;
  const std::uint32_t exponent = half >> 10 & 0x1f;
  const std::uint32_t fraction = half & 0x3ff;
  if (exponent == 0) {
    return sign | std::bit_cast<std::uint32_t>(static_cast<float>(fraction) * 0x1p-24F);
  }
  return sign | (exponent == 0x1f ? 0xff : exponent + 127 - 15) << 23 | fraction << 13;
}

Bytes to_plain(Bytes stored, const Field& field) {
  if (field.big_endian) swap_bytes(stored, field.bytes);
  if (field.dtype == v1::DTYPE_BOOL) {
    for (auto& item : items_of<std::uint8_t>(stored)) item = item != 0 ? 1 : 0;
  }
  if (field.bytes == traits_of(field.dtype).bytes) return stored;
  Bytes wide = allocate_bytes(2 * stored.size);
  std::uint32_t* next = items_of<std::uint32_t>(wide).data();
  for (const std::uint16_t half : items_of<std::uint16_t>(stored)) *next++ = widened(half);
  return wide;
}

Header header_of(const Snapshot& file) {
  const Snapshot::Use use(file);
  const auto start = [&](std::size_t bytes) {
    std::string text(std::min<std::size_t>(bytes, file.size()), '\0');
    use.read(0, std::as_writable_bytes(std::span(text)));
    use.confirm();
    return text;
  };
  Header header = parse_header(start(header_bytes(start(kPreludeBytes))));
  // More is fine: NumPy can save one array after another to the same file.
  if (const std::int64_t found = file.size() - header.data_offset; found < header.data_bytes) {
    throw Error(ErrorKind::kFormat, "it is truncated: its header claims " +
                                        std::to_string(header.data_bytes) +
                                        " bytes of data, and it has " + std::to_string(found));
  }
  return header;
}

}  // namespace

Reader::Reader(std::string path) : path_(std::move(path)) {
  try {
    file_ = std::make_unique<const Snapshot>(path_);
    header_ = header_of(*file_);
  } catch (const Error& error) {
    blame_file(error);
  }
  columns_ = header_.element.columns();
  if (header_.fortran_order) lengths_ = header_.shape;
  erase_if(lengths_, [](std::int64_t length) { return length == 1; });
  if (lengths_.empty()) lengths_ = {header_.size};
}

std::int64_t Reader::chunk_size() const {
  const auto record = static_cast<std::int64_t>(header_.record_bytes);
  std::int64_t size = kChunkBytes / record;
  if (lengths_.size() > 1 && header_.size > 0) {
    // Each chunk takes a read in every column, so it needs enough rows to make those long.
    const std::int64_t rows = std::clamp<std::int64_t>(kBytesPerRead / record, 1, lengths_.front());
    const auto affordable = static_cast<std::int64_t>(memory_limit() / 16) / record;
    size = std::max(size, std::min(rows * (header_.size / lengths_.front()), affordable));
  }
  size = std::max(size, header_.size / kMostChunks * std::ssize(columns_));
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(size)));
}

Bytes Reader::read(std::size_t column, std::int64_t begin, std::int64_t end,
                   const CallContext& caller) const {
  if (column >= columns_.size() || begin < 0 || begin > end || end > header_.size) {
    throw Error(ErrorKind::kInternal, "a read leaves its file");
  }
  if (begin == end) return allocate_bytes(0);
  caller.before_waiting();
  const Field& field = columns_[column];
  Bytes stored = allocate_bytes((end - begin) * field.bytes);
  try {
    const Snapshot::Use use(*file_);
    Gather(use, header_, field, stored.data.get(), caller).indices(lengths_, begin, end);
    use.confirm();
  } catch (const Error& error) {
    blame_file(error);
  }
  return to_plain(std::move(stored), field);
}

void Reader::blame_file(const Error& error) const {
  if (error.kind() != ErrorKind::kFormat) throw error;
  throw Error(ErrorKind::kFormat, "cannot load " + path_ + ": " + error.what());
}

}  // namespace pararuby::npy
