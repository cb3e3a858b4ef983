#include "drivers/records/outlet_target.h"

#include <cstdlib>

#include "data/type_names.h"

namespace syncline::records {

namespace fs = std::filesystem;

OutletTarget::OutletTarget(const Address& address, fs::path folder, Cancellation& cancellation, OpenStore open_store)
    : identity_{address.canonical(), address.canonical()},
      folder_(std::move(folder)),
      cancellation_(cancellation),
      open_store_(open_store) {
  if (!fs::is_directory(folder_)) {
    std::string name = fs::temp_directory_path() / "syncline-XXXXXX";
    if (mkdtemp(name.data()) == nullptr) throw Error(ErrorKind::Failed, "cannot make a folder in TMPDIR");
    passing_folder_ = name;
  }
  open_store_in(passing_folder_.empty() ? folder_ : passing_folder_);
}

OutletTarget::~OutletTarget() {
  store_.reset();
  std::error_code ignored;
  fs::remove_all(passing_folder_, ignored);
}

fs::path OutletTarget::folder_beside(const fs::path& path) {
  return fs::absolute(path).parent_path() / ".syncline" / path.filename();
}

void OutletTarget::open_store_in(const fs::path& folder) {
  store_ = open_store_({.scheme = "sqlite", .path = folder / "state.db"}, cancellation_);
}

void OutletTarget::start(const SyncOptions& /*options*/) {
  if (folder_.empty()) return;
  if (!passing_folder_.empty()) {
    std::error_code error;
    if (fs::create_directories(folder_, error)) fs::permissions(folder_, fs::perms::owner_all);
    if (error) throw Error(ErrorKind::Failed, "cannot create " + folder_.string() + ": " + error.message());
    open_store_in(folder_);
    fs::remove_all(std::exchange(passing_folder_, {}));
  }
  store_->begin();  // which makes its file
  store_->commit();
  if (!store_->try_lock(0)) throw Error(ErrorKind::Contended, "another run is writing it");
}

void OutletTarget::refuse() { throw Error(ErrorKind::Usage, "this needs a database as the target"); }

std::optional<std::string> OutletTarget::name_key(NameUse use, std::string_view name) const {
  const bool is_no_file =
      name.starts_with('.') || name.size() > 200 || name.find_first_of({"/\0", 2}) != std::string::npos;
  return name.empty() || (use == NameUse::Table && is_no_file) ? std::nullopt : std::optional<std::string>(name);
}

Type OutletTarget::named_type(const std::string& text) {
  if (const std::optional<Type> type = parse_plain_type(text)) return *type;
  throw Error(ErrorKind::Usage, "the target does not know the type " + text, "Give one such as text, integer or date.");
}

Table OutletTarget::design(Table wanted) {
  const Index* key = wanted.natural_key();
  for (Column& column : wanted.columns) {
    const bool in_key = key != nullptr && std::ranges::count(key->columns, column.name) > 0;
    column = {.name = column.name, .type = plain_type(column.type), .nullable = !in_key};
    column.type.needs_utf8 = true;
  }
  return wanted;
}

}  // namespace syncline::records
