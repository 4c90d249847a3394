#pragma once

#include <memory>

namespace sc_core {
class sc_simcontext;
}

namespace skerry::sim {

// A SystemC scheduler of its own. The standard allows one elaboration a process; with one of these
// for each, platforms can follow each other or exist side by side. SystemC's state is global, so
// only one thread at a time may be in a Scope.
class Kernel {
 public:
  // Modules must be made, used and destroyed in a scope of their kernel. Scopes nest.
  class Scope {
   public:
    explicit Scope(const Kernel& kernel);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    sc_core::sc_simcontext* outer_;
  };

  Kernel();
  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  ~Kernel();

 private:
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

}  // namespace skerry::sim
