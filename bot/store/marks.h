// When something last happened, and how it went.
#pragma once

#include <optional>
#include <string>

#include "bot/store/store.h"

namespace perfsheriff {

struct Mark {
  enum class Name {
    Poll,         // The text is why it failed, if it did.
    GoodPoll,     // The text is the tip.
    BadPoll,      // One that failed for a mistake in the configuration, which is the text.
    NewBuild,     // A poll found another tip.
    GoodNight,    // A nightly gave results.
    CommentPoll,  // The text is why it failed, if it did.
    Bookmarks,    // The text is how far comments have been read.
    Step,         // The text names the last try at an event.
  };

  Time time;
  std::string text;
};

constexpr auto names_of(Mark::Name) {
  return names("poll", "good_poll", "bad_poll", "new_build", "good_night", "comment_poll",
               "bookmarks", "step");
}

namespace marks {

void set(Store& store, Mark::Name name, const Mark& mark);
std::optional<Mark> find(Store& store, Mark::Name name);

}  // namespace marks
}  // namespace perfsheriff
