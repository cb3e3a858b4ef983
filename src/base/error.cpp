#include "base/error.h"

#include <new>

namespace syncline {

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {ErrorKind::Failed, "out of memory", "Lower --memory or --parallel."};
  } catch (const std::exception& error) {
    return {ErrorKind::Failed, error.what()};
  }
}

}  // namespace syncline
