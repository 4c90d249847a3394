// Random commands and edits on a few keys, against a model that counts no windows and keeps no
// shifts.

#include <optional>

#include "hw/host/key_fixture.h"

namespace skerry::bench {
namespace {

using namespace abi_pkg;
using namespace engine_pkg;

constexpr std::uint32_t IndexOf(std::uint32_t key) { return key >> KeyTagBits; }

class KeyModel {
 public:
  command_result_e Create(const key_config_t& config) {
    return keys_.try_emplace(IndexOf(config.key), Key{config}).second ? CommandResultOk
                                                                      : CommandResultExists;
  }

  command_result_e Destroy(std::uint32_t name) {
    const Key* key = Find(name);
    if (key == nullptr || (key->config.kind == KeyKindRegion && key->config.key != name)) {
      return CommandResultNotFound;
    }
    for (const auto& [index, other] : keys_) {
      if (other.bind && Find(other.bind->binding.region_key) == key) return CommandResultBusy;
    }
    keys_.erase(IndexOf(name));
    return CommandResultOk;
  }

  bool Edit(const key_edit_t& edit) {
    Key* window = Find(edit.key);
    if (window == nullptr || window->config.domain != edit.domain) return false;
    if (!(edit.kind == EditBind ? MayBind(*window, edit) : MayInvalidate(*window, edit))) {
      return false;
    }
    window->bind.reset();
    if (edit.kind == EditBind && edit.binding.length != 0) window->bind = edit;
    return true;
  }

  std::map<std::uint32_t, key_entry_t> Usable() const {
    std::map<std::uint32_t, key_entry_t> usable;
    for (const auto& [index, key] : keys_) {
      if (key.config.kind == KeyKindRegion) usable[index] = RegionEntry(key.config);
      if (key.bind) usable[index] = WindowEntry(key.config.kind, *key.bind);
    }
    return usable;
  }

 private:
  struct Key {
    key_config_t config;
    std::optional<key_edit_t> bind{};
  };

  Key* Find(std::uint32_t name) {
    const auto found = keys_.find(IndexOf(name));
    return found == keys_.end() ? nullptr : &found->second;
  }

  bool MayBind(const Key& window, const key_edit_t& edit) {
    const binding_t& binding = edit.binding;
    if (window.config.kind == KeyKindRegion) return false;
    if (window.config.kind == KeyKindWindow1 && binding.zero_based) return false;
    if (window.config.kind == KeyKindWindow2 && window.bind) return false;
    if (binding.length == 0) return window.config.kind == KeyKindWindow1;

    const Key* key = Find(binding.region_key);
    if (key == nullptr) return false;
    const key_config_t& region = key->config;
    const std::uint64_t offset = edit.address - region.start;
    return region.kind == KeyKindRegion && region.key == binding.region_key && region.bindable &&
           region.domain == edit.domain && offset <= region.length &&
           binding.length <= region.length - offset &&
           (region.local_write || !(binding.remote_write || binding.remote_atomic));
  }

  static bool MayInvalidate(const Key& window, const key_edit_t& edit) {
    return window.config.kind == KeyKindWindow2 && window.bind && window.bind->key == edit.key &&
           (edit.kind == EditInvalidate || window.bind->qpn == edit.qpn);
  }

  static key_entry_t RegionEntry(const key_config_t& region) {
    return {.valid = true,
            .tag = static_cast<std::uint8_t>(region.key),
            .domain = region.domain,
            .local_write = region.local_write,
            .remote_write = region.remote_write,
            .remote_read = region.remote_read,
            .remote_atomic = region.remote_atomic,
            .start = region.start,
            .limit = region.start + region.length,
            .shift = region.device_address - region.start};
  }

  key_entry_t WindowEntry(key_kind_e kind, const key_edit_t& bind) const {
    const key_config_t& region = keys_.at(IndexOf(bind.binding.region_key)).config;
    const std::uint64_t device_address = region.device_address + (bind.address - region.start);
    const std::uint64_t start = bind.binding.zero_based ? 0 : bind.address;
    return {.valid = true,
            .kind = kind,
            .tag = static_cast<std::uint8_t>(bind.key),
            .domain = bind.domain,
            .qpn = bind.qpn,
            .remote_write = bind.binding.remote_write,
            .remote_read = bind.binding.remote_read,
            .remote_atomic = bind.binding.remote_atomic,
            .start = start,
            .limit = start + bind.binding.length,
            .shift = device_address - start};
  }

  std::map<std::uint32_t, Key> keys_;
};

class RandomKeyTest : public KeyFixture {
 protected:
  static constexpr std::uint64_t kBase = (1ULL << 48) - 8;

  // Most fields have a usual value, or hardly an edit would pass.
  std::uint32_t RandomKey() { return Random(0, 7) * 9 << KeyTagBits | (Chance(0.1) ? 0x80 : 0); }
  std::uint16_t RandomDomain() { return Chance(0.05) ? 0x8001 : 1; }

  key_config_t RandomConfig() {
    auto config = RandomValue<key_config_t>();
    config.key = RandomKey();
    config.domain = RandomDomain();
    config.kind = static_cast<key_kind_e>(Random(KeyKindRegion, KeyKindWindow2));
    config.bindable = Chance(0.9);
    config.local_write = Chance(0.9);
    if (config.kind == KeyKindRegion) {
      config.start = kBase + Random(0, 2);
      config.length = Random(12, 20);
      config.device_address >>= 1;
    }
    return config;
  }

  key_edit_t RandomEdit() {
    auto edit = RandomValue<key_edit_t>();
    edit.kind = Chance(0.7) ? EditBind : Chance(0.5) ? EditInvalidate : EditInvalidateForPeer;
    edit.qpn = Random(0, 1);
    edit.domain = RandomDomain();
    edit.key = RandomKey();
    edit.address = kBase + Random(0, 8);
    edit.binding.length = Chance(0.03) ? ~Random(0, 4) : Random(0, 12);
    edit.binding.region_key = RandomKey();
    edit.binding.zero_based = Chance(0.2);
    return edit;
  }

  KeyModel model_;
};

TEST_F(RandomKeyTest, AnswersAndTablesMatchTheModel) {
  int busy = 0;
  for (int step = 0; step < 4000; ++step) {
    if (Chance(0.8)) {
      const key_edit_t edit = RandomEdit();
      ASSERT_EQ(Edit(edit), model_.Edit(edit)) << edit;
    } else if (Chance(0.7)) {
      const key_config_t config = RandomConfig();
      ASSERT_EQ(Create(config), model_.Create(config)) << config;
    } else {
      const std::uint32_t key = RandomKey();
      const command_result_e expected = model_.Destroy(key);
      ASSERT_EQ(Destroy(key), expected) << key;
      busy += expected == CommandResultBusy ? 1 : 0;
    }
    ASSERT_EQ(keys_.usable, model_.Usable()) << step;
  }

  EXPECT_GT(busy, 0);
  EXPECT_GT(ReadCounter("window_invalidations"), 0U);
}

}  // namespace
}  // namespace skerry::bench
