#include "sw/cli/report/page.h"

#include <gtest/gtest.h>

#include <chrono>
#include <string>
#include <vector>

namespace skerry::cli::report {
namespace {

using namespace std::chrono_literals;
using sim::timeline::FrameRecord;
using sim::timeline::Packet;
using sim::timeline::Request;
using sim::timeline::Stage;

bool Has(const std::string& page, std::string_view text) {
  return page.find(text) != std::string::npos;
}

// 50 Gb/s, if they follow each other.
FrameRecord Write(std::uint64_t serial, int sender, Time begin) {
  return {.serial = serial,
          .sender = sender,
          .receiver = sender == 0 ? 1 : 0,
          .sending{begin, begin + 160ns},
          .packet{.kind = Packet::Kind::kWrite,
                  .opcode = 7,
                  .psn = static_cast<std::uint32_t>(serial),
                  .payload_bytes = 1000}};
}

Request Lasting(Time latency) {
  return {.opcode = abi::WorkOpcode::kWrite,
          .when{0ns, latency},
          .spans{{Stage::kQueued, {0ns, latency / 4}}, {Stage::kWire, {latency / 4, latency}}}};
}

TEST(PageTest, NamesAndMessagesFromARecordingStayText) {
  const std::string markup = "<script x=\"'>&\r";
  Page page;
  page.OnStart(std::vector{markup, markup});
  page.OnSent(Write(0, 0, 0ns));
  page.OnRequest(Lasting(1us));
  page.OnRequest({.ending = Request::Ending::kUnfinished});
  page.OnReceive({.status = abi::Status::kLocalLengthError});

  const std::string html = page.Draw(
      markup, {.recording{.title = markup}, .difference{{.what = markup}}, .failure = markup});

  EXPECT_FALSE(Has(html, "<script"));
  EXPECT_TRUE(Has(html, "&#60;script x=&#34;&#39;&#62;&#38;&#9229;"));
}

TEST(PageTest, GivesRatesAndLatenciesRightly) {
  Page page;
  page.OnStart(std::vector<std::string>{"a", "b"});
  for (int i = 1; i <= 100; ++i) {
    page.OnSent(Write(i - 1, 0, i * 160ns));
    page.OnRequest(Lasting(i * 2us));
  }

  const std::string html = page.Draw("r", {});

  EXPECT_TRUE(Has(html, ">50 Gb/s<"));
  EXPECT_TRUE(Has(html, "100,000 bytes"));
  EXPECT_TRUE(Has(html, "mean 101 µs · median 100 µs · 99% within 198 µs · longest 200 µs"));
  EXPECT_TRUE(Has(html, R"(width:75.00%" title="wire)"));
  EXPECT_TRUE(Has(html, "WRITE middle × 100"));
  EXPECT_TRUE(Has(html, "All are shown"));
}

TEST(PageTest, ALongRunMakesASmallPageThatSaysWhatItLeftOut) {
  Page page;
  page.OnStart(std::vector<std::string>(64, "nic"));
  for (int i = 0; i < 200'000; ++i) {
    FrameRecord frame = Write(i, i % 64, i * 160ns + i / 1000 * 1ms);
    frame.fate.lost = i % 997 == 996;
    page.OnSent(frame);
    page.OnRequest(i % 2 == 0 ? Lasting(i * 1ns) : Request{.status = abi::Status::kFlushed});
  }

  const std::string html = page.Draw("r", {});

  EXPECT_LT(html.size(), 200'000);
  EXPECT_TRUE(Has(html, "Shown are 90 of 200,000"));
  EXPECT_TRUE(Has(html, "972 frames left out"));
  EXPECT_TRUE(Has(html, "Only the 4 busiest of 64 senders"));
  EXPECT_TRUE(Has(html, "The first 6 of 100,000"));
}

}  // namespace
}  // namespace skerry::cli::report
