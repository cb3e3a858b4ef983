#pragma once

#include <atomic>

#include "adapter/dialled_session.h"
#include "adapter/ledger.h"
#include "adapter/parameters.h"
#include "base/workers.h"

namespace syncline::adapter {

// An outside system, for all that use it in this process. It outlives any number of sessions. Every method is
// thread-safe.
class Adapter {
 public:
  // Gives a SYNC_RUN_ constant. Without one, nothing listens for an adapter that dials in.
  using StartSync = std::function<std::string(const std::string& id, bool waits)>;

  Adapter(const AdapterConfig& config, LocalStore& store, StartSync start_sync);
  ~Adapter();
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;

  // Gives the result as it was written. It starts the adapter if need be.
  std::string call(std::string_view method, std::string_view arguments, Cancellation& cancellation);
  // Calls it, and gives what `read` makes of the result. Any mistake that this finds is the adapter's.
  template <class Read>
  auto ask(std::string_view method, const Json& arguments, Cancellation& cancellation, Read read) {
    const std::string result = call(method, json_text(arguments), cancellation);
    try {
      return read(parse_json(result));
    } catch (...) {
      blame(method);
    }
  }
  // Inside a catch block.
  [[noreturn]] void blame(std::string_view method) const;

  void load_meta(Cancellation& cancellation);
  std::vector<Structure> structures(Cancellation& cancellation);
  // Throws ErrorKind::Usage if it was not among them when they were last asked for.
  void check_structure(const std::string& name) const;
  // Its clock, as it was at some instant during the call.
  std::int64_t read_clock(Cancellation& cancellation);
  // Its clock less ours, as last measured.
  [[nodiscard]] std::int64_t skew() const { return skew_; }
  [[nodiscard]] Ledger ledger(const std::string& structure) const { return {store_, id_, structure}; }

  // For as long as it lives, a sync is under way.
  std::shared_ptr<void> begin_sync();

  // The two ways in over HTTP. Both throw ErrorKind::Usage.
  std::string exchange(const DialledSession::Request& request);
  std::string answer(const Message& call);

  // For a server: starts its process if that has ended, with longer pauses while it keeps failing.
  void keep_running();
  // A change of its command starts it afresh.
  void reconfigure(const AdapterConfig& config);
  void disconnect(const std::string& cause);
  // Ends all calls, now and later.
  void close();
  [[nodiscard]] Json status() const;

  [[nodiscard]] const std::string& id() const { return id_; }
  [[nodiscard]] LocalStore& store() const { return store_; }
  [[nodiscard]] std::string start_sync(bool waits) const;
  Parameters parameters;
  std::atomic<int> held_searches = 0;  // for deletions, that found too many to trust

 private:
  std::shared_ptr<Session> session();
  void on_call(const std::weak_ptr<Session>& from, Message call);
  void load_meta_soon();

  const std::string id_;
  LocalStore& store_;
  StartSync start_sync_;
  std::atomic<std::int64_t> last_call_ = 0;
  std::atomic<std::int64_t> skew_ = 0;
  std::atomic<int> syncs_ = 0;
  std::atomic<bool> needs_meta_ = true;
  Cancellation closing_;
  Workers helpers_;
  mutable std::mutex mutex_;
  std::shared_ptr<Session> session_;
  Stopwatch since_start_;
  int quick_failures_ = 0;
  std::string last_failure_;
  std::vector<std::string> structure_names_;
};

}  // namespace syncline::adapter
