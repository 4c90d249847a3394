#include "sim/base/kernel.h"

#include <systemc>

// libsystemc refers to sc_main even in a program that has a main of its own.
extern "C" [[gnu::weak]] int sc_main(int /*argc*/, char* /*argv*/[]) { return 1; }

namespace skerry::sim {
namespace {

void MakeCurrent(sc_core::sc_simcontext* context) {
  sc_core::sc_curr_simcontext = context;
  sc_core::sc_default_global_context = context;
}

}  // namespace

Kernel::Scope::Scope(const Kernel& kernel) : outer_(sc_core::sc_curr_simcontext) {
  MakeCurrent(kernel.context_.get());
}

Kernel::Scope::~Scope() { MakeCurrent(outer_); }

Kernel::Kernel() : context_(std::make_unique<sc_core::sc_simcontext>()) {}

Kernel::~Kernel() {
  const Scope scope(*this);
  context_.reset();
}

}  // namespace skerry::sim
