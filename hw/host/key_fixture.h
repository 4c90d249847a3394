// A host_interface with the two editors, and the copy of the table that a key_check would keep.

#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "hw/host/host_fixture.h"

namespace skerry::bench {

class KeyObserver : public Agent {
 public:
  KeyObserver(BenchBase& bench, Vhost_interface& dut) : Agent(bench), dut_(dut) {}

  void Sample() override {
    for (unsigned editor = 0; editor < engine_pkg::KeyEditors; ++editor) {
      if ((dut_.edit_done_o >> editor & 1) != 0) verdicts[editor].push_back(dut_.edit_ok_o != 0);
    }
    const auto update = bench().Get<engine_pkg::key_update_t>(dut_.key_update_o);
    if (!update.valid) return;
    update_cycles.push_back(bench().cycle());
    usable.erase(update.index);
    if (update.entry.valid) usable[update.index] = update.entry;
  }

  std::map<std::uint32_t, engine_pkg::key_entry_t> usable;  // By index.
  std::vector<std::uint64_t> update_cycles;
  std::array<std::vector<bool>, engine_pkg::KeyEditors> verdicts;

 private:
  Vhost_interface& dut_;
};

class KeyFixture : public HostFixture {
 protected:
  KeyFixture() {
    for (int lane = 0; lane < static_cast<int>(engine_pkg::KeyEditors); ++lane) {
      editors_.emplace_back(*this,
                            StreamPorts{&dut.edit_valid_i, &dut.edit_done_o, {&dut.edit_i}, lane});
    }
  }

  abi_pkg::command_result_e Create(const abi_pkg::key_config_t& config) {
    return RunCommand(abi_pkg::CommandCreateKey, config);
  }
  abi_pkg::command_result_e Destroy(std::uint32_t key) {
    return RunCommand(abi_pkg::CommandDestroyKey, abi_pkg::key_config_t{.key = key});
  }

  // Asks through either editor. What is refused must not reach the key checks.
  bool Edit(const engine_pkg::key_edit_t& edit) {
    const std::size_t editor = Random(0, engine_pkg::KeyEditors - 1);
    const std::size_t updates = keys_.update_cycles.size();
    editors_[editor].Send(edit);
    editors_[editor].Flush();
    const bool allowed = keys_.verdicts[editor].back();
    EXPECT_EQ(keys_.update_cycles.size() - updates, allowed ? 1U : 0U);
    return allowed;
  }

  std::deque<StreamSource<engine_pkg::key_edit_t>> editors_;
  KeyObserver keys_{*this, dut};
};

}  // namespace skerry::bench
