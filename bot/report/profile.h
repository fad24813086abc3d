// Renders the difference between the profiles of two builds ("Where the time went"), as Markdown,
// for a terminal or as JSON.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "bot/model/comparison.h"
#include "core/base/json.h"

namespace perfsheriff::report {

// "Most of the added time is in `aten::fill_`.", in Markdown, from the first profile that has a
// change. Empty if none has.
std::string profile_summary(std::span<const ProfileDifference> differences);
// Markdown. Each profile gets a table of at most `rows` changes, or a sentence that says why it has
// none.
std::string profile_tables(std::span<const ProfileDifference> differences, std::size_t rows);

// For a terminal. Each profile starts with a blank line.
std::string profile_text(std::span<const ProfileDifference> differences);
// A JSON array. docs/comparing.md lists the keys.
Json profile_json(std::span<const ProfileDifference> differences);

}  // namespace perfsheriff::report
