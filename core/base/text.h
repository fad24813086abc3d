// String functions: splitting and joining, globs, truncation, quoting, hashing and encodings.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace perfsheriff {

std::string_view trim(std::string_view text);
std::string to_lower(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

// "1 build", "2 builds".
std::string pluralize(std::size_t count, std::string_view noun);

// Only `*` and `?` are wildcards, and `*` also matches `/`.
bool glob_match(std::string_view glob, std::string_view text);

// At most `bytes` from the start or the end of the text. Never splits a UTF-8 character.
std::string_view first_bytes(std::string_view text, std::size_t bytes);
std::string_view last_bytes(std::string_view text, std::size_t bytes);

// Escapes control characters, including newlines, so that untrusted text cannot control a terminal
// or forge a log line.
std::string printable(std::string_view text);

// The hint for an unknown word: "Did you mean 'x'? Valid: x, y, z".
std::string suggest(std::string_view word, std::span<const std::string_view> valid);

}  // namespace perfsheriff
