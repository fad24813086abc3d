#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bot/config/config.h"
#include "bot/report/explained.h"

namespace perfsheriff {

// The result as TorchBench's bisector writes it, with our own keys beside its keys. Each list holds
// at most `rows` things, so a shorter text is still valid JSON.
std::string result_json(const Case& c, const Explained& explained, const Config& config,
                        std::size_t rows);

// Rows as its `also_moved` has them.
std::string rows_json(const std::vector<Comparison>& rows);
// Its `signals`, all of them.
std::string signals_json(const std::vector<Finding>& findings);

}  // namespace perfsheriff
