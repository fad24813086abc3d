#include "core/formats/gzip.h"

#include <array>
#include <functional>
#include <memory>

#include <archive.h>

#include "core/base/error.h"

namespace perfsheriff {
namespace {

// Guards against a decompression bomb from measured code.
constexpr std::size_t kLargestContent = std::size_t{2} << 30U;

void unpack(std::string_view bytes, std::string_view origin,
            const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<archive, int (*)(archive*)> reader(archive_read_new(), archive_read_free);
  const auto damaged = [&] {
    return bad_input_at({std::string(origin)}, "the gzip data is cut off or damaged",
                        "Copy the whole file again");
  };
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_raw(reader.get());
  archive_entry* entry = nullptr;
  if (archive_read_open_memory(reader.get(), bytes.data(), bytes.size()) != ARCHIVE_OK ||
      archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK ||
      archive_filter_code(reader.get(), 0) != ARCHIVE_FILTER_GZIP) {
    throw damaged();
  }
  std::array<char, 65536> buffer;
  while (const la_ssize_t count = archive_read_data(reader.get(), buffer.data(), buffer.size())) {
    if (count < 0) throw damaged();
    take({buffer.data(), static_cast<std::size_t>(count)});
  }
}

}  // namespace

std::string gunzip_if_compressed(std::string bytes, std::string_view origin) {
  if (!bytes.starts_with("\x1F\x8B")) return bytes;
  // The first pass only counts bytes, so that rejecting oversized data takes no memory.
  std::size_t size = 0;
  unpack(bytes, origin, [&](std::string_view piece) {
    size += piece.size();
    if (size > kLargestContent) {
      throw bad_input_at({std::string(origin)}, "it unpacks to more than 2 GiB", "Split it");
    }
  });
  std::string content;
  content.reserve(size);
  unpack(bytes, origin, [&](std::string_view piece) { content += piece; });
  return content;
}

}  // namespace perfsheriff
