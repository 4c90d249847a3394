// What the cores, the NIC's memory and the stream port hand to each other.
package cores_pkg;
  import abi_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;

  // Offsets have this many bits. A build has as much of that as it has memory.
  localparam int unsigned OffsetBits = 28;
  typedef logic [OffsetBits-7:0] memory_line_t;  // An offset over 64.
  typedef logic [OffsetBits-13:0] memory_page_t;
  typedef logic [$clog2(CoreThreads)-1:0] thread_t;

  typedef enum logic [1:0] {
    SpaceNone,
    SpaceMemory,
    SpaceEvents,
    SpaceRegisters
  } space_e;

  // What an access reaches, given the pages that it may. Only memory takes less than a word.
  function automatic space_e space_of(word_t address, logic whole_word, memory_page_t pages);
    word_t space = address >> OffsetBits << OffsetBits;
    logic in_reach = address[OffsetBits-1:12] < pages;
    if (space == CoreMemory) return in_reach ? SpaceMemory : SpaceNone;
    if (!whole_word) return SpaceNone;
    if (space == CoreEvents) return in_reach ? SpaceEvents : SpaceNone;
    return address >> 8 == CoreRegisters >> 8 ? SpaceRegisters : SpaceNone;
  endfunction

  // A load or a store. What a load finds comes in the cycle after it is taken.
  typedef struct packed {
    logic       write;
    space_e     space;
    word_t      address;
    logic [3:0] lanes;
    word_t      data;
  } bus_request_t;

  typedef struct packed {
    program_fault_e cause;
    word_t          pc;
    word_t          value;
  } fault_t;

  // An access to 64 bits of the NIC's memory.
  typedef struct packed {
    logic         write;
    logic         is_event;
    logic         fills_line;  // Writes the data to every word of the line.
    memory_line_t line;
    logic [2:0]   word;
    logic [7:0]   strobe;
    logic [63:0]  data;
  } word_access_t;

  typedef struct packed {
    logic         is_event;  // Then the strobe is one whole word.
    logic         announces;
    memory_line_t line;
    logic [63:0]  strobe;
    beat_t        data;
  } line_write_t;

  // Where the engine's burst goes.
  typedef struct packed {
    logic         bad;  // Beyond the memory.
    logic         is_event;
    memory_line_t line;
  } place_t;

  // Bursts of one ID that the host has been given or has answered. Fewer than this are open.
  typedef logic [9:0] ticket_t;

  localparam logic [1:0] AxiAnswered = 2'b00;
  localparam logic [1:0] AxiNobodyThere = 2'b11;

  function automatic place_t place_of(address_t address, int unsigned memory_bytes);
    address_t offset = address & ~(64'd1 << NicMemoryBit) & ~(64'd1 << EventViewBit);
    return '{
        bad: offset >> $clog2(memory_bytes) != '0,
        is_event: address[EventViewBit],
        line: memory_line_t'(address >> 6)
    };
  endfunction

  typedef enum logic [2:0] {
    HelpRing,
    HelpNotify,
    HelpWatch,
    HelpEndThread,
    HelpTakeThread,
    HelpLock,
    HelpUnlock
  } help_e;

  // A request to core_services.
  typedef struct packed {
    help_e      kind;
    logic [4:0] index;  // Of the doorbell or the lock.
    logic [7:0] page;   // That the doorbell counts as.
    word_t      data;
  } help_t;

  function automatic help_t ring(doorbell_e kind, logic [7:0] page, doorbell_word_t word);
    return '{kind: HelpRing, index: 5'(kind), page: page, data: word};
  endfunction

  // Part of a message to or from the user logic. Every beat but the last has 64 bytes, and only a
  // message of no bytes has a beat of none.
  typedef struct packed {
    logic       last;
    logic [6:0] bytes;
    beat_t      data;  // Behind `bytes` it holds anything.
  } stream_beat_t;
endpackage
