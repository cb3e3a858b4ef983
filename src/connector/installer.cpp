#include "connector/installer.h"

#include "data/row_codec.h"

namespace syncline {

Tag Watch::tag() const {
  std::string names = table->name.schema + '\0' + table->name.name;
  for (const Column& column : key) names += '\0' + column.name;
  return static_cast<Tag>(hash_64(names) >> 16U);
}

}  // namespace syncline
