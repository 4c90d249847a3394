// Checks the key of every piece of a job, and starts its writes: payload to its place, or a
// response to its ring. After a side of a QP has failed, it writes nothing more for it.
// One piece per cycle, but an atomic or an invalidation holds up the pieces behind it.
module placer
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import receive_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps  = 2,
  parameter int unsigned NumKeys = 2
) (
  input  logic        clk_i,
  input  logic        rst_ni,
  input  qp_update_t  update_i,
  input  key_update_t key_update_i,
  output logic        edit_valid_o,
  output key_edit_t   edit_o,
  input  logic        edit_done_i,
  input  logic        edit_ok_i,
  output logic        atomic_ready_o,
  input  atomic_job_t atomic_i,
  output logic        read_valid_o,
  input  logic        read_ready_i,
  output line_read_t  read_o,
  input  logic        line_valid_i,
  input  line_t       line_i,
  input  logic        piece_valid_i,
  output logic        piece_ready_o,
  input  piece_t      piece_i,
  input  located_t    located_i,
  output logic        scatter_valid_o,
  input  logic        scatter_ready_i,
  output scatter_t    scatter_o,
  input  logic        scattered_i,
  input  logic        scattered_error_i,
  output logic        outcome_valid_o,  // Once the job's writes have been answered.
  input  logic        outcome_ready_i,
  output outcome_t    outcome_o,
  output logic        write_failed_o,
  output counts_t     counts_o,
  output logic        busy_o
);
  localparam int unsigned Outcomes = 128;

  typedef struct packed {
    piece_t   piece;
    located_t located;
  } carried_t;

  // An unreliable QP loses only the rest of the message to a fault of its peer.
  typedef enum logic [1:0] {
    Sound,
    TooLong,
    Forbidden,
    Failed
  } health_e;

  typedef struct packed {
    carried_t carried;
    address_t device_address;
    logic     allowed;
    logic     asks;  // The atomic unit or the key table. Decided early, for the chain of readies.
  } checked_t;

  logic [31:0] checked_length;
  logic key_room, key_valid, key_ready, lookup_ready, checked_valid, moves, invalidating_q;
  checked_t key_result, checked;
  piece_t piece;
  placement_t placement;
  outcome_t outcome;
  health_e stored_health, health, next_health;

  // ---- Check ----

  assign checked_length = located_i.placement.checks_whole ? located_i.placement.outcome.length
      : 32'(piece_i.length);
  assign piece_ready_o = key_room && !invalidating_q;

  // Nothing behind an invalidation may be checked before it has taken effect.
  always_ff @(posedge clk_i) begin
    if (piece_valid_i && piece_ready_o)
      invalidating_q <= piece_i.last && located_i.placement.deed == DeedCopyAndInvalidate;
    if (!rst_ni || (moves && piece.last && placement.deed == DeedCopyAndInvalidate))
      invalidating_q <= 1'b0;
  end

  key_check #(.T(carried_t), .NumKeys(NumKeys)) u_keys (
    .clk_i,
    .rst_ni,
    .key_update_i,
    .in_valid_i (piece_valid_i && !invalidating_q),
    .in_ready_o (key_room),
    .access_i('{
        right: checked_length == '0 ? RightNone : located_i.placement.right,
        qpn: located_i.credentials.qpn,
        domain: located_i.credentials.domain,
        key: piece_i.key,
        address: piece_i.address,
        length: checked_length
    }),
    .in_i       ('{piece: piece_i, located: located_i}),
    .out_valid_o(key_valid),
    .out_ready_i(key_ready),
    .allowed_o  (key_result.allowed),
    .address_o  (key_result.device_address),
    .out_o      (key_result.carried)
  );

  assign key_ready = lookup_ready && !update_i.load;
  assign key_result.asks = is_atomic_deed(key_result.carried.located.placement.deed)
      || (key_result.carried.located.placement.deed == DeedCopyAndInvalidate
          && key_result.carried.piece.last);

  stream_register #(.T(checked_t)) u_lookup (
    .clk_i,
    .rst_ni,
    .in_valid_i (key_valid && !update_i.load),
    .in_ready_o (lookup_ready),
    .in_i       (key_result),
    .out_valid_o(checked_valid),
    .out_ready_i(moves),
    .out_o      (checked)
  );

  context_ram #(.T(health_e), .Depth(2 * NumQps), .IndexBits(SideBits)) u_health (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  (Sound),
    .write_i      (moves && !outcome.inert),
    .write_index_i(outcome.side),
    .write_data_i (next_health),
    .read_i       (key_valid && key_ready),
    .read_index_i (key_result.carried.located.placement.outcome.side),
    .read_data_o  (stored_health)
  );

  // ---- Judge ----

  status_e checked_status, status, status_q;
  logic is_sound, is_atomic, invalidates, is_done, is_resolved_q, edit_failed_q;
  logic atomic_done, atomic_found, atomic_failed, atomic_writes, is_settled;
  logic [63:0] atomic_value;
  scatter_t atomic_write;
  counts_t atomic_counts;

  assign piece       = checked.carried.piece;
  assign placement   = checked.carried.located.placement;
  assign health      = stored_health == Failed || placement.continues ? stored_health : Sound;
  assign is_sound    = checked_status == StatusSuccess && health == Sound;
  assign is_atomic   = is_atomic_deed(placement.deed);
  assign invalidates = placement.deed == DeedCopyAndInvalidate && piece.last;
  assign is_done     = is_resolved_q || !checked.asks;

  always_comb begin
    if (status_q != StatusSuccess) checked_status = status_q;
    else if (health == TooLong) checked_status = StatusLocalLengthError;
    else if (health == Forbidden) checked_status = StatusRemoteAccessError;
    else if (piece.unreadable) checked_status = StatusLocalOperationError;
    else if (!checked.allowed)
      checked_status = placement.right == RightLocalWrite ? StatusLocalProtectionError
          : StatusRemoteAccessError;
    else if (piece.list_ended) checked_status = StatusLocalLengthError;
    // A key may shift an aligned address to one that is not.
    else if (placement.right == RightRemoteAtomic && checked.device_address[2:0] != '0)
      checked_status = StatusRemoteInvalidRequest;
    else checked_status = placement.outcome.status;

    if (edit_failed_q) status = StatusRemoteAccessError;
    else if (atomic_failed) status = StatusRemoteOperationError;
    else status = checked_status;

    if (health == Failed || status == StatusSuccess) next_health = health;
    else if (!placement.outcome.unreliable || !is_peers_fault(status)) next_health = Failed;
    else next_health = status == StatusLocalLengthError ? TooLong : Forbidden;

    outcome        = placement.outcome;
    outcome.status = status;
  end

  assign edit_valid_o = checked_valid && is_sound && invalidates && !is_resolved_q;
  assign edit_o = '{
      kind: EditInvalidateForPeer,
      qpn: checked.carried.located.credentials.qpn,
      domain: checked.carried.located.credentials.domain,
      key: outcome.immediate,
      address: '0,
      binding: '0
  };

  always_ff @(posedge clk_i) begin
    if (edit_done_i || atomic_done || (checked_valid && !is_sound)) is_resolved_q <= 1'b1;
    if (edit_done_i) edit_failed_q <= !edit_ok_i;
    if (!rst_ni || moves) {is_resolved_q, edit_failed_q} <= '0;
  end

  atomic_unit #(.NumQps(NumQps)) u_atomics (
    .clk_i,
    .rst_ni,
    .update_i,
    .start_i      (checked_valid && is_sound && is_atomic && is_settled),
    .deed_i       (placement.deed),
    .qp_i         (outcome.side.qp),
    .psn_i        (outcome.psn),
    .address_i    (checked.device_address),
    .job_i        (atomic_i),
    .read_valid_o,
    .read_ready_i,
    .read_o,
    .line_valid_i,
    .line_i,
    .write_valid_o(atomic_writes),
    .write_ready_i(scatter_ready_i),
    .write_o      (atomic_write),
    .done_o       (atomic_done),
    .taken_i      (moves),
    .found_o      (atomic_found),
    .failed_o     (atomic_failed),
    .value_o      (atomic_value),
    .counts_o     (atomic_counts)
  );

  // ---- Write ----

  logic outcome_room, outcome_waits, answer_waits, answer_room, writes, queues;
  logic [$clog2(Outcomes)+1:0] unanswered_q;
  payload_length_t placed_q;
  rx_position_t payload_end;
  send_header_t response;
  scatter_t own_write;

  logic unused;
  assign unused = ^{piece, placement, payload_end[5:0]};

  assign moves          = checked_valid && is_done && scatter_ready_i && outcome_room;
  assign atomic_ready_o = moves && has_operands(placement.deed);
  assign is_settled     = unanswered_q == '0;
  assign queues         = placement.deed == DeedQueueRead || is_atomic;
  assign writes         = placement.deed != DeedNone && is_sound && !atomic_failed;

  always_ff @(posedge clk_i) begin
    if (moves) begin
      status_q <= status;
      placed_q <= placed_q + piece.length;
    end
    if (!rst_ni || (moves && piece.last)) begin
      status_q <= StatusSuccess;
      placed_q <= '0;
    end
    if (!rst_ni) unanswered_q <= '0;
    else if ((moves && piece.last) != scattered_i)
      unanswered_q <= scattered_i ? unanswered_q - 1'b1 : unanswered_q + 1'b1;
  end

  // The requester reads it back like any descriptor, and checks a READ's key again for each packet.
  assign response = '{
      opcode: !is_atomic ? WorkOpcodeReadResponse
          : atomic_found ? WorkOpcodeAtomicResponse : WorkOpcodePad,
      units: 3'd1,
      length: is_atomic ? '0 : outcome.length,
      remote_address: is_atomic ? atomic_value : piece.address,
      remote_key: piece.key,
      response_psn: outcome.psn,
      response_msn: outcome.msn,
      default: '0
  };

  assign payload_end = placement.payload.position + rx_position_t'(placement.payload.length)
      + rx_position_t'(63);
  assign own_write = '{
      address: queues ? {checked.carried.located.response_line, 6'b0} : checked.device_address,
      length: !writes ? '0 : queues ? payload_length_t'($bits(response) / 8) : piece.length,
      source: placement.payload.position + rx_position_t'(placed_q),
      is_literal: queues || placement.deed == DeedStoreValue,
      literal: {response[255:64], queues ? response[63:0] : atomic_i.operands.swap_or_add},
      releases: piece.last && placement.frees,
      release_to: payload_end[$bits(rx_position_t)-1:6],
      last: piece.last
  };
  assign scatter_valid_o = atomic_writes || (checked_valid && is_done && outcome_room);
  assign scatter_o       = atomic_writes ? atomic_write : own_write;

  fifo #(.T(outcome_t), .Depth(Outcomes)) u_outcomes (
    .clk_i,
    .rst_ni,
    .in_valid_i (moves && piece.last),
    .in_ready_o (outcome_room),
    .in_i       (outcome),
    .out_valid_o(outcome_waits),
    .out_ready_i(answer_waits && outcome_ready_i),
    .out_o      (outcome_o)
  );

  fifo #(.Depth(2 * Outcomes)) u_answers (
    .clk_i,
    .rst_ni,
    .in_valid_i (scattered_i),
    .in_ready_o (answer_room),
    .in_i       (scattered_error_i),
    .out_valid_o(answer_waits),
    .out_ready_i(outcome_waits && outcome_ready_i),
    .out_o      (write_failed_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_ni && scattered_i) AnswersHaveRoom_A : assert (answer_room);
  end

  assign outcome_valid_o = outcome_waits && answer_waits;
  assign counts_o = atomic_counts | counts_t'{
      rx_key_faults: moves && !checked.allowed,
      stall_atomic_cycles: checked_valid && is_atomic && !is_done,
      default: 1'b0
  };
  assign busy_o = checked_valid || outcome_waits;
endmodule
