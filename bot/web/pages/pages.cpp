#include "bot/web/pages/pages.h"

#include <array>

#include "bot/web/assets.h"
#include "core/base/text.h"
#include "core/base/version.h"

namespace perfsheriff::web {
namespace {

struct Section {
  const char* name;
  std::string_view path;
};

constexpr auto kSections = std::to_array<Section>({{"Overview", "/"},
                                                   {"Cases", "/cases"},
                                                   {"Series", "/series"},
                                                   {"Compare", "/compare"},
                                                   {"Testbeds", "/testbeds"}});

// A hash of all static files. It is appended to their URLs, so that browsers can cache them.
const std::string& assets_hash() {
  static const std::string stamp = [] {
    std::string hashes;
    for (const auto& [name, bytes] : assets()) hashes += short_hash(bytes);
    return short_hash(hashes);
  }();
  return stamp;
}

}  // namespace

Page problem_page(int status, const std::string& text) {
  return {
      "problem", status == 404 ? "Not found" : "That cannot be shown", {{"text", text}}, status};
}

ServerResponse render_page(const Page& page, const Config& config, const ServerRequest& request,
                           bool signed_in) {
  const std::string root = base_path(config.server.url);
  const bool authorized = !page.for_stranger;
  View::List sections;
  for (const auto& [name, path] : kSections) {
    const bool current = path == "/" ? request.path == path : request.path.starts_with(path);
    if (authorized) sections.push_back({{"name", name}, {"path", path}, {"current", current}});
  }
  View view = page.view;
  view.set("root", root).set("title", page.title);
  Html content = render_template(page.template_name, view);
  const View layout{{"root", root},
                    {"title", page.title},
                    {"project", authorized ? config.project.name : ""},
                    {"version", authorized ? version() : ""},
                    {"sections", std::move(sections)},
                    {"signed_in", signed_in},
                    {"stamp", assets_hash()},
                    {"draws", page.has_charts},
                    {"content", std::move(content)}};
  return {page.status, render_template("layout", layout).markup, "text/html; charset=utf-8"};
}

}  // namespace perfsheriff::web
