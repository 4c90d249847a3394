// librdmacm loses what it has allocated when a thread is cancelled in it. With stacks this short,
// LeakSanitizer spares only that, and not what our library allocates beneath librdmacm.

extern "C" {

const char* __asan_default_options() { return "malloc_context_size=2"; }
const char* __lsan_default_suppressions() { return "leak:librdmacm.so"; }
}
