// A step does no I/O. What it must know from git or GitHub it stores as a lookup; a worker answers,
// and the answer is the next event.
//
// A question is a struct with a codec (core/base/codec.h), a `kKind` and an `Answer` type.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "bot/domain/owner.h"
#include "core/base/codec.h"

namespace perfsheriff {

struct Lookup {
  Id id = 0;
  Owner owner;
  std::string kind;
  std::string question;
  int attempts = 0;

  bool settled = false;
  std::optional<std::string> answer;  // Unset, once it is settled, if it failed for good.
  std::string failure;
  bool bad_input = false;
};

template <class Question>
Lookup lookup_of(Owner owner, const Question& question) {
  return {.owner = owner, .kind = Question::kKind, .question = encode(question)};
}

// Who answers which kind of question. An answerer may block, and throws Error.
using Answerers = std::map<std::string, std::function<std::string(const std::string& question)>>;

template <class Question, class Function>
void add_answerer(Answerers& answerers, Function function) {
  answerers[Question::kKind] = [function = std::move(function)](const std::string& question) {
    return encode<typename Question::Answer>(function(decode<Question>(question)));
  };
}

}  // namespace perfsheriff
