#include "adapter/parameters.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/strings.h"
#include "config/values.h"
#include "data/decimal.h"
#include "data/row_codec.h"
#include "data/secret_box.h"

namespace syncline::adapter {
namespace {

constexpr std::string_view kTypes = "text|number|choice|list|secret";

void require(bool holds, const std::string& message) {
  if (!holds) throw Error(ErrorKind::Usage, message);
}

// One value counts as a list of one.
std::vector<std::string> texts_of(const Json& given) {
  std::vector<std::string> texts;
  for (const Json& value : given.is_array() || given.is_null() ? given : Json::array({given})) {
    require(value.is_primitive() && !value.is_null(), "a parameter's value is text, or a list of texts");
    texts.push_back(value.is_string() ? value.get<std::string>() : json_text(value));
  }
  return texts;
}

void check_values(const Json& meta, const std::vector<std::string>& values) {
  const std::string name = meta.at("name");
  require(meta.at("type") == "list" || values.size() <= 1, name + " takes one value");
  for (const std::string& value : values) {
    require(meta.at("type") != "number" || Decimal::parse(value), name + " takes a number, such as 12 or 0.5");
    require(meta.at("type") != "choice" || std::ranges::count(meta.at("choices"), Json(value)) > 0,
            name + " takes one of its choices");
  }
}

}  // namespace

Parameters::Parameters(AdapterConfig config, LocalStore& store) : config_(std::move(config)), store_(store) {
  const std::string kept = store.setting("adapter meta", config_.id);
  meta_ = kept.empty() ? Json() : Json::parse(kept);
}

AdapterConfig Parameters::config() const {
  const std::lock_guard lock(mutex_);
  return config_;
}

void Parameters::set_config(AdapterConfig config) {
  const std::lock_guard lock(mutex_);
  config_ = std::move(config);
}

void Parameters::set_meta(const Json& meta) {
  require(meta.is_array() && meta.size() <= 200, "it is no list of up to 200 parameters");
  Json all = Json::array();
  for (const Json& each : meta) {
    const std::string name = each.at("name");
    const std::string type = lowercase(each.value("type", "text"));
    parse_choice(type, kTypes);
    all.push_back({{"name", name},
                   {"type", type},
                   {"label", each.value("label", name)},
                   {"description", each.value("description", "")},
                   {"required", each.value("required", false)},
                   {"choices", texts_of(each.value("choices", Json()))},
                   {"default", texts_of(type == "secret" ? Json() : each.value("default", Json()))}});
  }
  std::unique_lock lock(mutex_);
  if (std::exchange(meta_, all) == all) return;
  lock.unlock();
  store_.set("adapter meta", config().id, json_text(all));
}

Json Parameters::stored() const {
  const std::string sealed = store_.setting("adapter parameters", config().id);
  return sealed.empty() ? Json::object() : Json::parse(unseal(sealed));
}

Json Parameters::meta_of(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(meta_, [&](const Json& each) { return each.at("name") == name; });
  return found == meta_.end() ? Json() : *found;
}

std::vector<std::string> Parameters::given(const std::string& name, const Json& stored_values) const {
  const std::lock_guard lock(mutex_);
  return config_.parameters.contains(name) ? config_.parameters.at(name) : texts_of(stored_values.value(name, Json()));
}

std::vector<std::string> Parameters::values(const std::string& name) {
  std::vector<std::string> found = given(name, stored());
  const std::lock_guard lock(mutex_);
  if (!found.empty()) return handed_out_[name] = found;
  const Json meta = meta_of(name);
  return meta.is_null() ? found : texts_of(meta.at("default"));
}

std::int64_t Parameters::polling_seconds() const {
  const AdapterConfig now = config();
  return now.polling_seconds.value_or(parse_number<std::int64_t>(store_.setting("polling period", now.id)).value_or(0));
}

Secrets Parameters::secrets() const {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> all;
  for (const auto& [name, values] : handed_out_) {
    if (const Json meta = meta_of(name); meta.is_null() || meta.at("type") == "secret")
      all.insert(all.end(), values.begin(), values.end());
  }
  return Secrets(all);
}

std::uint64_t Parameters::fingerprint() const {
  Json all = stored();
  const std::lock_guard lock(mutex_);
  for (const auto& [name, values] : config_.parameters) all[name] = values;
  for (const auto& each : all.items()) {
    if (const Json meta = meta_of(each.key()); meta.is_null() || meta.at("type") == "secret")
      each.value() = hash_64(json_text(each.value())) % 1024;
  }
  return hash_64(json_text(all));
}

Json Parameters::form() const {
  const Json stored_values = stored();
  const std::int64_t polling = polling_seconds();
  const std::lock_guard lock(mutex_);
  Json fields = meta_;
  for (Json& field : fields) {
    const std::vector<std::string> values = given(field.at("name"), stored_values);
    field["is_set"] = !values.empty();
    field["in_job_file"] = config_.parameters.contains(field.at("name"));
    if (field.at("type") != "secret") field["values"] = values;
  }
  return {{"parameters", fields},
          {"polling_period", polling},
          {"polling_period_in_job_file", config_.polling_seconds.has_value()}};
}

void Parameters::save(const Json& settings) {
  const AdapterConfig now = config();
  store_.transaction([&] {
    Json values = stored();
    const Json wanted = settings.value("parameters", Json::object());
    require(wanted.is_object(), "parameters is an object of names and values");
    for (const auto& [name, value] : wanted.items()) {
      const Json meta = meta_of(name);
      require(!meta.is_null(), "the adapter has no parameter " + name);
      require(!now.parameters.contains(name), name + " is set in the job file");
      check_values(meta, texts_of(value));
      values[name] = texts_of(value);
      if (values[name].empty()) values.erase(name);
    }
    store_.set("adapter parameters", now.id, values.empty() ? "" : seal(json_text(values)));
    if (!settings.contains("polling_period")) return;
    const Json& period = settings.at("polling_period");
    require(!now.polling_seconds, "the polling period is set in the job file");
    require(period.is_number_unsigned() && period <= 86'400,
            "the polling period is a whole number of seconds, up to a day");
    store_.set("polling period", now.id, json_text(period));
  });
}

}  // namespace syncline::adapter
