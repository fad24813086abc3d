#include "bot/sources/pip/packaging.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include <fmt/core.h>

#include "bot/config/value.h"
#include "bot/github/objects.h"
#include "bot/net/url.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff::sources {
namespace {

// Each method consumes a token from the front of the text, or leaves the text unchanged.
struct Scanner {
  std::string_view rest;

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  bool separator() { return take(".") || take("-") || take("_"); }

  std::optional<std::uint64_t> number_after(std::string_view mark) {
    Scanner ahead = *this;
    if (!ahead.take(mark)) return std::nullopt;
    std::uint64_t number = 0;
    const char* end = std::to_address(rest.end());
    const auto [stop, error] = std::from_chars(std::to_address(ahead.rest.begin()), end, number);
    if (error != std::errc()) return std::nullopt;
    rest = {stop, end};
    return number;
  }

  // Reads a segment such as ".dev3", "-DEV.3" or "dev". List longer spellings first.
  std::optional<std::uint64_t> segment(std::initializer_list<std::string_view> spellings) {
    Scanner ahead = *this;
    ahead.separator();
    if (std::ranges::none_of(spellings, [&](auto word) { return ahead.take(word); })) {
      return std::nullopt;
    }
    ahead.separator();
    *this = ahead;
    return number_after("").value_or(0);
  }
};

bool is_number(std::string_view text) {
  return text.find_first_not_of("0123456789") == std::string_view::npos;
}

std::optional<std::string> normal_local(std::string text) {
  std::ranges::replace(text, '-', '.');
  std::ranges::replace(text, '_', '.');
  std::vector<std::string> parts;
  for (std::string_view part : split(text, '.')) {
    if (!is_made_of(part, "")) return std::nullopt;
    if (is_number(part)) part.remove_prefix(std::min(part.find_first_not_of('0'), part.size() - 1));
    parts.emplace_back(part);
  }
  if (parts.empty()) return std::nullopt;
  return join(parts, ".");
}

auto sort_key(const PythonVersion& version) {
  std::vector<std::uint64_t> release = version.release;
  while (!release.empty() && release.back() == 0) release.pop_back();
  // 1.0.dev1 comes before 1.0a1, and that before 1.0.
  const int stage = version.pre ? 1 : version.dev && !version.post ? 0 : 2;
  // In a local version, numbers sort after words. A longer number is larger.
  std::vector<std::pair<std::size_t, std::string_view>> local;
  if (!version.local.empty()) {
    for (const std::string_view part : split(version.local, '.')) {
      local.emplace_back(is_number(part) ? part.size() : 0, part);
    }
  }
  return std::tuple(version.epoch, release, stage, version.pre, version.post, !version.dev,
                    version.dev, local);
}

bool starts_alike(PythonVersion one, PythonVersion other, std::size_t numbers) {
  one.release.resize(numbers);
  other.release.resize(numbers);
  return one.release == other.release;
}

// Returns nothing if the specifier is invalid.
std::optional<bool> satisfies_one(const PythonVersion& whole, std::string_view specifier) {
  const std::string_view sign = specifier.substr(0, specifier.find_first_not_of("<>=!~"));
  specifier.remove_prefix(sign.size());
  const bool is_prefix = specifier.ends_with(".*");
  if (is_prefix) specifier.remove_suffix(2);
  const std::optional<PythonVersion> bound = PythonVersion::parse(specifier);
  if (!bound) return std::nullopt;
  if (sign == "===") return whole == *bound;
  // 2.1.0+cu121 satisfies "==2.1.0".
  const PythonVersion version = bound->local.empty() ? whole.without_local() : whole;
  const std::size_t numbers = bound->release.size();
  const bool same = is_prefix ? starts_alike(version, *bound, numbers) : version == *bound;
  if (sign == "==") return same;
  if (sign == "!=") return !same;
  if (sign == "~=") return version >= *bound && starts_alike(version, *bound, numbers - 1);
  if (sign == ">=") return version >= *bound;
  if (sign == "<=") return version <= *bound;
  // Pre-releases of 2.1 do not satisfy "<2.1", and its post-releases do not satisfy ">2.1".
  const bool same_release =
      starts_alike(version, *bound, std::max(numbers, version.release.size()));
  if (sign == ">") return version > *bound && !(same_release && version.post && !bound->post);
  if (sign == "<")
    return version < *bound && (!same_release || bound->pre || bound->dev || bound->post);
  return std::nullopt;
}

}  // namespace

