# shellcheck shell=bash
#
# The history of the demo's project, as functions to call in a copy of textkit/. Its authors are
# placeholders.

authors=(a b c d)
commits=0

commit() {
  local letter=${authors[commits++ % ${#authors[@]}]}
  local name="Example Author ${letter^^}" email="author-$letter@example.com"
  git add --all
  git -c user.name="$name" -c user.email="$email" commit --quiet --message "$1"
}

# edit SUBJECT SED_SCRIPT
edit() {
  sed --in-place "$2" textkit.h textkit.cpp
  commit "$1"
}

# add SUBJECT SIGNATURE LINE...
add() {
  echo "$2;" >>textkit.h
  printf '\n%s {\n%s\n}\n' "$2" "$(printf '  %s\n' "${@:3}")" >>textkit.cpp
  commit "$1"
}

# document SUBJECT LINE
document() {
  printf '%s\n\n' "$2" >>README.md
  commit "$1"
}

first_day() {
  git init --quiet --initial-branch=main
  commit "Split, count and compare words"
}

# Thirty ordinary changes. One of them turns a hash table into a tree.
second_day() {
  document "Start a README" "# textkit"
  add "Add is_blank" "bool is_blank(char c)" "return c == ' ' || c == '\t';"
  add "Add trim_left" "std::string_view trim_left(std::string_view text)" \
    "while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);" "return text;"
  edit "Name the result of split_words" 's/\bout\b/words/g'
  add "Add trim_right" "std::string_view trim_right(std::string_view text)" \
    "while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);" "return text;"
  add "Add trim" "std::string_view trim(std::string_view text)" \
    "return trim_left(trim_right(text));"
  document "Say how to build" "Compile textkit.cpp with your program, as C++20."
  edit "Treat line ends as blanks" "s/c == ' ' ||/& c == '\\\\n' ||/"
  add "Add count_lines" "std::size_t count_lines(std::string_view text)" \
    "return std::count(text.begin(), text.end(), '\n');"
  edit "Spell out the diagonal in edit_distance" 's/\bdiag\b/diagonal/g'
  add "Add to_lower" "std::string to_lower(std::string text)" \
    "for (char& c : text) c = c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;" "return text;"
  edit "Increment the count directly" 's/counts\[w\] += 1/++counts[w]/'
  document "Warn that words are views" "Words are views: keep the text alive while you use them."
  add "Add join" "std::string join(const std::vector<std::string_view>& words)" \
    "std::string text;" \
    'for (const auto word : words) text.append(text.empty() ? "" : " ").append(word);' \
    "return text;"
  add "Add squeeze" "std::string squeeze(std::string_view text)" "return join(split_words(text));"
  edit "Start the first row from an unsigned zero" 's/row.end(), 0)/row.end(), std::size_t{0})/'
  add "Add vocabulary_size" "std::size_t vocabulary_size(std::string_view text)" \
    "return count_words(split_words(text)).size();"
  edit "Name the word in count_words" 's/\bw\b/word/g'
  edit "List word counts in a stable order" 's/unordered_map/map/'
  add "Add is_typo" "bool is_typo(std::string_view a, std::string_view b)" \
    "return edit_distance(a, b) == 1;"
  document "Describe edit_distance" "edit_distance counts insertions, deletions and replacements."
  add "Add repeat" "std::string repeat(std::string_view text, int times)" \
    "std::string all;" "while (times-- > 0) all += text;" "return all;"
  edit "Warn when word counts are discarded" 's/^WordCounts count_words.*;$/[[nodiscard]] &/'
  add "Add first_line" "std::string_view first_line(std::string_view text)" \
    "return text.substr(0, text.find('\n'));"
  edit "Allow two slips in a typo" 's/edit_distance(a, b) == 1/a != b \&\& edit_distance(a, b) <= 2/'
  add "Add reversed" "std::string reversed(std::string_view text)" \
    "return {text.rbegin(), text.rend()};"
  add "Add is_palindrome" "bool is_palindrome(std::string_view text)" \
    "return reversed(text) == text;"
  edit "Treat carriage returns as blanks" "s/c == ' ' ||/& c == '\\\\r' ||/"
  document "Say that only ASCII is folded" "to_lower folds ASCII letters only."
  edit "Describe the library in its header" 's/^\/\/ Small tools for plain text/&: words, lines, typos/'
}
