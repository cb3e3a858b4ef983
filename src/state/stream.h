#pragma once

#include <cstdint>
#include <string>

#include "connector/target.h"

namespace syncline {

// The right to write part of a table. Each transaction starts by raising the stream's epoch from the value that this
// object knows. So it commits only on top of the state that its run has read, and of two runs only one goes on. No
// lease is held between transactions, and a run that died keeps nobody waiting.
class Stream {
 public:
  // `epoch` is 0 for a stream that does not exist yet.
  Stream(Target& target, std::string table_id, int part, std::int64_t epoch)
      : target_(target), table_id_(std::move(table_id)), part_(part), epoch_(epoch) {}
  ~Stream();
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  // Throws ErrorKind::Contended if another run has written since.
  void begin();
  // For a stream that several runs write in turn: goes on from where it is now, and gives that.
  StoredStream begin_in_turn();
  void commit(const std::string& checkpoint);
  // The two halves of `commit`, around a commit that several streams share.
  void prepare(const std::string& checkpoint);
  void committed();

  [[nodiscard]] std::int64_t epoch() const { return epoch_; }

 private:
  Target& target_;
  std::string table_id_;
  int part_;
  std::int64_t epoch_;
  bool open_ = false;
};

[[noreturn]] void throw_contended();

}  // namespace syncline
