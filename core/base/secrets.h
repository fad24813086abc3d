// Which values are secrets, and how they are kept out of a stream. `redact` in log.h does the rest.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace perfsheriff {

// Whether a variable's name says that it holds a secret: HF_TOKEN and DB_PASS do, but MAX_TOKENS,
// PASS_COUNT and TOKEN_FILE do not.
bool is_secret_name(std::string_view name);
// Whether its value is one, too. Some names also fit settings, such as SORT_KEY=name.
bool is_secret(std::string_view name, std::string_view value);
// Whether the text holds a URL with a user or a password.
bool has_url_credentials(std::string_view text);

// From now on `redact` hides the values of the variables that have secret names, and the
// credentials of any URL among the values. It also hides their usual encodings.
void register_secret_variables(const std::map<std::string, std::string>& variables);

// Redacts text that arrives in pieces, any of which may end in the middle of a secret.
class StreamRedactor {
 public:
  // Returns the lines that are now complete, and holds the rest back.
  std::string add(std::string_view text);
  // Returns what was held back.
  std::string finish();

 private:
  std::string pending_;
};

}  // namespace perfsheriff
