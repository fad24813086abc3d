#include "bot/cli/since.h"

#include "bot/sources/git/mirrors.h"
#include "bot/sources/source.h"

namespace perfsheriff {

SinceRef::SinceRef(const Config& config, const std::string& ref)
    : ref_(resolve_build(config, ref)) {
  if (!is_published(ref_.revision)) history_ = project_mirror(config).history();
}

bool SinceRef::precedes(const std::string& commit, std::int64_t position) const {
  if (!history_) return position > ref_.position;
  return !history_->has(commit) || history_->merge_base(commit, ref_.revision.commit) != commit;
}

bool SinceRef::precedes(const Case& c) const {
  const Revision& changed = c.culprit ? c.culprit->after : c.affected.revision;
  return !c.stall && precedes(changed.commit, c.affected.position);
}

}  // namespace perfsheriff
