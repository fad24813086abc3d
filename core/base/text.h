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

// Quotes any text as a single word of a shell command.
std::string shell_quote(std::string_view text);

// The first 80 bits of the SHA-256, in hex: short enough for a path, and long enough that
// accidental collisions do not occur.
std::string short_hash(std::string_view text);

// Cleans up text that was saved by PowerShell, Notepad, a spreadsheet or a terminal. The input may
// be UTF-8, UTF-16 or Windows-1252. The result is valid UTF-8 with \n line endings, and without
// byte-order marks or colour codes. Throws bad input, naming `origin`, for truncated UTF-16.
std::string normalize_text(std::string bytes, std::string_view origin);

}  // namespace perfsheriff
