#pragma once

#include <map>
#include <string>
#include <string_view>

namespace perfsheriff {

// Whether a variable's name says that it holds a secret: HF_TOKEN and DB_PASS do, but MAX_TOKENS,
// PASS_COUNT and TOKEN_FILE do not.
bool is_secret_name(std::string_view name);
// Like `is_secret_name`, but uses the value to rule out ordinary settings such as SORT_KEY=name.
bool is_secret(std::string_view name, std::string_view value);
// Whether the text holds a URL with a user or a password.
bool has_url_credentials(std::string_view text);

// Makes `redact` mask the values of secret variables, and the credentials of any URL among the
// values. Their common encodings (percent, Base64, shell and JSON quoting) are masked too.
void register_secret_variables(const std::map<std::string, std::string>& variables);

// Redacts text that arrives in chunks, where a secret may be split between two chunks.
class StreamRedactor {
 public:
  // Returns the redacted complete lines, and buffers the rest.
  std::string add(std::string_view text);
  // Returns the redacted remainder.
  std::string finish();

 private:
  std::string pending_;
};

}  // namespace perfsheriff
