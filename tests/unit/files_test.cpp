// Reading a user's files, and replacing them without losing anything.
#include "app/project/files.h"

#include <gtest/gtest.h>
#include <sys/stat.h>

#include <functional>

#include "tests/unit/temporary_folder.h"

namespace torchleak {
namespace {

namespace fs = std::filesystem;

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const FileError& error) {
    return error.what();
  }
  return "no error";
}

class FilesTest : public testing::Test {
 protected:
  ptrdiff_t entry_count() const { return std::distance(fs::directory_iterator(folder.path()), {}); }

  TemporaryFolder folder;
  fs::path file = folder.write("train.py", "old");
};

TEST_F(FilesTest, ReadingKeepsEveryByte) {
  const std::string bytes("a\r\n\0\xff", 5);
  EXPECT_EQ(read_file(folder.write("bytes.py", bytes)), bytes);
}

TEST_F(FilesTest, ReadingRefusesWhatIsNotARegularFile) {
  const fs::path pipe = folder.path() / "pipe.py";
  ASSERT_EQ(mkfifo(pipe.c_str(), S_IRUSR | S_IWUSR), 0);
  EXPECT_EQ(error_of([&] { read_file(pipe); }), "not a regular file");
  EXPECT_EQ(error_of([&] { read_file(folder.path()); }), "not a regular file");
  EXPECT_THROW(read_file(folder.path() / "absent.py"), FileError);
  EXPECT_EQ(read_if_present(folder.path() / "absent.py"), "");
}

TEST_F(FilesTest, ReadingStopsJustPastTheSizeLimit) {
  fs::resize_file(file, kMaxFileBytes);
  EXPECT_EQ(read_file(file).size(), kMaxFileBytes);
  fs::resize_file(file, kMaxFileBytes + 1);
  EXPECT_EQ(error_of([&] { read_file(file); }), "larger than the limit of 16 MiB");
}

TEST_F(FilesTest, ReplacingKeepsPermissionsAndLeavesNothingBehind) {
  const fs::perms permissions = fs::perms::owner_all | fs::perms::group_read | fs::perms::others_exec;
  fs::permissions(file, permissions);
  replace_file(file, "old", "n");
  EXPECT_EQ(read_file(file), "n");
  EXPECT_EQ(fs::status(file).permissions(), permissions);
  EXPECT_EQ(entry_count(), 1);
}

TEST_F(FilesTest, AnEarlierReaderNeverSeesTheReplacement) {
  std::ifstream reader(file);
  replace_file(file, "old", "new");
  std::string seen;
  reader >> seen;
  EXPECT_EQ(seen, "old");
}

TEST_F(FilesTest, ReplacingWritesThroughSymbolicLinks) {
  const fs::path link = folder.path() / "link.py";
  fs::create_symlink("train.py", link);
  replace_file(link, "old", "new");
  EXPECT_EQ(fs::read_symlink(link), "train.py");
  EXPECT_EQ(read_file(file), "new");
}

TEST_F(FilesTest, ReplacingKeepsHardLinksWhetherTheFileGrowsOrShrinks) {
  const fs::path link = folder.path() / "link.py";
  fs::create_hard_link(file, link);
  replace_file(file, "old", "longer");
  EXPECT_EQ(read_file(link), "longer");
  replace_file(link, "longer", "n");
  EXPECT_EQ(read_file(file), "n");
  EXPECT_EQ(entry_count(), 2);
}

TEST_F(FilesTest, ReplacingRefusesAFileThatChangedSinceItWasRead) {
  // The same size and time: only the content tells.
  const fs::file_time_type time = fs::last_write_time(file);
  fs::last_write_time(folder.write("train.py", "odd"), time);
  EXPECT_EQ(error_of([&] { replace_file(file, "old", "new"); }), "it changed after it was read");
  EXPECT_EQ(read_file(file), "odd");
  EXPECT_EQ(entry_count(), 1);
}

TEST_F(FilesTest, ReplacingDoesNotBringBackADeletedFile) {
  fs::remove(file);
  EXPECT_THROW(replace_file(file, "old", "new"), FileError);
  EXPECT_EQ(entry_count(), 0);
}

// A rename needs no permission on the file itself.
TEST_F(FilesTest, ReplacingRefusesAReadOnlyFile) {
  fs::permissions(file, fs::perms::owner_read);
  EXPECT_THROW(replace_file(file, "old", "new"), FileError);
  EXPECT_EQ(read_file(file), "old");
}

}  // namespace
}  // namespace torchleak