std::optional<PythonVersion> PythonVersion::parse(std::string_view text) {
  const std::string lower = to_lower(trim(text));
  Scanner in{lower};
  in.take("v");
  PythonVersion version;
  std::optional<std::uint64_t> number = in.number_after("");
  if (number && in.take("!")) {
    version.epoch = *number;
    number = in.number_after("");
  }
  for (; number; number = in.number_after(".")) version.release.push_back(*number);
  if (version.release.empty()) return std::nullopt;

  if (const auto alpha = in.segment({"alpha", "a"})) {
    version.pre = {"a", *alpha};
  } else if (const auto beta = in.segment({"beta", "b"})) {
    version.pre = {"b", *beta};
  } else if (const auto candidate = in.segment({"preview", "pre", "rc", "c"})) {
    version.pre = {"rc", *candidate};
  }
  version.post = in.number_after("-");
  if (!version.post) version.post = in.segment({"post", "rev", "r"});
  version.dev = in.segment({"dev"});
  if (in.rest.empty()) return version;

  const auto local = in.take("+") ? normal_local(std::string(in.rest)) : std::nullopt;
  if (!local) return std::nullopt;
  version.local = *local;
  return version;
}

std::string PythonVersion::text() const {
  std::string text = epoch == 0 ? "" : fmt::format("{}!", epoch);
  for (std::size_t i = 0; i < release.size(); ++i) {
    text += fmt::format("{}{}", i == 0 ? "" : ".", release[i]);
  }
  if (pre) text += fmt::format("{}{}", pre->first, pre->second);
  if (post) text += fmt::format(".post{}", *post);
  if (dev) text += fmt::format(".dev{}", *dev);
  return local.empty() ? text : text + "+" + local;
}

PythonVersion PythonVersion::without_local() const {
  PythonVersion version = *this;
  version.local.clear();
  return version;
}

std::weak_ordering PythonVersion::operator<=>(const PythonVersion& other) const {
  return sort_key(*this) <=> sort_key(other);
}

bool satisfies(const PythonVersion& version, std::string_view specifiers) {
  bool met = true;
  for (const std::string_view specifier : split(specifiers, ',')) {
    if (trim(specifier).empty()) continue;
    const std::optional<bool> answer = satisfies_one(version, trim(specifier));
    if (!answer) return true;
    met = met && *answer;
  }
  return met;
}

std::optional<std::vector<Requirement>> read_requirements(std::string_view metadata) {
  constexpr std::string_view kField = "requires-dist:";
  // A header may be folded over several lines.
  std::string text = replace_all(replace_all(to_lower(metadata), "\r\n", "\n"), "\r", "\n");
  text.resize(std::min(text.find("\n\n"), text.size()));  // The description follows.
  text = replace_all(replace_all(text, "\n ", " "), "\n\t", " ");
  if (text.find("metadata-version:") == std::string::npos) return std::nullopt;
  std::vector<Requirement> requirements;
  for (std::string_view line : split(text, '\n')) {
    if (!line.starts_with(kField)) continue;
    line = trim(line.substr(kField.size()));
    const std::size_t marker = std::min(line.find(';'), line.size());
    if (line.find("extra", marker) != std::string_view::npos) continue;
    const std::string_view name = line.substr(0, line.find_first_of(" \t[(<>=!~;@"));
    std::string specifiers(line.substr(name.size(), marker - name.size()));
    specifiers.erase(0, specifiers.find(']') + 1);
    std::erase_if(specifiers, [](char one) { return one == '(' || one == ')' || one == ' '; });
    if (name.empty()) continue;
    requirements.push_back({normal_package_name(name), specifiers, marker < line.size()});
  }
  return requirements;
}

