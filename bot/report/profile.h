// "Where the time went". All of it is Markdown, and empty where there is nothing to say.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "bot/domain/profile_difference.h"

namespace perfsheriff {

// The cells that a terminal's table has too: "4.10 ms" and "12 → 48".
std::string time_cell(std::optional<double> seconds);
std::string calls_cell(const ProfileChange& change);

// "Most of the added time is in `aten::fill_`.", of the first profile that names something.
std::string profile_summary(std::span<const ProfileDifference> differences);

// For each profile a table of at most `rows` changes, or else a sentence that says why it has none.
std::string profile_tables(std::span<const ProfileDifference> differences, std::size_t rows);

}  // namespace perfsheriff
