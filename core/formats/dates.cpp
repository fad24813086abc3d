#include "core/formats/dates.h"

#include <cmath>
#include <ctime>

#include "core/base/names.h"
#include "core/base/text.h"
#include "core/formats/numbers.h"

namespace perfsheriff {
namespace {

// Matched after "/", ".", "-" and "," were replaced by spaces. Unix times count as the first
// format.
constexpr auto kDayFormats =
    names("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%d %b %Y", "%d %b %y",
          "%b %d %Y", "%a %d %b %Y", "%a %b %d %Y");

// Parses " 09:30", "T09:30:00.25+02:00" or " 9:30 PM". Empty text is midnight.
std::optional<double> seconds_into_day(const char* text) {
  if (*text == '\0') return 0;
  if (*text == 'T' || *text == ',') ++text;
  for (const char* format : {" %I:%M:%S %p", " %I:%M %p", " %H:%M:%S", " %H:%M"}) {
    std::tm parts{};
    const char* rest = ::strptime(text, format, &parts);
    if (rest == nullptr) continue;
    std::string_view zone = rest;
    const std::string_view fraction = zone.substr(0, zone.find_first_not_of(".0123456789"));
    zone = trim(zone.substr(fraction.size()));
    const std::string offset(zone);
    if (!offset.empty() && offset != "UTC" && offset != "GMT" &&
        ::strptime(offset.c_str(), "%z", &parts) == nullptr) {
      return std::nullopt;
    }
    return static_cast<double>(parts.tm_hour * 3600 + parts.tm_min * 60 + parts.tm_sec -
                               parts.tm_gmtoff) +
           parse_double(fraction).value_or(0);
  }
  return std::nullopt;
}

std::optional<double> read_date(const std::string& cell, std::string_view format) {
  if (const std::optional<double> number = parse_double(cell)) {
    return format == kDayFormats[0] && std::isfinite(*number) ? number : std::nullopt;
  }
  std::string spaced = cell;
  for (char& letter : spaced) {
    if (letter == '/' || letter == '.' || letter == '-' || letter == ',') letter = ' ';
  }
  std::tm parts{};
  const char* rest = ::strptime(spaced.c_str(), std::string(format).c_str(), &parts);
  // %Y also accepts a two-digit year, which must not match here.
  if (rest == nullptr || parts.tm_year < 0) return std::nullopt;
  const std::optional<double> time = seconds_into_day(cell.c_str() + (rest - spaced.c_str()));
  if (!time) return std::nullopt;
  return static_cast<double>(::timegm(&parts)) + *time;
}

}  // namespace

std::vector<std::vector<double>> read_dates(std::span<const std::string> cells) {
  std::vector<std::vector<double>> readings;
  for (const std::string_view format : kDayFormats) {
    std::vector<double> times;
    for (const std::string& cell : cells) {
      const std::optional<double> time = read_date(cell, format);
      if (!time) break;
      times.push_back(*time);
    }
    if (times.size() == cells.size()) readings.push_back(std::move(times));
  }
  return readings;
}

}  // namespace perfsheriff
