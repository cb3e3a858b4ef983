#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "base/pool.h"
#include "net/tunnel.h"
#include "publish/applier.h"
#include "publish/publisher_store.h"
#include "publish/watcher.h"

namespace syncline {

// Throws unless it is one.
const Address& as_database(const Address& address);

// One of the publisher's tables, as one subscriber has it.
struct Shared {
  const Watched* watched = nullptr;
  LiveTable live;
  std::vector<TableName> former_names;  // that no table has now
  MergeRules rules;
  std::string filter;
  Direction direction = Direction::Both;
  bool has_generated_key = false;

  [[nodiscard]] const TableName& name() const { return live.table->name; }
  [[nodiscard]] std::uint64_t layout_hash() const;
};

// A pair of connections to the publisher. One thread uses it at a time.
class Desk {
 public:
  Desk(const Address& address, const Environment& environment);

  // Reads the publication, and sets up the capture of the tables that any subscriber takes, unless nothing has changed.
  void refresh(const std::vector<Subscriber>& subscribers);
  // They last until the next refresh. `notes` gets the tables that had to be left out.
  std::vector<Shared> shared_with(const Subscriber& subscriber, std::vector<std::string>* notes = nullptr);

  std::unique_ptr<Source> source;
  std::unique_ptr<Target> target;
  PublisherStore store;
  Watcher watcher;
  Publication publication;
  Names names;

 private:
  void note_renames(const Watcher::Renames& renames);

  std::optional<std::string> choice_;  // of tables, at the last refresh
};

// The publisher's database, for all threads that serve its subscribers.
class Publisher {
 public:
  Publisher(const Address& address, const Environment& environment, size_t connections);

  // Give it back before any call to a site, so that a slow one holds up no other.
  Pool<Desk>::Lease desk() { return desks_.acquire(); }
  // One that knows the present tables, for this subscriber.
  Pool<Desk>::Lease fresh_desk(const Subscriber& subscriber);

  // Keeps other processes from serving a subscriber. It ends with this process, so a crash keeps nobody waiting.
  class Lock {
   public:
    Lock(Publisher& publisher, int number);
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    explicit operator bool() const { return held_; }

   private:
    Publisher& publisher_;
    int number_;
    bool held_ = false;
  };

  // Throws if a connection that is not in use has been lost.
  void check_connections();
  // Reads the subscribers again, and gives them.
  std::vector<Subscriber> list();
  // Lets go of the history that every subscriber has, or has been away from for too long.
  void purge();

  [[nodiscard]] const Environment& environment() const { return environment_; }

 private:
  const Environment& environment_;
  Tunnel way_;
  std::unique_ptr<Target> lock_holder_;
  std::string identity_ = lock_holder_->identity().database;
  std::mutex lock_mutex_;
  Pool<Desk> desks_;
  std::mutex list_mutex_;  // also while capture is set up
  std::vector<Subscriber> subscribers_;
};

}  // namespace syncline
