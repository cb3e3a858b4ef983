#include "drivers/mysql/statements.h"

#include <algorithm>

#include "base/strings.h"

namespace syncline::mysql {
namespace {

using Effect = LoggedStatement::Effect;

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }

// What a comment of the form /*!50100 ... */ holds is run.
std::vector<std::string> first_words(std::string_view text) {
  std::vector<std::string> words;
  const auto skip_past = [&](std::string_view end) {
    text.remove_prefix(std::min(text.find(end), text.size() - end.size()) + end.size());
  };
  while (!text.empty() && words.size() < 6) {
    if (text.starts_with("/*!") || text.starts_with("/*m!")) {
      text.remove_prefix(std::min(text.find_first_not_of("0123456789", text.find('!') + 1), text.size()));
    } else if (text.starts_with("/*")) {
      skip_past("*/");
    } else if (text.starts_with("#") || text.starts_with("--")) {
      skip_past("\n");
    } else if (is_in_word(text[0])) {
      text.remove_prefix(words.emplace_back(text.begin(), std::ranges::find_if_not(text, is_in_word)).size());
    } else {
      text.remove_prefix(1);
    }
  }
  words.resize(6);
  return words;
}

bool is_among(const std::string& word, std::string_view choices) {
  return std::ranges::count(split(choices, '|'), word) > 0;
}

}  // namespace

LoggedStatement::LoggedStatement(std::string_view text, std::string_view database)
    : text_(lowercase(text)), database_(lowercase(database)), words_(first_words(text_)), effect_(classify()) {}

Effect LoggedStatement::classify() const {
  const std::string& verb = words_[0];
  if (verb == "xa") {
    if (words_[1] == "commit") return Effect::CommitsXa;
    if (words_[1] == "rollback") return Effect::RollsXaBack;
    return words_[1] == "start" ? Effect::StartsXa : Effect::None;
  }
  if (verb == "rollback") return Effect::Undoes;
  if (verb == "truncate") return Effect::Truncates;
  if (is_among(verb, "|begin|commit|savepoint|release|grant|revoke|flush|optimize|install|uninstall"))
    return Effect::None;
  // MariaDB's ANALYZE UPDATE carries the update out.
  if (verb == "analyze" && is_among(words_[1], "table|tables|local|no_write_to_binlog")) return Effect::None;
  // Logged as rows, this has lost its query. Logged as it was typed, it may call a function that writes.
  const bool is_of_table = words_[1] == "table" || words_[2] == "table" || words_[3] == "table" || words_[4] == "table";
  if (verb == "create" && is_of_table && (has("select") || (has("values") && !has("partition"))))
    return Effect::Anything;
  if (verb == "set" && is_among(words_[1], "password|default")) return Effect::None;
  // A new table follows a DROP or RENAME of the old one, unless it replaces it.
  if (verb == "create")
    return words_[1] == "or" && is_among(words_[3], "table|database|schema") ? Effect::Redefines : Effect::None;
  if (is_among(verb, "alter|drop|rename") &&
      is_among(words_[1], "user|role|trigger|view|procedure|function|event|temporary|index|instance|server"))
    return Effect::None;
  if (is_among(verb, "alter|drop|rename|repair")) return Effect::Redefines;
  // A managed server's heartbeat.
  const bool is_the_servers =
      is_among(verb, "insert|update|delete|replace") &&
      (words_[1] == "mysql" || words_[2] == "mysql" || (database_ == "mysql" && text_.find('.') == std::string::npos));
  return is_the_servers ? Effect::None : Effect::Anything;
}

// A name that is not plain may be spelled in another character set, or with doubled quotes.
bool LoggedStatement::has(std::string_view name) const {
  if (name.empty() || std::ranges::any_of(name, [](char c) { return (c & 0x80) != 0 || c == '`' || c == '"'; }))
    return true;
  const std::string word = lowercase(name);
  for (size_t at = 0; (at = text_.find(word, at)) != std::string::npos; ++at) {
    const size_t end = at + word.size();
    const bool follows_version = at > 0 && text_[std::min(text_.find_last_not_of("0123456789", at - 1), at)] == '!';
    if ((at == 0 || follows_version || !is_in_word(text_[at - 1])) && (end == text_.size() || !is_in_word(text_[end])))
      return true;
  }
  return false;
}

bool LoggedStatement::may_name(std::string_view database, std::string_view table) const {
  const bool is_of_database = is_among(words_[words_[0] == "create" ? 3 : 1], "database|schema");
  if (is_of_database) return words_[0] != "alter" && has(database);
  return (database_ == lowercase(database) || has(database)) && has(table);
}

std::string LoggedStatement::xid() const {
  const size_t start = std::min(text_.find("x'"), text_.size());
  return text_.substr(start, text_.find(' ', start) - start);
}

}  // namespace syncline::mysql
