#include "core/base/archive.h"

#include "core/base/files.h"
#include "core/process/process.h"
#include "tests/support/expect.h"
#include "tests/support/fake_github_actions.h"
#include "tests/support/paths.h"

namespace perfsheriff {
namespace {

// Each entry is its kind, its name, and its content or target.
constexpr const char* kMakeTar = R"(
import io, sys, tarfile
with tarfile.open(sys.argv[1], "w:" + sys.argv[2]) as tar:
    for kind, name, text in zip(*[iter(sys.argv[3:])] * 3):
        entry = tarfile.TarInfo(name)
        entry.type = dict(file=b"0", suid=b"0", hard=b"1", link=b"2", fifo=b"6")[kind]
        entry.mode = 0o4755 if kind == "suid" else 0o400
        if entry.isfile():
            entry.size = len(text)
        else:
            entry.linkname = text
        tar.addfile(entry, io.BytesIO(text.encode()) if entry.isfile() else None)
)";

class Archives : public ::testing::Test {
 protected:
  fs::path tar(const std::vector<std::string>& entries, const std::string& packing = "") const {
    process::Command python{
        .arguments = {"python3", "-IS", "-c", kMakeTar, scratch / "a.tar", packing}};
    python.arguments.insert(python.arguments.end(), entries.begin(), entries.end());
    EXPECT_EQ(process::capture(python).err, "");
    return scratch / "a.tar";
  }

  std::string refusal_of(const fs::path& file, const UnpackLimits& limits = {}) const {
    fs::remove_all(directory);
    return error_of([&] { unpack_archive(file, directory, limits); });
  }

  Scratch scratch;
  fs::path directory = scratch / "out";
};

TEST_F(Archives, KeepFilesInnerLinksAndTheRightToExecute) {
  for (const std::string packing : {"", "gz", "bz2", "xz"}) {
    unpack_archive(tar({"suid", "./bin/app", "A", "file", "lib/größe.so.1", "B", "link", "bin/lib",
                        "../lib/größe.so.1", "hard", "same", "bin/app"},
                       packing),
                   directory);
    EXPECT_EQ(read_file(directory / "bin/lib") + read_file(directory / "same"), "BA");
    const fs::perms special = fs::perms::owner_exec | fs::perms::set_uid;
    EXPECT_EQ(fs::status(directory / "bin/app").permissions() & special, fs::perms::owner_exec);
    EXPECT_EQ(fs::status(directory / "bin/lib").permissions() & special, fs::perms::none);
  }
}

TEST_F(Archives, MayBeInAZstandardFrame) {
  // RFC 8878: the magic, a window of 2 MiB, and a last block of 10,240 raw bytes.
  const std::string header("\x28\xB5\x2F\xFD\x00\x58\x01\x40\x01", 9);
  const std::string plain = read_file(tar({"file", "app", "A"}));
  ASSERT_EQ(plain.size(), 10'240U);
  unpack_archive(scratch.write("a.tar.zst", header + plain), directory);
  EXPECT_EQ(read_file(directory / "app"), "A");
}

TEST_F(Archives, AStreamedZipIsReadWholeOrRefused) {
  const std::string zip = fake_github::zip_of({{"a/one", "1"}, {"two", std::string(100'000, 'x')}});
  EXPECT_TRUE(is_archive(scratch.write("whole", zip)));
  unpack_archive(scratch / "whole", directory);
  EXPECT_EQ(read_file(directory / "a/one"), "1");
  EXPECT_EQ(fs::file_size(directory / "two"), 100'000U);

  EXPECT_THAT(refusal_of(scratch.write("cut", zip.substr(0, zip.size() - 30))), HasSubstr("cut "));
  EXPECT_FALSE(is_archive(scratch.write("text", "no archive")));
  EXPECT_THAT(refusal_of(scratch / "whole", {.bytes = 100'000}), HasSubstr("over 100000 bytes"));
  EXPECT_THAT(refusal_of(scratch / "whole", {.entries = 2}), HasSubstr("over 2 entries"));
}

TEST_F(Archives, CannotReachOutsideTheirDirectory) {
  const std::string victim = scratch.write("victim", "safe");
  const std::vector<std::vector<std::string>> escapes{
      {"file", "../victim", "x"},
      {"file", victim, "x"},
      {"link", "up", "..", "file", "up/victim", "x"},
      {"link", "far", victim},
      {"link", "here", ".", "link", "up", "here/.."},
      {"link", "here", ".", "link", "here/up", ".."},
      {"link", "a/up", "..", "hard", "up", "a/up"},
      {"hard", "same", "../victim"},
      {"fifo", "pipe", ""}};
  for (const std::vector<std::string>& entries : escapes) {
    EXPECT_THAT(refusal_of(tar(entries)), HasSubstr("a.tar is refused")) << entries[1];
  }
  EXPECT_THAT(refusal_of(scratch.write("a.zip", fake_github::zip_of({{"a/../../victim", "x"}}))),
              HasSubstr("leads outside"));

  fs::create_symlink(victim, directory / "waiting");
  unpack_archive(tar({"file", "waiting", "x"}), directory);
  EXPECT_EQ(read_file(victim), "safe");
}

}  // namespace
}  // namespace perfsheriff
