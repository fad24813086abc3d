// Puts into words what changed in the machine code, and what the layout test found
// (bot/model/code_finding.h). The wording states only what was seen in the binaries.
//
// Each function returns Markdown, or an empty string if it has nothing to say.
#pragma once

#include <cstddef>
#include <string>

#include "bot/model/code_finding.h"
#include "core/base/json.h"

namespace perfsheriff::report {

// A sentence or two for the top of a report: "`mix` now spills 192 bytes, with 32 registers instead
// of 60." If the code has only moved, it gives the outcome of the layout test, and what to do.
std::string code_summary(const CodeFinding& finding);

// A collapsed section with at most `rows` functions, excerpts of their instructions, and remarks on
// what could not be read.
std::string code_section(const CodeFinding& finding, std::size_t rows);

// Adds the keys `code` and `layout` to a result, unless they would be empty.
void add_code_json(Json& result, const CodeFinding& finding, std::size_t rows);

}  // namespace perfsheriff::report
