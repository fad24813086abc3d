#include "bot/sources/catalog.h"

#include "bot/config/setting.h"
#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/text.h"

namespace perfsheriff {

std::unique_ptr<Catalog> make_catalog(const Config& config) {
  switch (config.nightly.source) {
    case SourceKind::Pip:
      return make_pip_catalog(config);
    case SourceKind::Releases:
      return make_release_catalog(config);
    case SourceKind::Workflow:
      return make_workflow_catalog(config);
    case SourceKind::Command:
      return make_command_catalog(config);
    case SourceKind::Git:
      break;
  }
  throw bad_input("this needs published builds, and nightly.source is git");
}

bool is_version_name(std::string_view text) {
  constexpr std::size_t kLongest = 200;
  return text.size() <= kLongest && is_made_of(text, "._+-!=:@/~") &&
         is_made_of(text.substr(0, 1), "");
}

std::string stderr_tail(std::string_view errors) {
  constexpr std::size_t kLongest = 1000;
  return printable(tail_of(trim(redact(errors)), kLongest));
}

}  // namespace perfsheriff
