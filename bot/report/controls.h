#pragma once

#include <span>
#include <string>

#include "bot/analysis/trade_off.h"
#include "bot/config/config.h"

namespace perfsheriff {

// Which of the rows the rules make controls of others, and which others those discount.
Controls controls_of(std::span<const Comparison> rows, const Config& config);

// "its control, eager, is 10.0% slower too". Plain text.
std::string discount_in_words(const Series& series, const Discount& discount);

// A warning in plain text, or nothing if each control was found.
std::string unknown_controls(const Controls& controls);

}  // namespace perfsheriff
