// When something last happened, and how it went.
#pragma once

#include <optional>
#include <string>

#include "bot/store/store.h"

namespace perfsheriff {

struct Mark {
  enum class Name {
    Poll,           // The text is why it failed, if it did.
    GoodPoll,       // The text is the tip.
    BadPoll,        // One that failed for a mistake in the configuration, which is the text.
    NewBuild,       // A poll found another tip.
    GoodNight,      // A nightly gave results.
    CommentPoll,    // The text is why it failed, if it did.
    Bookmarks,      // The text is how far comments have been read.
    Step,           // The text names the last try at an event.
    Quiet,          // A poll found a git branch whose tip had been measured.
    ConfigFile,     // The text is the name of the file that the store belongs to.
    Project,        // The text names the project and the branch that it belongs to.
    LostRanges,     // The text lists the commits named by open issues that the store had lost.
    Restored,       // The store was put back from a backup.
    UnstableBuild,  // Builds of one commit differed by chance. The text is the case that says so.
  };

  Time time;
  std::string text;
};

constexpr auto names_of(Mark::Name) {
  return names("poll", "good_poll", "bad_poll", "new_build", "good_night", "comment_poll",
               "bookmarks", "step", "quiet", "config_file", "project", "lost_ranges", "restored",
               "unstable_build");
}

namespace marks {

void set(Store& store, Mark::Name name, const Mark& mark);
std::optional<Mark> find(Store& store, Mark::Name name);

}  // namespace marks
}  // namespace perfsheriff