namespace {

constexpr auto kNotFound = std::string_view::npos;
constexpr std::string_view kBlanks = " \t\r\n\f";

struct IndexFile {
  std::string name;  // In lower case.
  bool yanked = false;
  std::string pythons;  // The Python versions that it requires, such as ">=3.9".
  std::string metadata_link;
};

void skip_to(std::string_view& text, std::size_t at) {
  text.remove_prefix(std::min(at, text.size()));
}

std::string_view take_until(std::string_view& text, std::string_view stops) {
  const std::string_view taken = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(taken.size());
  return taken;
}

// Reads attributes up to the ">" that closes the tag. A quoted value may contain ">" too, as
// data-requires-python does.
std::map<std::string_view, std::string_view> take_attributes(std::string_view& html) {
  std::map<std::string_view, std::string_view> attributes;
  while (true) {
    skip_to(html, html.find_first_not_of(" \t\r\n\f/"));
    if (html.empty() || html.starts_with('>')) return attributes;
    std::string_view& value = attributes[take_until(html, " \t\r\n\f=>")];
    skip_to(html, html.find_first_not_of(kBlanks));
    if (!html.starts_with('=')) continue;
    skip_to(html, html.find_first_not_of(kBlanks, 1));
    if (html.starts_with('"') || html.starts_with('\'')) {
      const std::string_view quote = html.substr(0, 1);
      html.remove_prefix(1);
      value = take_until(html, quote);
      skip_to(html, 1);
    } else {
      value = take_until(html, " \t\r\n\f>");
    }
  }
}

std::string unescaped(std::string_view link) {
  std::string plain(link);
  for (const std::string_view plus : {"&#43;", "&#x2b;", "&#x2B;", "&plus;"}) {
    plain = replace_all(plain, plus, "+");
  }
  return replace_all(plain, "&amp;", "&");
}

// Like pip, this takes a file's name from its URL, and ignores the link's text.
std::string link_file_name(std::string_view link) {
  std::string plain = unescaped(link);
  plain.resize(std::min(plain.find_first_of("?#"), plain.size()));
  return to_lower(net::percent_decode(trim(plain.substr(plain.rfind('/') + 1))));
}

std::string unescape_comparisons(std::string_view attribute) {
  std::string text(attribute);
  for (const std::string_view less : {"&lt;", "&#60;", "&#x3c;"})
    text = replace_all(text, less, "<");
  for (const std::string_view more : {"&gt;", "&#62;", "&#x3e;"})
    text = replace_all(text, more, ">");
  return text;
}

std::string metadata_url(std::string_view link) {
  return std::string(trim(link.substr(0, link.find('#')))) + ".metadata";
}

std::vector<IndexFile> parse_html_page(std::string_view page) {
  const std::string lower = to_lower(page);
  std::vector<IndexFile> files;
  for (std::string_view html = lower; skip_to(html, html.find('<')), !html.empty();) {
    if (html.starts_with("<!--")) {
      skip_to(html, html.find("-->"));
    } else if (take_until(html, " \t\r\n\f>") == "<a") {
      auto attributes = take_attributes(html);
      files.push_back({link_file_name(attributes["href"]), attributes.contains("data-yanked"),
                       unescape_comparisons(attributes["data-requires-python"])});
      // PEP 714 renamed the attribute.
      const auto serves = [&](std::string_view key) {
        return attributes.contains(key) && attributes[key] != "false";
      };
      const std::string_view link = attributes["href"];
      if (!link.empty() && (serves("data-core-metadata") || serves("data-dist-info-metadata"))) {
        const auto start = static_cast<std::size_t>(link.data() - lower.data());
        files.back().metadata_link = metadata_url(unescaped(page.substr(start, link.size())));
      }
    }
  }
  return files;
}

std::vector<IndexFile> parse_json_page(std::string_view page, std::string_view origin) {
  const Json json = parse_json(page, origin);
  const std::string version = github::text_at(json, "/meta/api-version");
  const Json& listed = github::at(json, "/files");
  if (!listed.is_array() || (!version.empty() && !version.starts_with("1."))) {
    throw bad_input_at({std::string(origin)},
                       "this JSON is no list of files in version 1 of PEP 691",
                       "Check nightly.index_url");
  }
  std::vector<IndexFile> files;
  for (const Json& file : listed) {
    const Json& yanked = github::at(file, "/yanked");
    files.push_back({to_lower(github::text_at(file, "/filename")),
                     yanked.is_boolean() ? yanked.get<bool>() : yanked.is_string(),
                     github::text_at(file, "/requires-python")});
    for (const char* key : {"/core-metadata", "/dist-info-metadata"}) {
      const Json& served = github::at(file, key);
      if (served.is_object() || served == true) {
        files.back().metadata_link = metadata_url(github::text_at(file, "/url"));
      }
    }
  }
  return files;
}

// Returns N for the oldest glibc 2.N that a manylinux tag runs on (PEP 600).
std::optional<double> required_glibc_minor(std::string_view platform) {
  if (platform.starts_with("manylinux1_")) return 5;
  if (platform.starts_with("manylinux2010_")) return 12;
  if (platform.starts_with("manylinux2014_")) return 17;
  if (!platform.starts_with("manylinux_2_")) return std::nullopt;
  return parse_number(split(platform, '_').at(2));
}

bool fits_platform(std::string_view platform, const std::optional<Interpreter>& python) {
  if (platform == "any") return true;
  if (python && !platform.ends_with("_" + python->machine)) return false;
  if (platform.starts_with("linux_")) return true;
  const std::optional<int> glibc = python ? python->glibc_minor : kNewestGlibc;
  if (!glibc) return platform.starts_with("musllinux_");
  const std::optional<double> needed = required_glibc_minor(platform);
  return needed && *needed <= *glibc;
}

// Whether a wheel's tags suit the interpreter. Each tag may be a set, such as "py2.py3".
bool fits(std::string_view pythons, std::string_view abi, std::string_view platforms,
          const std::optional<Interpreter>& python) {
  const auto fits_machine = [&](std::string_view tag) { return fits_platform(tag, python); };
  const auto fits_python = [&](std::string_view tag) {
    const bool any_python = tag.starts_with("py3");
    if (!any_python && !tag.starts_with("cp3")) return false;
    if (!python) return true;
    const double minor = parse_number(tag.substr(3)).value_or(0);
    if (any_python) return minor <= python->minor;
    return std::ranges::any_of(split(abi, '.'), [&](std::string_view one) {
      if (one != "none" && one.ends_with('t') != python->free_threaded) return false;
      return one.starts_with("abi3") ? minor <= python->minor : minor == python->minor;
    });
  };
  return std::ranges::any_of(split(platforms, '.'), fits_machine) &&
         std::ranges::any_of(split(pythons, '.'), fits_python);
}

// NAME-VERSION[-BUILD]-PYTHON-ABI-PLATFORM.whl
std::optional<PythonVersion> version_of_wheel(std::string_view name, const std::string& package,
                                              const std::optional<Interpreter>& python) {
  const std::vector<std::string_view> parts = split(name.substr(0, name.rfind('.')), '-');
  const std::size_t count = parts.size();
  if ((count != 5 && count != 6) || normal_package_name(parts[0]) != package ||
      !fits(parts[count - 3], parts[count - 2], parts[count - 1], python)) {
    return std::nullopt;
  }
  return PythonVersion::parse(parts[1]);
}

// NAME-VERSION.tar.gz or .zip. In old archives, NAME may contain dashes too.
std::optional<PythonVersion> version_of_source(std::string_view name, const std::string& package) {
  const std::string_view ending = name.ends_with(".zip") ? ".zip" : ".tar.gz";
  if (!name.ends_with(ending)) return std::nullopt;
  name.remove_suffix(ending.size());
  const std::size_t dash = name.rfind('-');
  if (dash == kNotFound || normal_package_name(name.substr(0, dash)) != package)
    return std::nullopt;
  return PythonVersion::parse(name.substr(dash + 1));
}

}  // namespace

