// Co-simulation tests for evidence_test.py, which looks at what they leave behind.

#include <csignal>

#include "tests/support/two_nics.h"

namespace skerry::cosim {
namespace {

class Case : public TwoNicsTest {
 protected:
  void Write(std::size_t bytes) {
    auto [alice, bob] = Connect();
    alice.PostWrite(RandomBytes(bytes), bob.remote_buffer());
    ASSERT_TRUE(alice.AwaitCompletion().has_value());
  }
};

TEST_F(Case, Passes) { Write(100); }

TEST_F(Case, FailsOnItsFirstFabric) {
  Write(3000);
  PowerDown();
  ADD_FAILURE() << "on purpose";
  Write(100);
}

TEST_F(Case, IsKilled) {
  Write(3000);
  Settle();
  (void)std::raise(SIGKILL);
}

}  // namespace
}  // namespace skerry::cosim
