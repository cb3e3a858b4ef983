#include "state/stream.h"

#include "base/crash_point.h"
#include "base/error.h"

namespace syncline {

Stream::~Stream() {
  if (open_) target_.rollback();
}

void Stream::begin() {
  crash_point("before-begin");
  open_ = true;
  target_.begin();
  StateStore& store = target_.store();
  if (!(epoch_ == 0 ? store.add_stream(table_id_, part_, 1) : store.advance_stream(table_id_, part_, epoch_))) {
    throw_contended();
  }
}

StoredStream Stream::begin_in_turn() {
  open_ = true;
  target_.begin();
  StateStore& store = target_.store();
  while (true) {
    const std::vector<StoredStream> streams = store.streams(table_id_);
    const auto own = std::ranges::find(streams, part_, &StoredStream::part);
    epoch_ = own == streams.end() ? 0 : own->epoch;
    if (own == streams.end()) {
      begin();
      return {.part = part_};
    }
    if (store.advance_stream(table_id_, part_, epoch_)) return *own;
  }
}

void Stream::commit(const std::string& checkpoint) {
  prepare(checkpoint);
  target_.commit();
  committed();
}

void Stream::prepare(const std::string& checkpoint) {
  target_.store().put_checkpoint(table_id_, part_, checkpoint);
  crash_point("before-commit");
}

void Stream::committed() {
  open_ = false;
  ++epoch_;
  crash_point("after-commit");
}

void throw_contended() { throw Error(ErrorKind::Contended, "another run is writing it"); }

}  // namespace syncline
