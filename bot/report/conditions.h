// In which cells of its suite's matrix a change shows.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <string_view>

#include "bot/report/explained.h"

namespace perfsheriff {

// Sets other people's text apart, as markdown::code does.
using Quote = std::function<std::string(std::string_view)>;

// "Only when `precision=amp` and `deterministic=on`.", and where that is not the whole truth, the
// rest of it. Empty unless some cell was measured and found unchanged.
std::string conditions_in_words(const Conditions& conditions, const Quote& quote);

// The functions below give Markdown, with at most that many rows.

// The first finding's benchmark in each cell of the matrix.
std::string matrix_table(const Case& c, const Explained& explained, std::size_t rows);
// The cells of which nothing is known, and why.
std::string unmeasured_list(const Case& c, const Explained& explained, const Config& config,
                            std::size_t rows);

}  // namespace perfsheriff
