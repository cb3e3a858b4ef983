#pragma once

#include <optional>
#include <string>
#include <vector>

#include "publish/exporter.h"
#include "publish/link.h"

namespace syncline {

// All of these throw ErrorKind::Usage for what a user has got wrong, and those that give text give notes.

// With no names, all; there must be some.
std::vector<Subscriber> chosen_subscribers(std::vector<Subscriber> all, const std::vector<std::string>& names);

struct NewSubscriber {
  std::string name;
  std::string description;
  Address address;
  SubscriberSettings settings;
  std::optional<int> key_step;
  std::map<std::string, std::string> policies;
};

// It also sets up the publisher's capture and counters. The subscriber need not be within reach.
std::vector<std::string> add_subscriber(Publisher& publisher, const NewSubscriber& wanted);
// An empty policy is withdrawn.
void set_policies(Publisher& publisher, const std::map<std::string, std::string>& policies);
void set_active(Publisher& publisher, const std::string& name, bool active);
// Unless `forced`, the subscriber must be within reach and have nothing to send.
std::vector<std::string> remove_subscriber(Publisher& publisher, const std::string& name, const LinkOptions& options,
                                           bool forced);

struct SubscriberReport {
  Subscriber subscriber;
  Backlog backlog;
  std::vector<LogEntry> log;
};
// It changes nothing.
std::vector<SubscriberReport> report_subscribers(Publisher& publisher, const std::vector<std::string>& names);

// Waits for a cycle in another process to end.
std::unique_ptr<Publisher::Lock> wait_for_lock(Publisher& publisher, int number);

}  // namespace syncline
