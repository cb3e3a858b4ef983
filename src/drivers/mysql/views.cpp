#include "drivers/mysql/views.h"

namespace syncline::mysql {

// The server spells every column as `table`.`column` or `alias`.`column`, and an alias as `table` `alias`.
std::vector<std::string> redirect_views(Connection& connection, const TableName& table, const std::string& column,
                                        const std::string& new_name) {
  const std::string name = connection.quote_table(table);
  std::vector<std::string> statements;
  for (const sql::TextRow& view :
       connection.query("SELECT TABLE_NAME FROM information_schema.VIEWS WHERE TABLE_SCHEMA = DATABASE() AND LOCATE(" +
                        connection.text_literal(name) + ", VIEW_DEFINITION) > 0")) {
    const std::string original = connection.query("SHOW CREATE VIEW " + connection.quote(view[0])).at(0)[1];
    std::vector<std::string> qualifiers = {name};
    for (size_t at = original.find(name + " `"); at != std::string::npos; at = original.find(name + " `", at + 1)) {
      const size_t alias = at + name.size() + 1;
      qualifiers.push_back(original.substr(alias, original.find('`', alias + 1) + 1 - alias));
    }
    std::string text = original;
    for (const std::string& qualifier : qualifiers) {
      const std::string from = qualifier + "." + connection.quote(column);
      const std::string to = qualifier + "." + connection.quote(new_name);
      for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    }
    if (text != original) statements.push_back("ALTER" + text.substr(text.find(' ')));
  }
  return statements;
}

}  // namespace syncline::mysql
