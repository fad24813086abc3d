#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <span>

#include <fmt/core.h>
#include <fmt/format.h>
#include <openssl/sha.h>
#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include "core/base/error.h"
#include "core/base/names.h"

namespace perfsheriff {
namespace {

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlanks) - first + 1);
}

std::string to_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; (end = text.find(separator)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string joined;
  for (const std::string& part : parts) {
    if (&part != parts.data()) joined += separator;
    joined += part;
  }
  return joined;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (std::size_t at = 0; !from.empty() && (at = text.find(from)) != std::string_view::npos;) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

std::string pluralize(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool glob_match(std::string_view glob, std::string_view text) {
  const auto after_character = [&](std::size_t at) {
    for (++at; at < text.size() && continues_character(text[at]);) ++at;
    return at;
  };
  std::size_t g = 0;
  std::size_t t = 0;
  std::size_t star = std::string_view::npos;  // Only the last `*` needs backtracking.
  std::size_t star_end = 0;
  while (t < text.size()) {
    if (g < glob.size() && glob[g] == '*') {
      star = g++;
      star_end = t;
    } else if (g < glob.size() && (glob[g] == '?' || glob[g] == text[t])) {
      t = glob[g++] == '?' ? after_character(t) : t + 1;
    } else if (star != std::string_view::npos) {
      g = star + 1;
      t = star_end = after_character(star_end);
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == std::string_view::npos;
}

std::string_view first_bytes(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes > 0 && continues_character(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

std::string_view last_bytes(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  std::size_t start = text.size() - bytes;
  while (start < text.size() && continues_character(text[start])) ++start;
  return text.substr(start);
}

std::string printable(std::string_view text) {
  std::string shown;
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '\n') {
      shown += "\\n";
    } else if (byte < 0x20 || byte == 0x7F) {
      shown += fmt::format("\\x{:02x}", byte);
    } else {
      shown += letter;
    }
  }
  return shown;
}

std::string suggest(std::string_view word, std::span<const std::string_view> valid) {
  const std::vector<std::string> names(valid.begin(), valid.end());
  std::string listed = "Valid: " + join(names, ", ");
  const std::optional<std::string_view> nearest = closest_match(word, valid);
  if (!nearest) return listed;
  return fmt::format("Did you mean '{}'? {}", *nearest, listed);
}

std::string shell_quote(std::string_view text) {
  return "'" + replace_all(text, "'", R"('\'')") + "'";
}

std::string short_hash(std::string_view text) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  std::string hex;
  for (const unsigned char byte : std::span(digest).first(10)) hex += fmt::format("{:02x}", byte);
  return hex;
}

namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// ICU counts the length of a string in 32 bits.
constexpr std::size_t kLongestEncodedText = std::size_t{512} << 20;

unsigned byte_at(std::string_view text, std::size_t at) {
  return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
}

// Uses ICU only to detect UTF-16, which shows in the first characters. ICU's choice among 8-bit
// encodings is statistical, so one row of a file could change how another is decoded.
std::string detect_charset(std::string_view bytes) {
  constexpr int kMinConfidence = 50;
  const std::string_view start = bytes.substr(0, 32);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), start.data(), static_cast<int>(start.size()), &status);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
  const bool confident = match != nullptr && ucsdet_getConfidence(match, &status) >= kMinConfidence;
  const std::string_view name = confident ? ucsdet_getName(match, &status) : "";
  return std::string(name.starts_with("UTF-16") ? name : "UTF-8");
}

// ICU's callback for bytes that are not valid UTF-8. The fallback applies to each such sequence
// separately, because one log can mix the output of programs with different encodings.
void read_as_windows_1252(const void* /*context*/, UConverterToUnicodeArgs* arguments,
                          const char* bytes, int size, UConverterCallbackReason reason,
                          UErrorCode* status) {
  if (reason > UCNV_IRREGULAR) return;
  const icu::UnicodeString text(bytes, size, "windows-1252");
  *status = U_ZERO_ERROR;
  ucnv_cbToUWriteUChars(arguments, text.getBuffer(), text.length(), 0, status);
}

void decode_to_utf8(std::string& bytes, std::string_view origin) {
  if (bytes.size() > kLongestEncodedText) {
    throw bad_input_at({std::string(origin)}, "text that is not ASCII is limited to 512 MiB",
                       "Split the file");
  }
  const std::string charset = detect_charset(bytes);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open(charset.c_str(), &status));
  if (charset == "UTF-8") {
    ucnv_setToUCallBack(converter.getAlias(), read_as_windows_1252, nullptr, nullptr, nullptr,
                        &status);
  } else if (bytes.size() % 2 != 0) {
    throw bad_input_at({std::string(origin)}, "the UTF-16 text is cut off within a character",
                       "Save the file again");
  }
  const icu::UnicodeString text(bytes.data(), static_cast<int>(bytes.size()), converter.getAlias(),
                                status);
  if (U_FAILURE(status)) throw give_up("cannot decode {}: {}", origin, u_errorName(status));
  bytes.clear();
  text.toUTF8String(bytes);
}

// The length of the terminal escape sequence at the start of `text`. A sequence never spans lines.
std::size_t escape_length(std::string_view text) {
  std::size_t end = 2;
  if (byte_at(text, 1) == '[') {  // Colours and cursor moves.
    while (byte_at(text, end) >= ' ' && byte_at(text, end) < '@') ++end;
    return byte_at(text, end) >= '@' && byte_at(text, end) <= '~' ? end + 1 : end;
  }
  if (byte_at(text, 1) == ']') {  // Titles and links.
    while (byte_at(text, end) >= ' ') ++end;
    return byte_at(text, end) == '\a' ? end + 1 : end;
  }
  if (text.starts_with("\x1B(B")) return 3;
  return byte_at(text, 1) == '\\' ? 2 : 1;
}

void strip_terminal_codes(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.front() == '\x1B') {
      at += escape_length(rest);
    } else if (rest.front() == '\r') {
      while (byte_at(text, at) == '\r') ++at;
      if (byte_at(text, at) != '\n') text[kept++] = '\n';
    } else if (rest.starts_with(kByteOrderMark)) {  // Concatenated files have several.
      at += kByteOrderMark.size();
    } else {
      text[kept++] = text[at++];
    }
  }
  text.resize(kept);
}

}  // namespace

std::string normalize_text(std::string bytes, std::string_view origin) {
  const auto is_ascii = [](unsigned char byte) { return byte > 0 && byte < 0x80; };
  if (!std::ranges::all_of(bytes, is_ascii)) decode_to_utf8(bytes, origin);
  const auto contains = [&](auto mark) { return bytes.find(mark) != std::string::npos; };
  if (contains('\r') || contains('\x1B') || contains(kByteOrderMark)) strip_terminal_codes(bytes);
  return bytes;
}

}  // namespace perfsheriff
