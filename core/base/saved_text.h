#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// Cleans up text that was saved by PowerShell, Notepad, a spreadsheet or a terminal. The input may
// be UTF-8, UTF-16 or Windows-1252. The result is valid UTF-8 with \n line endings, and without
// byte-order marks or colour codes. Throws bad input, naming `origin`, for truncated UTF-16.
std::string normalize_text(std::string bytes, std::string_view origin);

}  // namespace perfsheriff
