#include "core/base/saved_text.h"

#include <algorithm>

#include <unicode/ucnv.h>
#include <unicode/ucnv_cb.h>
#include <unicode/ucsdet.h>
#include <unicode/unistr.h>

#include "core/base/error.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
// ICU counts the length of a string in 32 bits.
constexpr std::size_t kLongestEncodedText = std::size_t{512} << 20;

unsigned byte_at(std::string_view text, std::size_t at) {
  return at < text.size() ? static_cast<unsigned char>(text[at]) : 0U;
}

// ICU is asked only whether this is UTF-16, which the first characters show. Its choice among
// the 8-bit encodings is statistical, and would let one row change how another is read.
std::string charset_of(std::string_view bytes) {
  constexpr int kSure = 50;
  const std::string_view start = bytes.substr(0, 32);
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUCharsetDetectorPointer detector(ucsdet_open(&status));
  ucsdet_setText(detector.getAlias(), start.data(), static_cast<int>(start.size()), &status);
  const UCharsetMatch* match = ucsdet_detect(detector.getAlias(), &status);
  const bool sure = match != nullptr && ucsdet_getConfidence(match, &status) >= kSure;
  const std::string_view name = sure ? ucsdet_getName(match, &status) : "";
  return std::string(name.starts_with("UTF-16") ? name : "UTF-8");
}

// ICU calls this for bytes that are not UTF-8. One log can hold the output of programs that
// disagree on the encoding.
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
  const std::string charset = charset_of(bytes);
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
  const auto is_ascii = [](unsigned char byte) { return byte > 0 && byte < 0x80; };
  if (!std::ranges::all_of(bytes, is_ascii)) decode_to_utf8(bytes, origin);
  const auto holds = [&](auto mark) { return bytes.find(mark) != std::string::npos; };
  if (holds('\r') || holds('\x1B') || holds(kByteOrderMark)) drop_terminal_marks(bytes);
  return bytes;
}

}  // namespace perfsheriff
