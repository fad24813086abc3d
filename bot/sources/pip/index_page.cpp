#include "bot/sources/pip/index_page.h"

#include <algorithm>
#include <map>

#include "bot/github/objects.h"
#include "bot/net/url.h"
#include "bot/sources/pip/pep440.h"
#include "core/base/error.h"
#include "core/base/json.h"
#include "core/base/numbers.h"
#include "core/base/text.h"

namespace perfsheriff {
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
  return to_lower(percent_decode(trim(plain.substr(plain.rfind('/') + 1))));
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

}  // namespace perfsheriff
