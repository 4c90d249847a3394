// What the blocks of the host interface hand to each other.
package host_pkg;
  import abi_pkg::*;
  import engine_pkg::*;

  typedef logic [5:0] lane_t;  // A byte's place in its beat.
  typedef logic [11:0] register_t;  // An offset in page 0.
  typedef logic [RegCommandArgumentsWords-1:0][31:0] arguments_t;

  localparam logic [2:0] AxiWholeBeats = 3'd6;
  localparam logic [1:0] AxiIncrementing = 2'b01;
  localparam logic [1:0] AxiOkay = 2'b00;

  // Whole beats that do not cross 4 KiB.
  typedef struct packed {
    logic [57:0] line;        // The device address over 64.
    logic [5:0]  more_beats;  // After the first.
  } burst_t;

  // Bytes to copy out of consecutive beats. The pieces of one run are laid end to end.
  typedef struct packed {
    logic       empty;
    lane_t      first_lane;
    logic [6:0] final_beat;
    lane_t      final_lane;
    logic       last;  // Of its run.
  } piece_t;

  function automatic piece_t make_piece(lane_t first_lane, payload_length_t length, logic last);
    logic [12:0] final_byte = 13'(first_lane) + length - 1'b1;
    return '{
        empty: length == '0,
        first_lane: first_lane,
        final_beat: final_byte[12:6],
        final_lane: final_byte[5:0],
        last: last
    };
  endfunction

  // One cycle's work for a byte_aligner.
  typedef struct packed {
    logic  takes;  // Uses up a source beat.
    lane_t from;
    lane_t to;
    logic  fills;  // Gives a beat.
    logic  ends;   // Its run.
  } step_t;

  // One cycle's part of a payload, packed from byte 0 of a fresh beat.
  typedef struct packed {
    logic  has_beat;
    logic  fails;
    logic  ends;
    beat_t beat;
  } portion_t;

  // What a frame's checksums are, in the byte order of a beat. Places count words of 16 bits.
  typedef struct packed {
    logic        valid;
    logic [5:0]  place;
    logic [15:0] value;
  } checksum_t;

  typedef struct packed {
    checksum_t ip;
    checksum_t transport;
  } checksums_t;

  // What is left to do about a completion queue or a QP once every write so far has been answered.
  typedef struct packed {
    logic        writes;     // An entry. If that fails, the queue fails and the completion is lost.
    logic        lost;       // The completion found no place.
    logic        overruns;   // It is the first that found none.
    logic        notifies;
    logic        barrier;
    logic        announces;  // The QP's event of this kind.
    event_kind_e event_kind;
    cq_t         cq;
    qp_t         qp;
  } receipt_t;

  typedef struct packed {
    logic [58:0] slot;  // The device address over 32.
    completion_t entry;
    receipt_t    receipt;
  } cq_write_t;

  // What a write is for.
  typedef struct packed {
    logic     for_cq;
    logic     ends_group;
    receipt_t receipt;
  } purpose_t;
endpackage
