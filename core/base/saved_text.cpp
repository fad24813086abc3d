#include "core/base/saved_text.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/base/error.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr char32_t kReplacement = 0xFFFD;

unsigned byte_at(std::string_view text, std::size_t at) {
  return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
}

void append_utf8(std::string& text, char32_t code) {
  const int trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  const unsigned lead = trailing == 0 ? 0U : 0xFF80U >> trailing;
  text += static_cast<char>(lead | code >> (6 * trailing));
  for (int shift = 6 * (trailing - 1); shift >= 0; shift -= 6) {
    text += static_cast<char>(0x80U | (code >> shift & 0x3FU));
  }
}

// Which byte of each pair is the high one, if this is UTF-16. Where there is no mark, the zeros
// of its first two letters show it.
std::optional<std::size_t> high_byte_of_utf16(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE")) return 1;
  if (bytes.starts_with("\xFE\xFF")) return 0;
  for (std::size_t high = 0; high < 2 && bytes.size() >= 4; ++high) {
    const std::size_t low = 1 - high;
    if (bytes[high] == 0 && bytes[high + 2] == 0 && bytes[low] != 0 && bytes[low + 2] != 0) {
      return high;
    }
  }
  return std::nullopt;
}

std::string from_utf16(std::string_view bytes, std::size_t high) {
  const auto unit_at = [&](std::size_t at) -> char32_t {
    return byte_at(bytes, at + high) << 8U | byte_at(bytes, at + 1 - high);
  };
  std::string text;
  text.reserve(bytes.size() / 2);
  for (std::size_t at = 0; at < bytes.size(); at += 2) {
    char32_t code = unit_at(at);
    if ((code & 0xFC00U) == 0xD800U && (unit_at(at + 2) & 0xFC00U) == 0xDC00U) {
      at += 2;
      code = 0x10000U + ((code & 0x3FFU) << 10U | (unit_at(at) & 0x3FFU));
    } else if ((code & 0xF800U) == 0xD800U) {
      code = kReplacement;
    }
    append_utf8(text, code);
  }
  return text;
}

// Zero if no UTF-8 character starts at `at`.
std::size_t utf8_length(std::string_view text, std::size_t at) {
  const unsigned lead = byte_at(text, at);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(text, at + i) & 0xC0U) != 0x80U) return 0;
  }
  return length;
}

char32_t from_windows_1252(unsigned byte) {
  constexpr std::u32string_view kFrom0x80 = U"€�‚ƒ„…†‡ˆ‰Š‹Œ�Ž��‘’“”•–—˜™š›œ�žŸ";
  return byte < 0xA0 ? kFrom0x80[byte - 0x80] : byte;
}

// Byte by byte, since one log can hold the output of programs that disagree.
void mend_utf8(std::string& text) {
  std::string mended;
  std::size_t copied = 0;
  for (std::size_t at = 0; at < text.size();) {
    if (const std::size_t length = utf8_length(text, at)) {
      at += length;
      continue;
    }
    mended.append(text, copied, at - copied);
    append_utf8(mended, from_windows_1252(byte_at(text, at)));
    copied = ++at;
  }
  if (copied > 0) text = std::move(mended.append(text, copied));
}

// The length of the terminal's escape sequence with which `text` starts. It never spans lines.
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

void drop_terminal_marks(std::string& text) {
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (rest.front() == '\x1B') {
      at += escape_length(rest);
    } else if (rest.front() == '\r') {
      while (byte_at(text, at) == '\r') ++at;
      if (byte_at(text, at) != '\n') text[kept++] = '\n';
    } else if (rest.starts_with(kByteOrderMark)) {  // Joined files hold several.
      at += kByteOrderMark.size();
    } else {
      text[kept++] = text[at++];
    }
  }
  text.resize(kept);
}

}  // namespace

std::string plain_text(std::string bytes, std::string_view origin) {
  if (const auto high = high_byte_of_utf16(bytes)) {
    if (bytes.size() % 2 != 0) {
      throw bad_input_at({std::string(origin)}, "the UTF-16 text is cut off within a character",
                         "Save the file again");
    }
    bytes = from_utf16(bytes, *high);
  }
  mend_utf8(bytes);
  const auto holds = [&](auto mark) { return bytes.find(mark) != std::string::npos; };
  if (holds('\r') || holds('\x1B') || holds(kByteOrderMark)) drop_terminal_marks(bytes);
  return bytes;
}

}  // namespace perfsheriff
