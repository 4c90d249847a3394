#include "sw/cli/traffic/flow_file.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <vector>

namespace skerry::cli {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;

Result<FlowList> Parse(const std::string& text) {
  return ParseFlows(text, {{"alpha", "10.0.0.1"}, {"beta", "10.0.0.2"}, {"gamma", "10.0.0.3"}});
}

// Each as "source destination bytes start algorithm", or else the error.
std::vector<std::string> FlowsOf(const std::string& text) {
  const Result<FlowList> list = Parse(text);
  if (!list) {
    return {list.error().message()};
  }
  std::vector<std::string> flows;
  for (const ListedFlow& flow : list->flows) {
    flows.push_back(std::to_string(flow.source) + " " + std::to_string(flow.destination) + " " +
                    std::to_string(flow.bytes) + " " + std::to_string(flow.start.count()) + " " +
                    flow.algorithm);
  }
  return flows;
}

std::string InUtf16(const std::string& ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char next : ascii) {
    bytes += {next, '\0'};
  }
  return bytes;
}

TEST(FlowFileTest, EveryWayToSaveTheSheetGivesTheSameFlows) {
  const std::string header = "source,destination,bytes,start,algorithm";
  for (
      const std::string& text : {
          header + "\n0,2,1500000,0,timely\n1,2,4096,2500,\n",
          "0,2,1500000,0,timely\n1,2,4096,2500"s,
          "\xEF\xBB\xBF" + header + "\r\n0,2,1500000,0,timely\r\n1,2,4096,2500,\r\n,,,,\r\n",
          header + "\r0, 2, 1.5 MB, , timely\r1, 2, 4KiB, 2.5us\r",
          header + "\n\"alpha\",GAMMA,\"1,500,000\",0,timely\n10.0.0.2,2.0,\"4,096\",\"2,500\"\n",
          "sep=;\nMy flows\n\nFrom;To;Size;Start (µs);CC\n0;2;1,50E+06;0;timely\n1;2;4.096;2,5;\n"s,
          InUtf16("algorithm\tbytes\tdst\tsrc\tstart_ms\ntimely\t1500000\t2\t0\t0\n"
                  "\t4096\t2\t1\t0.0025\n"),
      }) {
    EXPECT_THAT(FlowsOf(text), ElementsAre("0 2 1500000 0 timely", "1 2 4096 2500 ")) << text;
  }
}

TEST(FlowFileTest, TheLineAtFaultIsNamed) {
  const std::string start = "source,destination,bytes,start\r\n\r\n0,1,10,0\r\n";
  for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
           {"3,1,10,0", "source '3' is no NIC: they are 0 to 2, or alpha to gamma"},
           {"1,beta,10,0", "destination 'beta' is also the source"},
           {"0,1,,0", "'bytes' is missing"},
           {"0,1,-4,0", "bytes '-4' is negative"},
           {"0,1,1.5,0", "bytes '1.5' is not a whole number"},
           {"0,1,1.000,0", "bytes '1.000' may be 1 or 1000"},
           {"0,1,1e13,0", "bytes '1e13' is more than 1,000 GB"},
           {"0,1,#REF!,0", "bytes '#REF!' is not a number"},
           {"0,1,10,0.5", "start '0.5' is not a whole number of nanoseconds"},
           {"0,1,10,2 min", "start '2 min' has a unit that is not known"},
           {"0,1,1,000,0", "there are 5 cells where 4 columns are expected"},
           {"0,1,\"10,0\n0,1,10,0", "a quotation mark is unpaired"},
           {"Total,,10", "source 'Total' is no NIC"},
       }) {
    EXPECT_THAT(FlowsOf(start + row), ElementsAre(HasSubstr("line 4: " + cause)));
  }
}

TEST(FlowFileTest, WhatIsNoListOfFlowsIsRefused) {
  EXPECT_THAT(FlowsOf(""), ElementsAre("there is no flow in it"));
  EXPECT_THAT(FlowsOf("source,destination,bytes\n"), ElementsAre("there is no flow in it"));
  EXPECT_THAT(FlowsOf("PK\3\4\0\0"s), ElementsAre(HasSubstr("save the sheet as CSV")));
  EXPECT_THAT(FlowsOf("source,destination,bytes,strat\n0,1,2,3"),
              ElementsAre("line 1: the header has no column 'start', and 'strat' is not known"));
  EXPECT_THAT(FlowsOf("source,src,destination,bytes\n0,0,1,2"),
              ElementsAre("line 1: two columns give the source"));
}

TEST(FlowFileTest, OtherColumnsAreListed) {
  const Result<FlowList> list = Parse("note,source,destination,bytes,start\n\"a,\nb\",0,1,2,3\n");
  ASSERT_TRUE(list.ok());
  EXPECT_THAT(list->ignored_columns, ElementsAre("note"));
  EXPECT_THAT(list->flows, ElementsAre(ListedFlow{2, 0, 1, 2, sim::Time{3}}));
}

}  // namespace
}  // namespace skerry::cli
