// Text as people save it: through PowerShell, Notepad, a spreadsheet or a terminal's log.
#pragma once

#include <string>
#include <string_view>

namespace perfsheriff {

// The same text in valid UTF-8 with \n line ends, and with no byte-order mark or colour codes.
// Reads UTF-8, UTF-16 and Windows-1252. Throws bad input, naming `origin`, if UTF-16 is cut off.
std::string plain_text(std::string bytes, std::string_view origin);

}  // namespace perfsheriff
