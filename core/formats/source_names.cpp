#include "core/formats/source_names.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include <elf.h>

namespace perfsheriff::formats {
namespace {

constexpr std::size_t kMaxSourceNames = 500'000;
constexpr std::size_t kLongestFileName = 255;
constexpr std::uint64_t kMaxSectionBytes = 64 << 20;

void add_name_of(std::string_view path, SourceNames& names) {
  const std::string_view name = path.substr(path.rfind('/') + 1);
  const auto is_control = [](unsigned char letter) { return letter < ' '; };
  if (name.find('.') != std::string_view::npos && name.size() <= kLongestFileName &&
      names.size() < kMaxSourceNames && std::ranges::none_of(name, is_control)) {
    names.emplace(name);
  }
}

// The result is shorter than `size` if the file ends first.
std::string read_part(std::istream& file, std::uint64_t offset, std::uint64_t size) {
  file.clear();
  const std::streamoff length = file.seekg(0, std::ios::end).tellg();
  if (length < 0 || offset >= static_cast<std::uint64_t>(length)) return {};
  std::string bytes(std::min({size, static_cast<std::uint64_t>(length) - offset, kMaxSectionBytes}),
                    '\0');
  file.seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes));
  return bytes;
}

template <class Record>
std::vector<Record> read_records(std::istream& file, std::uint64_t offset, std::size_t count) {
  const std::string bytes = read_part(file, offset, count * sizeof(Record));
  std::vector<Record> records(bytes.size() / sizeof(Record));
  if (!records.empty()) std::memcpy(records.data(), bytes.data(), records.size() * sizeof(Record));
  return records;
}

}  // namespace

void add_names_from_depfile(std::string_view text, SourceNames& names) {
  std::string word;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view pair = text.substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      word += text[++at];
    } else if (std::string_view(" \t\r\n\\:").find(text[at]) == std::string_view::npos) {
      word += text[at];
    } else {
      add_name_of(word, names);
      word.clear();
    }
  }
  add_name_of(word, names);
}

// After the signature and a version, each record starts with its size, whose top bit marks a list
// of dependencies. Any other record is a path, padded with zeros and followed by a checksum.
void add_names_from_ninja_log(std::string_view bytes, SourceNames& names) {
  constexpr std::string_view kSignature = "# ninjadeps\n";
  constexpr std::uint32_t kIsDependencyList = 1U << 31U;
  constexpr std::size_t kWord = sizeof(std::uint32_t);
  if (!bytes.starts_with(kSignature)) return;
  for (std::size_t at = kSignature.size() + kWord; at + kWord <= bytes.size();) {
    std::uint32_t header = 0;
    std::memcpy(&header, bytes.data() + at, kWord);
    const std::size_t size = header & ~kIsDependencyList;
    at += kWord;
    if (size < kWord || size > bytes.size() - at) return;
    if ((header & kIsDependencyList) == 0) {
      const std::string_view padded = bytes.substr(at, size - kWord);
      add_name_of(padded.substr(0, padded.find('\0')), names);
    }
    at += size;
  }
}

// DWARF 5 keeps the file names in .debug_line_str. Earlier versions have them in the headers in
// .debug_line. In both, each name stands between two zero bytes, so nothing needs decoding.
void add_names_from_debug_info(std::istream& file, SourceNames& names) {
  const std::vector<Elf64_Ehdr> headers = read_records<Elf64_Ehdr>(file, 0, 1);
  if (headers.empty()) return;
  const Elf64_Ehdr& header = headers[0];
  if (std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
      (header.e_type != ET_EXEC && header.e_type != ET_DYN)) {
    return;
  }
  const auto sections = read_records<Elf64_Shdr>(file, header.e_shoff, header.e_shnum);
  if (header.e_shstrndx >= sections.size()) return;
  const auto contents = [&](const Elf64_Shdr& section) {
    return read_part(file, section.sh_offset, section.sh_size);
  };
  const std::string titles = contents(sections[header.e_shstrndx]);
  for (const char* title : {".debug_line_str", ".debug_line"}) {
    const auto section = std::ranges::find_if(sections, [&](const Elf64_Shdr& one) {
      return one.sh_name < titles.size() && std::strcmp(&titles[one.sh_name], title) == 0;
    });
    if (section == sections.end() || (section->sh_flags & SHF_COMPRESSED) != 0) continue;
    const std::string strings = contents(*section);
    for (std::size_t at = 0; at < strings.size();) {
      const std::string_view path(&strings[at]);
      add_name_of(path, names);
      at += path.size() + 1;
    }
  }
}

}  // namespace perfsheriff::formats
