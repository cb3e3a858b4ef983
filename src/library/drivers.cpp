#include "library/drivers.h"

#include "drivers/file/driver.h"
#include "drivers/kafka/driver.h"
#include "drivers/mysql/driver.h"
#include "drivers/odbc/driver.h"
#include "drivers/postgres/driver.h"
#include "drivers/script/driver.h"
#include "drivers/singer/driver.h"
#include "drivers/sqlite/driver.h"

namespace syncline {
namespace {

template <auto open>
std::unique_ptr<Target> with_store(const Address& address, Cancellation& cancellation) {
  return open(address, cancellation, sqlite::open_target);
}

}  // namespace

Registry built_in_drivers() {
  Registry drivers;
  drivers.add("postgres", {postgres::open_source, postgres::open_target, postgres::type_for});
  drivers.add("mysql", {mysql::open_source, mysql::open_target, mysql::type_for});
  drivers.add("sqlite", {sqlite::open_source, sqlite::open_target, sqlite::type_for});
  drivers.add("file", {file::open_source, with_store<file::open_target>});
  drivers.add("script", {script::open_source, with_store<script::open_target>});
  drivers.add("kafka", {kafka::open_source, kafka::open_target});
  drivers.add("singer", {singer::open_source});
  drivers.add("odbc", {odbc::open_source});
  drivers.transformed = script::transformed;
  return drivers;
}

}  // namespace syncline
