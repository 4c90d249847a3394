// What a C++ program needs of the library and the linker script.
#include <skerry/firmware.h>

namespace shapes {

struct Shape {
  virtual ~Shape() = default;
  virtual uint32_t Area() const = 0;
};

class Square final : public Shape {
 public:
  Square() : side_(skerry_thread_count() + 6) { skerry_print("constructed\n"); }
  ~Square() override { skerry_print("destroyed\n"); }
  uint32_t Area() const override { return side_ * side_; }

 private:
  uint32_t side_;
};

const Square square;
const Shape* volatile shape = &square;
thread_local uint64_t calls;

uint64_t ScaledArea(uint64_t factor) { return factor * shape->Area() + ++calls; }

// As GCC names the part of a function that it has split off.
uint64_t Clone() asm("_ZN6shapes10ScaledAreaEy.part.0");
uint64_t Clone() { return 0; }

}  // namespace shapes

// The device library has functions of its own with these names.
uint64_t End() { return 1; }
uint64_t PutNumber() { return 2; }
