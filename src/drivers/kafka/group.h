#pragma once

#include <optional>

#include "drivers/kafka/client.h"

namespace syncline::kafka {

// Membership in a consumer group. It only shares out the partitions: the target says who may commit which.
class Group {
 public:
  Group(const Address& address, const std::string& name, Cancellation& cancellation);
  ~Group();
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;

  void subscribe(const std::vector<std::string>& topics);
  // The group cannot share anew between two calls. Gives whether this member's share has changed since it was taken.
  bool poll();
  const std::vector<Place>& take_share();
  // For tools that show a group's lag. Nothing reads them back.
  void publish(const Offsets& offsets);

 private:
  std::vector<std::string> topics_;
  std::vector<Place> share_;
  bool has_changed_ = false;
  Client client_;
};

}  // namespace syncline::kafka
