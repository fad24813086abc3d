#include "core/base/archive.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <clocale>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"

namespace perfsheriff {
namespace {

constexpr std::size_t kBlockSize = 1 << 16;
constexpr std::size_t kMaxPathDepth = 100;

using Reader = std::unique_ptr<archive, decltype(&archive_read_free)>;
using Parts = std::vector<std::string>;

// Sets this thread's locale to UTF-8. libarchive converts entry names to the thread's locale, and
// returns no name if the locale cannot represent it.
class ScopedUtf8Locale {
 public:
  ScopedUtf8Locale()
      : utf8_(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr)), previous_(uselocale(utf8_)) {}
  ScopedUtf8Locale(const ScopedUtf8Locale&) = delete;
  ScopedUtf8Locale& operator=(const ScopedUtf8Locale&) = delete;
  ~ScopedUtf8Locale() {
    uselocale(previous_);
    if (utf8_ != nullptr) freelocale(utf8_);
  }

 private:
  locale_t utf8_;
  locale_t previous_;
};

// Returns null if the file does not start like an archive.
Reader open_archive(const fs::path& file) {
  Reader reader(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(reader.get());
  archive_read_support_format_tar(reader.get());
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_filter_bzip2(reader.get());
  archive_read_support_filter_xz(reader.get());
  archive_read_support_filter_zstd(reader.get());
  if (archive_read_open_filename(reader.get(), file.c_str(), kBlockSize) != ARCHIVE_OK)
    reader.reset();
  return reader;
}

Parts split_path(std::string_view path) {
  Parts parts;
  for (const std::string_view part : split(path, '/')) {
    if (!part.empty() && part != ".") parts.emplace_back(part);
  }
  return parts;
}

// Whether a symbolic link's target stays inside the unpacked directory. The target may start with
// one ".." for each real directory above the link, and must then only descend. Descending is safe
// even through another link, since that link passed the same check.
bool stays_inside(std::string_view target, std::size_t directories_above) {
  const Parts parts = split_path(target);
  const auto descent = std::ranges::find_if(parts, [](const auto& part) { return part != ".."; });
  return !target.empty() && !target.starts_with('/') &&
         static_cast<std::size_t>(descent - parts.begin()) <= directories_above &&
         std::find(descent, parts.end(), "..") == parts.end();
}

class Unpacker {
 public:
  Unpacker(const fs::path& file, fs::path directory, const UnpackLimits& limits)
      : name_(file.filename().string()),
        directory_(std::move(directory)),
        limits_(limits),
        reader_(open_archive(file)) {}

  void run() {
    if (!reader_) throw bad_input("{} is no zip or tar archive, or is cut short", printable(name_));
    fs::create_directories(directory_);
    archive_entry* entry = nullptr;
    for (int status = 0;
         (status = archive_read_next_header(reader_.get(), &entry)) != ARCHIVE_EOF;) {
      if (status != ARCHIVE_OK && status != ARCHIVE_WARN) throw damaged_error();
      count_entry();
      const char* path = archive_entry_pathname(entry);
      if (path == nullptr) throw damaged_error();
      path_ = path;
      unpack(entry);
    }
  }

 private:
  Error unsafe_entry_error(std::string_view cause) const {
    return bad_input("{} is refused: '{}' {}", printable(name_), printable(first_bytes(path_, 200)),
                     cause);
  }

  Error damaged_error() const {
    const char* cause = archive_error_string(reader_.get());
    return bad_input("{} is damaged: {}", printable(name_),
                     printable(cause != nullptr ? cause : "it cannot be read"));
  }

  // Turns `errno` into an error that blames either the archive or the machine.
  Error system_call_error() const {
    if (errno == ELOOP || errno == ENOTDIR)
      return unsafe_entry_error("leads through a link or a file");
    if (errno == EISDIR) return unsafe_entry_error("is both a directory and a file");
    if (errno == ENAMETOOLONG) return unsafe_entry_error("is too long a name");
    return system_failure(fmt::format("unpack {} into {}", printable(name_), directory_.string()));
  }

  void count_entry() {
    if (++entries_ > limits_.entries) {
      throw bad_input("{} is refused: it has over {} entries", printable(name_), limits_.entries);
    }
  }

  Parts checked_parts(std::string_view path) const {
    Parts parts = split_path(path);
    if (path.starts_with('/') || std::ranges::count(parts, "..") > 0) {
      throw unsafe_entry_error("leads outside its directory");
    }
    if (parts.size() > kMaxPathDepth) throw unsafe_entry_error("lies too deep");
    return parts;
  }

  // Opens the directory named by the first `depth` parts, creating it if needed. Never follows
  // links. `is_listed` means that the directory is an archive entry, and so was already counted.
  FileDescriptor open_directory(const Parts& parts, std::size_t depth, bool is_listed = false) {
    FileDescriptor directory(open(directory_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    for (std::size_t i = 0; directory && i < depth; ++i) {
      const char* part = parts[i].c_str();
      if (mkdirat(directory.get(), part, 0777) == 0) {
        if (!is_listed || i + 1 < depth) count_entry();
      } else if (errno != EEXIST) {
        throw system_call_error();
      }
      FileDescriptor inner(
          openat(directory.get(), part, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
      if (!inner) throw system_call_error();
      directory = std::move(inner);
    }
    if (!directory) throw system_call_error();
    return directory;
  }

  void unpack(archive_entry* entry) {
    const Parts parts = checked_parts(path_);
    const auto type = archive_entry_filetype(entry);
    if (type == AE_IFDIR) {
      open_directory(parts, parts.size(), true);
      return;
    }
    if (parts.empty()) throw unsafe_entry_error("is no name for a file");
    const FileDescriptor directory = open_directory(parts, parts.size() - 1);
    const char* name = parts.back().c_str();
    if (unlinkat(directory.get(), name, 0) != 0 && errno != ENOENT) throw system_call_error();

    if (const char* original = archive_entry_hardlink(entry)) {
      make_hard_link(checked_parts(original), directory, name);
    } else if (type == AE_IFLNK) {
      const char* target = archive_entry_symlink(entry);
      if (target == nullptr || !stays_inside(target, parts.size() - 1)) {
        throw unsafe_entry_error("is a link that may lead outside its directory");
      }
      if (symlinkat(target, directory.get(), name) != 0) throw system_call_error();
    } else if (type == AE_IFREG) {
      const mode_t mode = (archive_entry_perm(entry) & S_IXUSR) != 0 ? 0777 : 0666;
      const FileDescriptor file(
          openat(directory.get(), name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode));
      if (!file) throw system_call_error();
      copy_content(file);
    } else {
      throw unsafe_entry_error("is no file, directory or link");
    }
  }

  // The original must be a regular file. A symbolic link would resolve differently from its new
  // path.
  void make_hard_link(const Parts& original, const FileDescriptor& directory, const char* name) {
    if (original.empty()) throw unsafe_entry_error("is a hard link to no file");
    const FileDescriptor from = open_directory(original, original.size() - 1);
    struct stat info{};
    if (fstatat(from.get(), original.back().c_str(), &info, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISREG(info.st_mode)) {
      throw unsafe_entry_error("is a hard link to no file");
    }
    if (linkat(from.get(), original.back().c_str(), directory.get(), name, 0) != 0)
      throw system_call_error();
  }

  void copy_content(const FileDescriptor& file) {
    while (const auto count = archive_read_data(reader_.get(), block_.data(), block_.size())) {
      if (count < 0) throw damaged_error();
      std::string_view rest(block_.data(), static_cast<std::size_t>(count));
      bytes_ += rest.size();
      if (bytes_ > limits_.bytes) {
        throw bad_input("{} is refused: it unpacks to over {} bytes", printable(name_),
                        limits_.bytes);
      }
      while (!rest.empty()) {
        const ssize_t written = write(file.get(), rest.data(), rest.size());
        if (written < 0 && errno != EINTR) throw system_call_error();
        if (written > 0) rest.remove_prefix(static_cast<std::size_t>(written));
      }
    }
  }

  std::string name_;
  fs::path directory_;
  UnpackLimits limits_;
  Reader reader_;
  std::string path_;  // The current entry's path.
  std::size_t entries_ = 0;
  std::uint64_t bytes_ = 0;
  std::string block_ = std::string(kBlockSize, '\0');
};

// Guards against a decompression bomb from measured code.
constexpr std::size_t kMaxGunzippedBytes = std::size_t{2} << 30U;

void gunzip(std::string_view bytes, std::string_view origin,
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

bool is_archive(const fs::path& file) {
  const ScopedUtf8Locale names;
  const Reader reader = open_archive(file);
  archive_entry* entry = nullptr;
  if (!reader) return false;
  const int status = archive_read_next_header(reader.get(), &entry);
  return status == ARCHIVE_OK || status == ARCHIVE_WARN;
}

void unpack_archive(const fs::path& file, const fs::path& directory, const UnpackLimits& limits) {
  const ScopedUtf8Locale names;
  Unpacker(file, directory, limits).run();
}

std::string gunzip_if_compressed(std::string bytes, std::string_view origin) {
  if (!bytes.starts_with("\x1F\x8B")) return bytes;
  // The first pass only counts bytes, so that rejecting oversized data takes no memory.
  std::size_t size = 0;
  gunzip(bytes, origin, [&](std::string_view piece) {
    size += piece.size();
    if (size > kMaxGunzippedBytes) {
      throw bad_input_at({std::string(origin)}, "it unpacks to more than 2 GiB", "Split it");
    }
  });
  std::string content;
  content.reserve(size);
  gunzip(bytes, origin, [&](std::string_view piece) { content += piece; });
  return content;
}

}  // namespace perfsheriff
