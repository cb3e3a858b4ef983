#include "drivers/records/profile.h"

#include <fmt/core.h>

#include "base/strings.h"
#include "data/decimal.h"
#include "data/temporal.h"
#include "data/type_names.h"
#include "drivers/records/spellings.h"

namespace syncline::records {
namespace {

// The ways in which all cells so far can be read.
constexpr unsigned kBoolean = 1;
constexpr unsigned kPoint = 2;
constexpr unsigned kComma = 4;
constexpr unsigned kDayFirst = 8;
constexpr unsigned kMonthFirst = 16;
constexpr unsigned kTime = 32;
constexpr unsigned kUuid = 64;
constexpr unsigned kBytes = 128;
constexpr unsigned kNumber = kPoint | kComma;
constexpr unsigned kMoment = kDayFirst | kMonthFirst;
constexpr unsigned kAny = 255;

constexpr size_t kDoubleDigits = 15;  // that any double holds
constexpr int kWholeDigits = 20;      // of each decimal, so that it seldom needs widening
constexpr size_t kMostScale = 18;

// These follow the name of a type, so that the next run remembers them.
constexpr std::string_view kUnknown = "unknown";
constexpr std::string_view kLarge = ", large";
constexpr std::string_view kWithComma = ", decimal comma";
constexpr std::string_view kWithPoint = ", decimal point";
constexpr std::string_view kWithDayFirst = ", day first";
constexpr std::string_view kWithMonthFirst = ", month first";

unsigned ways_to_read(Kind kind) {
  switch (kind) {
    case Kind::Boolean: return kBoolean;
    case Kind::Integer:
    case Kind::Float:
    case Kind::Decimal: return kNumber;
    case Kind::Date:
    case Kind::Timestamp:
    case Kind::TimestampTz: return kMoment;
    case Kind::Time: return kTime;
    case Kind::Uuid: return kUuid;
    case Kind::Bytes: return kBytes;
    default: return 0;
  }
}

size_t significant_digits(std::string_view plain) {
  const size_t first = plain.find_first_not_of("-0.");
  if (first == std::string_view::npos) return 0;
  const size_t last = plain.find_last_not_of("0.");
  const size_t point = plain.find('.');
  return last - first + (point > first && point < last ? 0 : 1);
}

}  // namespace

Profile::Profile(std::string_view former_type, std::optional<Kind> wanted, std::optional<Type> declared)
    : possible_(kAny), declared_(std::move(declared)) {
  recall(former_type);
  if (declared_) wanted = declared_->kind;
  is_text_ = wanted == Kind::Text;
  if (is_text_) possible_ = 0;
  // The conversion to any other kind does as well from text.
  if (wanted && (declared_ || (ways_to_read(*wanted) & (kNumber | kMoment | kBoolean)) != 0)) {
    possible_ = ways_to_read(*wanted) | (wanted == Kind::Boolean || wanted == Kind::Integer ? kNumber | kBoolean : 0);
    is_wanted_ = true;
    has_values_ = false;
  }
}

void Profile::recall(std::string_view former_type) {
  const auto has = [&](std::string_view part) { return former_type.find(part) != std::string_view::npos; };
  const std::optional<Type> type = parse_plain_type(former_type.substr(0, former_type.find(", ")));
  if (!type) return;
  has_values_ = true;
  possible_ = ways_to_read(type->kind);
  has_json_ = type->kind == Kind::Json;
  has_time_ = type->kind == Kind::Timestamp || type->kind == Kind::TimestampTz;
  has_zone_ = type->kind == Kind::TimestampTz;
  lacks_zone_ = type->is_dated() && !has_zone_;
  const bool is_decimal = type->kind == Kind::Decimal;
  const bool is_unlimited = type->kind == Kind::Float || (is_decimal && type->precision == Type::kUnlimited);
  by_point_ = by_comma_ = {.scale = is_unlimited ? kMostScale + 1 : static_cast<size_t>(type->scale),
                           .is_float = type->kind == Kind::Float,
                           .is_decimal = is_decimal,
                           .exceeds_double = is_decimal || has(kLarge)};
  if (has(kWithComma) || has(kWithPoint)) former_mark_ = has(kWithComma) ? ',' : '.';
  if (has(kWithDayFirst) || has(kWithMonthFirst)) former_day_first_ = has(kWithDayFirst);
}

void Profile::note_number(Numbers& numbers, const Number& number, Form form) {
  numbers.whole_digits = std::max(numbers.whole_digits, number.whole_digits);
  numbers.least_whole_digits = std::min(numbers.least_whole_digits, number.whole_digits);
  numbers.scale = std::max(numbers.scale, number.scale);
  numbers.least_scale = std::min(numbers.least_scale, number.scale);
  numbers.has_mark = numbers.has_mark || (number.scale > 0 && is_spelled(form));
  numbers.has_groups = numbers.has_groups || number.has_groups;
  numbers.has_trailing_zero = numbers.has_trailing_zero || (number.scale > 1 && number.plain.back() == '0');
  numbers.is_float =
      numbers.is_float || form == Form::Real || number.has_exponent || (number.is_negative_zero && number.scale < 2);
  numbers.is_decimal = numbers.is_decimal || form == Form::Decimal;
  if (number.whole_digits + number.scale < kDoubleDigits) return;
  if (number.whole_digits > 18)
    numbers.exceeds_integer = numbers.exceeds_integer || !parse_number<std::int64_t>(number.plain);
  const size_t digits = significant_digits(number.plain);
  numbers.has_long_fraction = numbers.has_long_fraction || (digits >= kDoubleDigits && number.scale > 0);
  if (numbers.exceeds_double || form == Form::Real) return;
  const bool is_short =
      number.has_exponent ? digits <= 17 : digits <= kDoubleDigits && number.whole_digits <= kDoubleDigits;
  numbers.exceeds_double = is_short ? !parse_number<double>(number.plain) : !exact_double(number.plain);
}

unsigned Profile::fits_as_number(std::string_view text, Form form) {
  const bool is_token = !is_spelled(form) && form != Form::String;
  const std::optional<Number> pointed = parse_spelled_number(text, '.', is_token || is_wanted_, scratch_);
  if (pointed) {
    note_number(by_point_, *pointed, form);
    is_respelled_ = is_respelled_ || pointed->plain.data() != text.data();
    if (is_token || (pointed->scale == 0 && pointed->plain.data() == text.data())) {
      note_number(by_comma_, *pointed, form);
      return kNumber;
    }
  }
  const std::optional<Number> other =
      (possible_ & kComma) != 0 ? parse_spelled_number(text, ',', is_wanted_, scratch_) : std::nullopt;
  if (other) note_number(by_comma_, *other, form);
  is_respelled_ = is_respelled_ || other;
  if (pointed && other && unsure_number_.empty() && text.find_first_of(".,") != std::string_view::npos)
    unsure_number_ = text;
  return (pointed ? kPoint : 0) | (other ? kComma : 0);
}

unsigned Profile::fits_as_moment(std::string_view text, Form form) {
  const bool only_iso = form == Form::String && !is_wanted_;
  const std::optional<Moment> first = only_iso ? parse_iso_moment(text) : parse_spelled_moment(text, true);
  const std::optional<Moment> second =
      only_iso || (first && !first->needs_order) ? first : parse_spelled_moment(text, false);
  if (const std::optional<Moment>& moment = first ? first : second) {
    has_time_ = has_time_ || moment->has_time;
    (moment->has_zone ? has_zone_ : lacks_zone_) = true;
    needs_order_ = needs_order_ || moment->needs_order;
    if (first && second && first->value != second->value && unsure_date_.empty()) {
      unsure_date_ = text;
      is_dotted_ = moment->is_dotted;
    }
  }
  return (first ? kDayFirst : 0) | (second ? kMonthFirst : 0);
}

unsigned Profile::fits(std::string_view text, Form form) {
  const auto may_be = [this](unsigned way) { return (possible_ & way) != 0; };
  if (form == Form::Boolean) return kBoolean;
  if (form == Form::Json || (form == Form::Text && !is_wanted_)) return 0;
  if (form == Form::Number || form == Form::Real || form == Form::Decimal) return fits_as_number(text, form);
  const bool may_be_any = form != Form::String || is_wanted_;
  if (const unsigned ways = may_be(kNumber) && may_be_any ? fits_as_number(text, form) : 0) return ways;
  if (const unsigned ways = may_be(kMoment) ? fits_as_moment(text, form) : 0) return ways;
  if (may_be(kBoolean) && may_be_any && parse_boolean(text)) return kBoolean;
  // 12:30 may be a score or a ratio.
  if (may_be(kTime) && text.size() >= 8 && text[2] == ':' &&
      static_cast<std::uint64_t>(temporal::parse_time(text).value_or(-1)) <= temporal::kMicrosPerDay)
    return kTime;
  if (may_be(kUuid) && is_uuid(text)) return kUuid;
  return may_be(kBytes) && is_hex_bytes(text) ? kBytes : 0;
}

void Profile::add(const Cell& cell) {
  const Form form = cell.form();
  if (form < Form::Null) return;
  ++cells_;
  has_null_ = has_null_ || form == Form::Null;
  has_json_ = has_json_ || form == Form::Json;
  has_quoted_ = has_quoted_ || form == Form::Quoted;
  has_text_form_ = has_text_form_ || form == Form::Text;
  if (form == Form::Null || form == Form::Blank) return;
  if (possible_ == 0) {
    has_values_ = true;
    return;
  }
  std::string_view text = cell.text();
  if (form == Form::Bare && (text.starts_with(' ') || text.ends_with(' '))) {
    text = trimmed(text);
    is_respelled_ = true;
    if (text.empty()) return;
  }
  unsigned ways = 0;
  const bool may_be_special = form != Form::Text && !text.empty() && text.back() >= 'N';
  if (may_be_special && (Decimal::is_special(text) || text == "infinity" || text == "-infinity")) {
    ways = Decimal::is_special(text) ? kNumber : kMoment;
    has_special_ = true;
    by_point_.is_float = by_point_.is_float || form == Form::Real;
    has_values_ = has_values_ || form == Form::Real || form == Form::Decimal;
  } else {
    ways = fits(text, form);
    if (first_.empty()) first_ = text.substr(0, 16);
    has_values_ = has_values_ || !is_wanted_ || (ways & possible_) != 0;
  }
  if (!is_wanted_ && (ways & possible_) == 0 && (possible_ & (kNumber | kMoment)) != 0 && possible_ != kAny &&
      is_spelled(form))
    misfit_place_ = cells_;
  if (!is_wanted_ || (ways & possible_) != 0) possible_ &= ways;
}

std::optional<char> Profile::decimal_mark() const {
  if ((possible_ & kNumber) == kPoint && by_point_.has_mark) return '.';
  if ((possible_ & kNumber) == kComma && by_comma_.has_mark) return ',';
  return std::nullopt;
}

std::optional<bool> Profile::day_first() const {
  const unsigned ways = possible_ & kMoment;
  return needs_order_ && (ways == kDayFirst || ways == kMonthFirst) ? std::optional(ways == kDayFirst) : std::nullopt;
}

bool Profile::keeps_cells_apart(const Reading& reading) const {
  const Kind kind = reading.type.kind;
  if (kind == Kind::Integer) return !is_respelled_ && (possible_ & kPoint) != 0 && by_point_.scale == 0;
  return kind == Kind::Text || (kind == Kind::Uuid && !is_respelled_ && !is_wanted_);
}

Type Profile::number_type(const Numbers& numbers, bool has_special) {
  const bool scales_differ = numbers.least_scale < numbers.scale;
  const bool looks_printed = numbers.has_long_fraction && scales_differ && !numbers.has_trailing_zero;
  if ((numbers.is_float || looks_printed) && !numbers.exceeds_double && !numbers.is_decimal)
    return plain_type(Type::of(Kind::Float));
  if (numbers.scale == 0 && !numbers.exceeds_integer && !numbers.is_decimal && !has_special) {
    Type type = plain_type(Type::of(Kind::Integer));
    if (numbers.exceeds_double) type.native += kLarge;
    return type;
  }
  // One scale for all would make 1.1 and 1.10 the same, and they may be versions.
  const bool is_unlimited = has_special || numbers.scale > kMostScale || numbers.whole_digits > kWholeDigits ||
                            (scales_differ && numbers.has_trailing_zero);
  const int scale = static_cast<int>(numbers.scale);
  return plain_type(is_unlimited ? Type::of(Kind::Decimal)
                                 : Type{.kind = Kind::Decimal, .precision = kWholeDigits + scale, .scale = scale});
}

void Profile::choose_number(const Conventions& conventions, Choice& choice) const {
  const bool is_spelled_out = by_point_.has_mark || by_point_.has_groups || by_comma_.has_mark || by_comma_.has_groups;
  const bool takes_commas = conventions.delimiter != ',' || is_wanted_ || former_mark_ == ',';
  std::optional<char> mark = conventions.is_by_option ? conventions.decimal_mark : decimal_mark();
  if (!conventions.is_by_option && mark && former_mark_ && mark != former_mark_ && !unsure_number_.empty()) {
    choice.doubt = fmt::format("its decimal mark is not that of the last run, which changes {}", unsure_number_);
    choice.advice = "If that is right, give --decimal-mark point or --decimal-mark comma.";
    return;
  }
  if (!mark) mark = former_mark_;
  // Another column's mark does not make numbers of a column like 192.168.100.200.
  const bool looks_like_codes = by_comma_.has_groups && by_comma_.least_whole_digits >= 10 && !is_wanted_;
  if (!mark && !looks_like_codes) mark = conventions.decimal_mark;
  const bool is_plain = (possible_ & kPoint) != 0 && !by_point_.has_groups;
  if (!is_spelled_out ||
      (!conventions.is_by_option && is_plain && (!takes_commas || (!mark && conventions.delimiter != ';'))))
    mark = '.';
  if (!mark && (possible_ & kNumber) == kNumber && !unsure_number_.empty()) {
    choice.doubt = fmt::format("{} may have a fraction, or be in thousands", unsure_number_);
    choice.advice = "Give --decimal-mark point or --decimal-mark comma.";
    return;
  }
  if (!mark && unsure_number_.empty() && (possible_ & kNumber) == kNumber) mark = '.';
  // Without a sign of the mark, 192.168.100.200 and 100,200,300 are no numbers.
  if (!mark || (possible_ & (*mark == '.' ? kPoint : kComma)) == 0) return;
  if (*mark == ',' && !takes_commas && !conventions.is_by_option) {
    choice.advice = "it stays text; if its commas are decimal, give --decimal-mark comma --reload";
    return;
  }
  choice.reading.decimal_mark = *mark;
  choice.reading.type = number_type(*mark == '.' ? by_point_ : by_comma_, has_special_);
  if (is_spelled_out || former_mark_)
    choice.reading.type.native += (is_spelled_out ? mark : former_mark_) == ',' ? kWithComma : kWithPoint;
}

void Profile::choose_moment(const Conventions& conventions, Choice& choice) const {
  if (has_zone_ && lacks_zone_ && !declared_) return;
  std::optional<bool> order = day_first();
  const std::optional<bool> expected = conventions.is_order_by_option ? conventions.day_first : former_day_first_;
  if (order && expected && order != expected && !unsure_date_.empty()) {
    choice.doubt = fmt::format("some dates have the {} first, against {}, which changes {}", *order ? "day" : "month",
                               conventions.is_order_by_option ? "--date-order" : "the last run", unsure_date_);
    choice.advice = fmt::format("If that is right, give --date-order {}.", *order ? "dmy" : "mdy");
    return;
  }
  if (!order) order = expected ? expected : conventions.day_first;
  if (!order && is_dotted_) order = true;
  if (!order && !unsure_date_.empty()) {
    choice.doubt = fmt::format("{} may have the day first, or the month", unsure_date_);
    choice.advice = "Give --date-order dmy or --date-order mdy.";
    return;
  }
  const Kind kind = has_zone_ ? Kind::TimestampTz : Kind::Timestamp;
  choice.reading.type = plain_type(Type::of(has_time_ ? kind : Kind::Date));
  choice.reading.day_first = order.value_or(true);
  if (order && (needs_order_ || former_day_first_))
    choice.reading.type.native += *order ? kWithDayFirst : kWithMonthFirst;
}

Profile::Choice Profile::choose(const Conventions& conventions, std::uint64_t records) const {
  Choice choice{.reading = {plain_type(Type::of(Kind::Text))}};
  Type& type = choice.reading.type;
  const unsigned ways = has_quoted_ && conventions.quotes_text && !is_wanted_ ? 0 : possible_;
  const auto may_be = [&](unsigned way) { return has_values_ && (ways & way) != 0; };
  if (has_json_ && !is_text_ && !is_wanted_) {
    type = plain_type(Type::of(Kind::Json));
    choice.reading.null_is_json = has_null_ && cells_ < records;
  } else if (may_be(kNumber)) {
    choose_number(conventions, choice);
  } else if (may_be(kMoment)) {
    choose_moment(conventions, choice);
  } else if (may_be(kBoolean | kTime | kUuid | kBytes)) {
    for (const Kind kind : {Kind::Boolean, Kind::Time, Kind::Uuid, Kind::Bytes}) {
      if (ways_to_read(kind) == ways) type = plain_type(Type::of(kind));
    }
  } else if (!has_values_ && !has_special_ && !is_text_) {
    type.native = kUnknown;
  } else if (misfit_place_ > 3) {
    choice.advice =
        fmt::format("it is text, since record {} is not a number or date like those above it", misfit_place_);
  } else if (first_.size() <= 8 && first_.size() >= 6 && first_.find('/') != std::string::npos &&
             looks_typed(std::string(first_).insert(first_.size() - 2, "20"))) {
    choice.advice = fmt::format("it stays text, since the year of {} has only two digits", first_);
  }
  const bool takes_digits = declared_ && declared_->kind == Kind::Decimal && declared_->precision == Type::kUnlimited;
  if (declared_ && (!takes_digits || type.kind != Kind::Decimal)) type = *declared_;
  return choice;
}

}  // namespace syncline::records
