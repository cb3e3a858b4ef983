#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace syncline::mysql {

// What a statement in the binary log may have done. It errs towards more.
class LoggedStatement {
 public:
  enum class Effect : std::uint8_t {
    None,
    Undoes,  // rows that its transaction has logged
    StartsXa,
    CommitsXa,
    RollsXaBack,
    Redefines,  // the tables that it names
    Truncates,  // the same
    Anything,
  };

  // `database` is its session's.
  LoggedStatement(std::string_view text, std::string_view database);

  [[nodiscard]] Effect effect() const { return effect_; }
  [[nodiscard]] bool may_name(std::string_view database, std::string_view table) const;
  // In lower case.
  [[nodiscard]] std::string xid() const;

 private:
  [[nodiscard]] Effect classify() const;
  [[nodiscard]] bool has(std::string_view name) const;

  std::string text_;  // in lower case
  std::string database_;
  std::vector<std::string> words_;  // the first few, outside comments
  Effect effect_;
};

}  // namespace syncline::mysql
