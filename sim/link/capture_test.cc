#include "sim/link/capture.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <string>
#include <vector>

namespace skerry::sim {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

std::vector<std::string> Senders() { return {"skerry0", "odd"}; }

std::string OutputOf(const std::string& command) {
  std::string output;
  std::FILE* pipe = popen(command.c_str(), "r");
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) {
    output += static_cast<char>(c);
  }
  EXPECT_EQ(pclose(pipe), 0) << command;
  return output;
}

TEST(CaptureTest, TsharkReadsBackSendersTimesLengthsAndComments) {
  const std::string path = testing::TempDir() + "frames.pcapng";
  Capture capture = Capture::Create(path, Senders()).value();
  capture.Add(0, 7ns, std::vector(61, std::byte{0x22}));
  capture.Add(1, 5s + 1ns, std::vector(9000, std::byte{0x44}), "lost on the link");
  ASSERT_TRUE(capture.Close().ok());

  EXPECT_EQ(OutputOf("tshark -n -r '" + path +
                     "' -T fields -E separator=, -e frame.interface_name -e frame.time_epoch "
                     "-e frame.len -e eth.src -e frame.comment"),
            "skerry0,0.000000007,61,22:22:22:22:22:22,\n"
            "odd,5.000000001,9000,44:44:44:44:44:44,lost on the link\n");
}

TEST(CaptureTest, AFullDiskIsReportedAtOnce) {
  EXPECT_THAT(Capture::Create("/dev/full", Senders()).error().message(),
              HasSubstr("/dev/full: No space left"));
}

TEST(CaptureTest, AWriteThatFailsLaterIsReportedOnClosing) {
  Capture capture = Capture::Create(testing::TempDir() + "large.pcapng", Senders()).value();
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{.rlim_cur = 4096, .rlim_max = usual.rlim_max};
  (void)std::signal(SIGXFSZ, SIG_IGN);

  setrlimit(RLIMIT_FSIZE, &small);
  capture.Add(0, 0ns, std::vector(20'000, std::byte{0}));
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(capture.Close().error().message(), HasSubstr("File too large"));
}

}  // namespace
}  // namespace skerry::sim