std::string normal_package_name(std::string_view name) {
  std::string normal;
  for (const char letter : to_lower(name)) {
    const bool separates = letter == '-' || letter == '_' || letter == '.';
    if (!separates || !normal.ends_with('-')) normal += separates ? '-' : letter;
  }
  return normal;
}

std::vector<IndexedVersion> read_index_page(std::string_view page, std::string_view package,
                                            const std::optional<Interpreter>& python,
                                            std::string_view origin) {
  if (page.starts_with("\xEF\xBB\xBF")) page.remove_prefix(3);
  const std::vector<IndexFile> files =
      trim(page).starts_with('{') ? parse_json_page(page, origin) : parse_html_page(page);
  const auto is_wheel = [](const IndexFile& file) { return file.name.ends_with(".whl"); };
  const bool has_wheels = std::ranges::any_of(files, is_wheel);
  const std::string name = normal_package_name(package);
  const std::optional<PythonVersion> release =
      python ? PythonVersion::parse(fmt::format("3.{}.{}", python->minor, python->micro))
             : std::nullopt;

  std::map<PythonVersion, IndexedVersion> found;
  for (const IndexFile& file : files) {
    if (is_wheel(file) != has_wheels || (release && !satisfies(*release, file.pythons))) continue;
    const std::optional<PythonVersion> version =
        has_wheels ? version_of_wheel(file.name, name, python) : version_of_source(file.name, name);
    if (!version) continue;
    IndexedVersion& one = found.try_emplace(*version, IndexedVersion{*version, true}).first->second;
    one.yanked &= file.yanked;
    if (one.metadata_link.empty()) one.metadata_link = file.metadata_link;
  }
  std::vector<IndexedVersion> versions;
  versions.reserve(found.size());
  for (auto& [version, one] : found) versions.push_back(std::move(one));
  return versions;
}

}  // namespace perfsheriff::sources
