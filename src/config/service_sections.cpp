#include "config/service_sections.h"

#include <fmt/core.h>

#include <array>
#include <regex>

#include "base/error.h"
#include "base/strings.h"
#include "config/values.h"

namespace syncline {
namespace {

using KeyShape = ServiceKey::Shape;
using KeyText = const std::string&;

constexpr std::array kKeys = {
    ServiceKey{"server", "listen", "HOST:PORT. Default: 127.0.0.1:8470."},
    ServiceKey{"server", "certificate", "A PEM file with the certificate chain, for HTTPS."},
    ServiceKey{"server", "private-key", "A PEM file with its key."},
    ServiceKey{"server", "behind-proxy", "true if a proxy in front ends TLS and passes the Host header on."},
    ServiceKey{"server", "state", "The SQLite file for tokens, runs and adapters. Default: .syncline/state.db."},
    ServiceKey{"jobs|publishers", "every",
               "Start this often, such as 15m. For a publisher that follows, the period of its cycles; default: 1s."},
    ServiceKey{"jobs|publishers", "cron", "Start at these times, as in crontab: '30 2 * * 1-5'."},
    ServiceKey{"jobs|publishers", "time-zone", "The zone of cron, such as Europe/Berlin. Default: UTC."},
    ServiceKey{"server|jobs|publishers", "failure-webhook", "Post each failure to this URL, as JSON."},
    ServiceKey{"server|jobs|publishers", "failure-command",
               "Run this shell command at each failure, with SYNCLINE_JOB, SYNCLINE_ERROR and SYNCLINE_FAILURES set."},
    ServiceKey{"publishers", "database", "The publisher: an address, or a connection's name."},
    ServiceKey{"publishers", "subscribers", "Serve only these. Default: all.", KeyShape::List},
    ServiceKey{"publishers", "export-limit",
               "While following, import again after each N changes of an export. Default: 5000."},
    ServiceKey{"publishers", "on-service-lock", "Run this shell command when a subscriber gets a service lock."},
    ServiceKey{"adapters", "command",
               "The shell command that starts it, in the file's folder. Without one, it dials in."},
    ServiceKey{"adapters", "parameters", "By name, a value or a list. These win over the dashboard's.",
               KeyShape::Lists},
    ServiceKey{"adapters", "polling-period",
               "How long it waits before it dials again, such as 30s. Default: the dashboard's, or 0."},
    ServiceKey{"adapters", "timeout", "Fail a call after this long without a sign of life. Default: 60s."},
    ServiceKey{"adapters", "overlap",
               "Ask for changes from this long before the last read, for late commits. Default: 60s."},
    ServiceKey{"adapters", "whole-read-every",
               "Read every record this often, which finds any change that was missed. Default: 1d."},
    ServiceKey{"sites", "database", "At the site: its database."},
    ServiceKey{"sites", "url", "At the end that dials: the other end's server, as https://HOST:PORT."},
    ServiceKey{"sites", "token", "At the end that dials: the one-time token that the other end made."},
    ServiceKey{"sites", "certificate-authority", "A PEM file to trust for that server. Default: the system's."},
};

std::int64_t seconds_or_zero(KeyText text) { return text == "0" ? 0 : parse_seconds(text); }

// The credential would travel in the clear.
std::string parse_server_url(KeyText text) {
  static const std::regex kForm(R"((https://[^/@?#\s]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)(/[^?#\s]*)?)");
  if (text.size() > 2000 || !std::regex_match(text, kForm)) throw Error(ErrorKind::Usage, "expected https://HOST:PORT");
  return text.substr(0, text.find_last_not_of('/') + 1);
}

}  // namespace

std::span<const ServiceKey> service_keys() { return kKeys; }

std::vector<std::string> service_key_names(std::string_view section) {
  std::vector<std::string> names;
  for (const ServiceKey& key : kKeys) {
    if (std::ranges::count(split(key.sections, '|'), section) > 0) names.emplace_back(key.name);
  }
  return names;
}

std::vector<std::string> publisher_option_names() { return {"follow", "max-delete", "parallel", "memory"}; }

void ListenConfig::set_address(std::string_view text) {
  const size_t colon = text.rfind(':');
  const std::optional<int> number = parse_number<int>(text.substr(colon + 1));
  if (!number || *number < 0 || *number > 65'535)
    throw Error(ErrorKind::Usage, "expected HOST:PORT, such as 127.0.0.1:8470");
  port = *number;
  if (colon == 0 || colon == std::string_view::npos) return;
  host = text.starts_with('[') ? text.substr(1, colon - 2) : text.substr(0, colon);
}

void ServiceSections::read(const std::vector<Entry>& keys, std::string_view name,
                           const std::function<void(const std::string&)>& take) const {
  const auto found = std::ranges::find(keys, name, &Entry::name);
  if (found == keys.end()) return;
  const std::optional<std::string> text = document_.text(*found, expand_);
  document_.at(*found, [&] {
    try {
      if (text) take(*text);
    } catch (const Error& error) {
      throw Error(ErrorKind::Usage, fmt::format("bad value for {}: {}", name, error.what()), error.hint());
    }
  });
}

std::vector<std::string> ServiceSections::list(const Entry& entry) const {
  std::vector<std::string> values;
  for (const Entry& item : document_.items(entry)) values.push_back(document_.text(item, expand_).value_or(""));
  return values;
}

ListenConfig ServiceSections::listen(const std::vector<Entry>& server) const {
  ListenConfig config;
  read(server, "listen", [&](KeyText text) { config.set_address(text); });
  read(server, "certificate", [&](KeyText text) { config.certificate = config.key = document_.beside(text); });
  read(server, "private-key", [&](KeyText text) { config.key = document_.beside(text); });
  read(server, "behind-proxy", [&](KeyText text) { config.is_behind_proxy = parse_switch(text); });
  return config;
}

std::string ServiceSections::state_path(const std::vector<Entry>& server) const {
  std::string path = ".syncline/state.db";
  read(server, "state", [&](KeyText text) { path = text; });
  return document_.beside(path);
}

Schedule ServiceSections::schedule(const std::vector<Entry>& keys, bool follows) const {
  Schedule schedule{.follows = follows};
  std::string zone = "UTC";
  read(keys, "every", [&](KeyText text) { schedule.every = parse_period(text); });
  read(keys, "time-zone", [&](KeyText text) { (void)Cron("@daily", zone = text); });
  read(keys, "cron", [&](KeyText text) {
    if (schedule.every || follows) throw Error(ErrorKind::Usage, "it cannot go with every or follow");
    schedule.cron.emplace(text, zone);
  });
  return schedule;
}

FailureHooks ServiceSections::hooks(const std::vector<Entry>& keys, const std::vector<Entry>& server) const {
  FailureHooks hooks;
  for (const std::vector<Entry>* each : {&server, &keys}) {
    read(*each, "failure-command", [&](KeyText text) { hooks.command = text; });
    read(*each, "failure-webhook", [&](KeyText text) {
      if (!text.empty() && !text.starts_with("http://") && !text.starts_with("https://"))
        throw Error(ErrorKind::Usage, "expected a URL that starts with https:// or http://");
      hooks.webhook = text;
    });
  }
  return hooks;
}

ScheduledJob ServiceSections::publisher(const Entry& entry, const std::vector<Entry>& server) const {
  std::vector<std::string> allowed = service_key_names("publishers");
  std::ranges::copy(publisher_option_names(), std::back_inserter(allowed));
  const std::vector<Entry> keys = document_.keys(entry, allowed);
  if (std::ranges::count(keys, "database", &Entry::name) == 0)
    document_.fail(entry, fmt::format("publisher {} has no database", entry.name));
  Publishing work;
  for (const Entry& key : keys) {
    if (key.name == "database") work.database = read_address_(key);
    if (key.name == "subscribers") work.subscribers = list(key);
    const OptionSpec* spec = find_option(key.name);
    if (const auto text = spec == nullptr ? std::nullopt : document_.text(key, expand_))
      document_.at(key, [&] { spec->set(work.run, *text); });
  }
  read(keys, "export-limit", [&](KeyText text) { work.export_limit = parse_count(text, 1); });
  read(keys, "on-service-lock", [&](KeyText text) { work.on_service_lock = text; });
  return {entry.name, work, schedule(keys, work.run.follow), hooks(keys, server)};
}

AdapterConfig ServiceSections::adapter(const Entry& entry) const {
  const std::vector<Entry> keys = document_.keys(entry, service_key_names("adapters"));
  AdapterConfig config{.id = entry.name, .folder = document_.beside("")};
  read(keys, "command", [&](KeyText text) { config.command = text; });
  read(keys, "polling-period", [&](KeyText text) { config.polling_seconds = seconds_or_zero(text); });
  read(keys, "timeout", [&](KeyText text) { config.timeout_seconds = std::max<std::int64_t>(parse_seconds(text), 1); });
  read(keys, "overlap", [&](KeyText text) { config.overlap_seconds = seconds_or_zero(text); });
  read(keys, "whole-read-every", [&](KeyText text) { config.whole_read_seconds = seconds_or_zero(text); });
  if (const auto found = std::ranges::find(keys, "parameters", &Entry::name); found != keys.end()) {
    for (const Entry& parameter : document_.entries(*found)) config.parameters[parameter.name] = list(parameter);
  }
  return config;
}

SiteConfig ServiceSections::site(const Entry& entry) const {
  const std::vector<Entry> keys = document_.keys(entry, service_key_names("sites"));
  SiteConfig config{.name = entry.name};
  if (const auto found = std::ranges::find(keys, "database", &Entry::name); found != keys.end())
    config.database = read_address_(*found);
  read(keys, "url", [&](KeyText text) { config.url = parse_server_url(text); });
  read(keys, "token", [&](KeyText text) { config.token = text; });
  read(keys, "certificate-authority", [&](KeyText text) { config.authority = document_.beside(text); });
  if (expand_ && config.database && !config.database->is_database())
    document_.fail(entry, fmt::format("the database of site {} is no database", entry.name));
  return config;
}

}  // namespace syncline
