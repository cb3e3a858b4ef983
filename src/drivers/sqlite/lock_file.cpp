#include "drivers/sqlite/lock_file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"

namespace syncline::sqlite {

LockFile::LockFile(const std::string& database_path)
    : descriptor_(::open((database_path + "-syncline-lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0)
    throw Error(ErrorKind::Failed, "cannot open " + database_path + "-syncline-lock",
                "Check the permissions of that file and its folder.");
}

LockFile::~LockFile() { ::close(descriptor_); }

bool LockFile::set(int number, bool locked) const {
  struct flock range{
      .l_type = static_cast<short>(locked ? F_WRLCK : F_UNLCK), .l_whence = SEEK_SET, .l_start = number, .l_len = 1};
  return ::fcntl(descriptor_, F_OFD_SETLK, &range) == 0;
}

}  // namespace syncline::sqlite
