// Makes nvcc generate code for the calls that no example makes.

#include "sw/gpu/kernel.h"

namespace skerry::gpu {

SKERRY_KERNEL void CallEverything(Scope scope, SendQueue queue, Local local, Remote remote,
                                  std::uint64_t* signal, Status* statuses) {
  statuses[BlockIndex()] = Poll(queue, Put(scope, queue, local, remote).ticket);
  statuses[1] = Wait(queue, Get(scope, queue, local, remote).ticket);
  statuses[2] = PutWithSignal(scope, queue, local, remote, remote).status;
  statuses[3] = WaitForSignal(queue, *signal, 1);
}

}  // namespace skerry::gpu
