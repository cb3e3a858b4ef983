#include "drivers/records/json_cells.h"

#include <fmt/core.h>

#include "base/error.h"
#include "data/decimal.h"

namespace syncline::records {
namespace {

namespace json = simdjson::ondemand;

std::string_view without_space(std::string_view token) {
  while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') token.remove_suffix(1);
  return token;
}

bool is_json_number(std::string_view text) {
  const size_t mark = std::ranges::find_if(text, [](char c) { return (c | 0x20) == 'e'; }) - text.begin();
  if (!Decimal::parse(text.substr(0, mark))) return false;
  if (mark == text.size()) return true;
  text.remove_prefix(mark + 1);
  if (text.starts_with('+') || text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// The library's own readers of numbers would round them or refuse them.
Form scalar_form(std::string_view token) {
  if (is_json_number(token)) return Form::Number;
  if (token == "null") return Form::Null;
  if (token == "true" || token == "false") return Form::Boolean;
  throw Malformed{"it is not valid JSON"};
}

std::string_view string_of(json::value& value) {
  std::string_view text;
  if (value.get_string().get(text) != simdjson::SUCCESS)
    throw Malformed{"a string has a bad escape, or half of a surrogate pair"};
  return text;
}

// NOLINTNEXTLINE(misc-no-recursion): it ends at kMostNesting
void check_nested(json::value value, int depth) {
  const std::string_view token = without_space(value.raw_json_token());
  if (token.starts_with('"')) {
    string_of(value);
  } else if (!token.starts_with('[') && !token.starts_with('{')) {
    scalar_form(token);
  } else if (depth > kMostNesting) {
    throw Error(ErrorKind::Failed, fmt::format("a value is nested more than {} deep", kMostNesting));
  } else if (token.starts_with('[')) {
    for (auto element : or_malformed(value.get_array())) check_nested(or_malformed(std::move(element)), depth + 1);
  } else {
    for (auto member : or_malformed(value.get_object())) {
      or_malformed(member.unescaped_key());
      check_nested(or_malformed(member.value()), depth + 1);
    }
  }
}

}  // namespace

Cell json_cell(json::value value, json::document& document, Arena& arena) {
  const std::string_view token = without_space(value.raw_json_token());
  if (token.starts_with('"')) {
    const std::string_view text = string_of(value);
    return {Form::String, text.size() + 2 == token.size() ? token.substr(1, text.size()) : arena.keep(text)};
  }
  if (token.starts_with('[') || token.starts_with('{')) {
    check_nested(value, 1);
    return {Form::Json, without_space({token.data(), or_malformed(document.current_location())})};
  }
  // Python writes these.
  return {Decimal::is_special(token) ? Form::Real : scalar_form(token), token};
}

size_t Members::look_up(std::string_view name) {
  const auto [entry, is_new] = places_.emplace(name.empty() ? "c0" : name, names_.size());
  if (is_new && names_.size() == kMostColumns)
    throw Error(ErrorKind::Failed, fmt::format("there are more than {} columns", kMostColumns));
  if (is_new) names_.push_back(entry->first);
  return entry->second;
}

void Members::keep_first(size_t count) {
  for (; names_.size() > count; names_.pop_back()) places_.erase(names_.back());
}

json::document& JsonReader::open(std::string_view text) {
  padded_.clear();
  padded_.append(text);
  padded_.room(simdjson::SIMDJSON_PADDING);
  return document_ = or_malformed(
             parser_.iterate(padded_.view().data(), text.size(), text.size() + simdjson::SIMDJSON_PADDING));
}

}  // namespace syncline::records
