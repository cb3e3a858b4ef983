#include "state/key_ledger.h"

#include <array>

#include "base/error.h"

namespace syncline {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBlockBytes = size_t{1} << 18U;
constexpr auto kNew = ".new";
constexpr auto kDoubts = ".doubts";
constexpr auto kNewDoubts = ".doubts.new";

struct BlockHead {
  std::uint64_t layout = 0;
  std::uint64_t size = 0;
  std::uint64_t hash = 0;
};

}  // namespace

bool KeyLedger::read(const fs::path& path, const std::function<void(const Entry&)>& visit) const {
  if (!fs::exists(path)) return false;
  const File file = File::open(path);
  std::vector<Value> key(key_width_);
  Buffer block;
  for (BlockHead head; file.read(reinterpret_cast<char*>(&head), sizeof head) > 0;) {
    if (head.layout != layout_) return false;
    const char* at = head.size > fs::file_size(path) ? nullptr : block.room(head.size + 1);
    if (at == nullptr || file.read(block.room(head.size + 1), head.size) != head.size ||
        hash_64({at, head.size}) != head.hash)
      throw Error(ErrorKind::Failed, path.string() + " is damaged", "Remove it. Every row then counts as new.");
    for (const char* end = at + head.size; at != end;) {
      const Entry entry{take_raw<Hash128>(at), take_raw<std::uint64_t>(at), key};
      decode_row(at, key);
      visit(entry);
    }
  }
  return true;
}

bool KeyLedger::read(const std::function<void(const Entry&)>& visit) const {
  const bool is_there = read(path_, visit);
  read(path_with(kDoubts), visit);
  return is_there;
}

bool KeyLedger::has_other_layout() const {
  BlockHead head;
  return fs::exists(path_) && File::open(path_).read(reinterpret_cast<char*>(&head), sizeof head) > 0 &&
         head.layout != layout_ && head.size > 0;
}

void KeyLedger::put(Draft& draft, const char* suffix, const Entry& entry) const {
  draft.block.append_raw(entry.identity);
  draft.block.append_raw(entry.fingerprint);
  encode_row(draft.block, entry.key);
  if (draft.block.size() >= kBlockBytes) flush(draft, suffix);
}

void KeyLedger::flush(Draft& draft, const char* suffix) const {
  if (!draft.file) draft.file.emplace(File::create(path_with(suffix)));
  const BlockHead head{layout_, draft.block.size(), hash_64(draft.block.view())};
  draft.file->write({reinterpret_cast<const char*>(&head), sizeof head});
  draft.file->write(draft.block.view());
  draft.block.clear();
}

void KeyLedger::add(const Entry& entry) { put(entries_, kNew, entry); }

void KeyLedger::commit() {
  flush(entries_, kNew);
  if (entries_.file) move_into_place(*entries_.file, path_with(kNew), path_);
  fs::remove(path_with(kDoubts));
}

void KeyLedger::doubt(const Entry& entry) { put(doubts_, kNewDoubts, entry); }

// Each earlier doubt has come back as a change, so the new ones include the old.
void KeyLedger::commit_doubts() {
  if (!doubts_.file && doubts_.block.size() == 0) return;
  flush(doubts_, kNewDoubts);
  if (doubts_.file) move_into_place(*doubts_.file, path_with(kNewDoubts), path_with(kDoubts));
}

}  // namespace syncline
