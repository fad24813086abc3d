// The XML reporter (--reporter xml), whose times are in nanoseconds. Elements are parsed one at a
// time, which takes little memory and keeps the results from before a crash.
#include <algorithm>

#include <pugixml.hpp>

#include "core/base/text.h"
#include "core/formats/numbers.h"
#include "core/formats/reader.h"
#include "core/formats/readers/catch2.h"

namespace perfsheriff {
namespace {

constexpr std::string_view kBenchmarkEnd = "</BenchmarkResults>";

// The `name` attribute of the start tag at the beginning of `text`. The missing end tag is a parse
// error, but pugixml keeps what it read before.
std::string name_in_tag(std::string_view text) {
  const std::string_view tag = text.substr(0, text.find('<', 1));
  pugi::xml_document xml;
  xml.load_buffer(tag.data(), tag.size());
  return xml.first_child().attribute("name").value();
}

void read_benchmark(const Document& document, std::string_view element, Catch2Benchmark& into) {
  pugi::xml_document xml;
  const pugi::xml_parse_result parsed = xml.load_buffer(element.data(), element.size());
  if (!parsed) {
    throw document.error_at(element, fmt::format("the XML is broken: {}", parsed.description()));
  }
  const pugi::xml_node node = xml.first_child();
  into.name = node.attribute("name").value();
  into.failure = node.child("failed").attribute("message").value();
  const pugi::xml_attribute mean = node.child("mean").attribute("value");
  if (!mean) return;
  const std::optional<double> figure = parse_double(mean.value());
  if (!figure) {
    throw document.error_at(element, quote(mean.value()) + " is not a number",
                            "Run the benchmark with LC_ALL=C");
  }
  into.mean_seconds = parse_unit("ns").to_base(*figure);
}

void read_catch2_xml(const Document& document, Collector& collector) {
  const std::string_view text = document.text;
  const std::size_t root = std::min(text.find("<Catch2TestRun"), text.find("<Catch "));
  std::vector<Catch2Benchmark> benchmarks;
  std::string test_case;
  std::vector<std::string> sections;
  bool closed = root == kNpos;
  for (std::size_t at = root; at != kNpos; at = text.find('<', at + 1)) {
    const std::string_view rest = text.substr(at);
    if (rest.starts_with("<Catch")) closed = false;
    if (rest.starts_with("</Catch2TestRun>") || rest.starts_with("</Catch>")) closed = true;
    if (rest.starts_with("<TestCase ")) test_case = name_in_tag(rest);
    if (rest.starts_with("<Section ")) sections.push_back("/" + name_in_tag(rest));
    if (rest.starts_with("</Section>") && !sections.empty()) sections.pop_back();
    if (!rest.starts_with("<BenchmarkResults ")) continue;
    const std::size_t end = rest.find(kBenchmarkEnd);
    if (end == kNpos) break;
    benchmarks.push_back({test_case, join(sections, "")});
    read_benchmark(document, rest.substr(0, end + kBenchmarkEnd.size()), benchmarks.back());
    at += end;
  }
  add_benchmarks(benchmarks, collector);
  if (!closed) throw document.cut_off_at(text.substr(text.find_last_not_of(" \n")));
}

}  // namespace

const TextReader kCatch2XmlReader{"catch2", read_catch2_xml};

}  // namespace perfsheriff
