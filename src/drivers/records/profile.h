#pragma once

#include <optional>
#include <string>

#include "drivers/records/cell_reader.h"
#include "drivers/records/spellings.h"

namespace syncline::records {

// What holds for all columns of a table. Each is empty if nothing says.
struct Conventions {
  std::optional<char> decimal_mark;
  std::optional<bool> day_first;
  bool is_by_option = false;  // the decimal mark
  bool is_order_by_option = false;
  char delimiter = 0;
  bool quotes_text = false;
};

// Finds the narrowest type that holds all of a column's cells without loss.
class Profile {
 public:
  // A column is never narrower than the type that an earlier profile gave it. Cells that cannot be of the `wanted`
  // kind do not count, and so become rejects. A `declared` type is taken as it is.
  Profile(std::string_view former_type, std::optional<Kind> wanted, std::optional<Type> declared);

  void add(const Cell& cell);

  // Each gives what the cells prove.
  [[nodiscard]] std::optional<char> decimal_mark() const;
  [[nodiscard]] std::optional<bool> day_first() const;
  [[nodiscard]] bool has_needless_quotes() const { return has_text_form_; }
  // Whether no two different cells are read as one value.
  [[nodiscard]] bool keeps_cells_apart(const Reading& reading) const;

  struct Choice {
    Reading reading;
    std::string doubt;   // why it cannot be told; then the rest is of no use
    std::string advice;  // the option that settles that, or with no doubt a remark
  };
  [[nodiscard]] Choice choose(const Conventions& conventions, std::uint64_t records) const;

 private:
  struct Numbers {
    size_t whole_digits = 0;
    size_t least_whole_digits = SIZE_MAX;
    size_t scale = 0;
    size_t least_scale = SIZE_MAX;
    bool has_mark = false;  // in CSV
    bool has_groups = false;
    bool has_long_fraction = false;
    bool has_trailing_zero = false;
    bool is_float = false;
    bool is_decimal = false;
    bool exceeds_integer = false;
    bool exceeds_double = false;
  };

  void recall(std::string_view former_type);
  unsigned fits_as_number(std::string_view text, Form form);
  static void note_number(Numbers& numbers, const Number& number, Form form);
  unsigned fits_as_moment(std::string_view text, Form form);
  unsigned fits(std::string_view text, Form form);
  void choose_number(const Conventions& conventions, Choice& choice) const;
  void choose_moment(const Conventions& conventions, Choice& choice) const;
  static Type number_type(const Numbers& numbers, bool has_special);

  unsigned possible_;
  bool is_wanted_ = false;
  std::optional<Type> declared_;
  bool is_text_ = false;  // whatever its cells are
  std::uint64_t cells_ = 0;
  std::uint64_t misfit_place_ = 0;  // of the cell that made it text, such as in a row of totals
  bool has_values_ = false;
  bool has_special_ = false;  // NaN or an infinity, which alone are just words
  bool has_null_ = false;
  bool has_json_ = false;
  bool has_quoted_ = false;
  bool has_text_form_ = false;
  bool is_respelled_ = false;
  Numbers by_point_;
  Numbers by_comma_;
  bool has_time_ = false;
  bool has_zone_ = false;
  bool lacks_zone_ = false;
  bool needs_order_ = false;
  std::string unsure_number_;  // the first that can be read in two ways
  std::string unsure_date_;
  bool is_dotted_ = false;
  std::string first_;
  std::optional<char> former_mark_;
  std::optional<bool> former_day_first_;
  Buffer scratch_;
};

}  // namespace syncline::records
