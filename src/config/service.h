#pragma once

#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "config/cron.h"
#include "config/job.h"

// What a job file says besides the jobs themselves.

namespace syncline {

// With none of them, it runs on demand.
struct Schedule {
  std::optional<std::chrono::milliseconds> every;
  std::optional<Cron> cron;
  bool follows = false;

  bool operator==(const Schedule&) const = default;
};

struct FailureHooks {
  std::string webhook;
  std::string command;

  bool operator==(const FailureHooks&) const = default;
};

struct Publishing {
  Address database;
  std::vector<std::string> subscribers;  // all, if there are none
  std::optional<size_t> export_limit;
  std::string on_service_lock;
  SyncOptions run;  // for the options that `sync` has too

  bool operator==(const Publishing&) const = default;
};

struct ScheduledJob {
  std::string name;
  std::variant<Job, Publishing> work;
  Schedule schedule;
  FailureHooks hooks;

  bool operator==(const ScheduledJob&) const = default;
};

struct AdapterConfig {
  std::string id;
  std::string command;  // without one, it dials in
  std::string folder;
  std::map<std::string, std::vector<std::string>> parameters;
  std::optional<std::int64_t> polling_seconds;
  std::int64_t timeout_seconds = 60;
  std::int64_t overlap_seconds = 60;
  std::int64_t whole_read_seconds = 86'400;

  bool operator==(const AdapterConfig&) const = default;
};

// One end of the link between a publisher and a remote site.
struct SiteConfig {
  std::string name;
  std::optional<Address> database;  // then this end is the site
  std::string url;                  // then this end dials
  std::string token;
  std::string authority;  // a file of certificates to trust

  bool operator==(const SiteConfig&) const = default;
};

struct ListenConfig {
  std::string host = "127.0.0.1";
  int port = 8470;
  std::string certificate;
  std::string key;
  bool is_behind_proxy = false;

  // [HOST]:PORT. Throws ErrorKind::Usage.
  void set_address(std::string_view text);
};

struct ServiceConfig {
  std::string folder;  // of the file
  ListenConfig listen;
  std::vector<ScheduledJob> jobs;
  std::vector<AdapterConfig> adapters;
  std::vector<SiteConfig> sites;
};

}  // namespace syncline
