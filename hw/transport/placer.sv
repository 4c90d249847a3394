// Checks the key of every piece of a job, and starts its writes: payload to its place, or a READ
// request to the response ring. After a side of a QP has failed, it writes nothing more for it.
// One piece per cycle.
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
    piece_t      piece;
    logic [57:0] response_line;
    placement_t  placement;
  } carried_t;

  typedef struct packed {
    carried_t carried;
    address_t device_address;
    logic     allowed;
  } checked_t;

  logic [31:0] checked_length;
  logic key_valid, key_ready, lookup_ready, checked_valid, moves, outcome_room, failed, writes;
  logic is_request, outcome_waits, answer_waits, answer_room;
  checked_t key_result, checked;
  piece_t piece;
  placement_t placement;
  outcome_t outcome;
  status_e status, status_q;
  payload_length_t placed_q;
  rx_position_t payload_end;
  send_header_t request;

  logic unused;
  assign unused = ^{update_i, piece, placement, payload_end[5:0]};

  assign checked_length = located_i.placement.checks_whole ? located_i.placement.outcome.length
      : 32'(piece_i.length);

  key_check #(.T(carried_t), .NumKeys(NumKeys)) u_keys (
    .clk_i,
    .rst_ni,
    .key_update_i,
    .in_valid_i(piece_valid_i),
    .in_ready_o(piece_ready_o),
    .access_i('{
        right: checked_length == '0 ? RightNone : located_i.placement.right,
        domain: located_i.domain,
        key: piece_i.key,
        address: piece_i.address,
        length: checked_length
    }),
    .in_i('{
        piece: piece_i,
        response_line: located_i.response_line,
        placement: located_i.placement
    }),
    .out_valid_o(key_valid),
    .out_ready_i(key_ready),
    .allowed_o  (key_result.allowed),
    .address_o  (key_result.device_address),
    .out_o      (key_result.carried)
  );

  assign key_ready = lookup_ready && !update_i.load;

  stream_register #(.T(checked_t)) u_lookup (
    .clk_i,
    .rst_ni,
    .in_valid_i (key_valid && !update_i.load),
    .in_ready_o (lookup_ready),
    .in_i       (key_result),
    .out_valid_o(checked_valid),
    .out_ready_i(scatter_ready_i && outcome_room),
    .out_o      (checked)
  );

  context_ram #(.Depth(2 * NumQps), .IndexBits(SideBits)) u_failed (
    .clk_i,
    .load_i       (update_i.load),
    .load_index_i (update_i.side),
    .load_data_i  (1'b0),
    .write_i      (moves && !outcome.inert && status != StatusSuccess),
    .write_index_i(outcome.side),
    .write_data_i (1'b1),
    .read_i       (key_valid && key_ready),
    .read_index_i (key_result.carried.placement.outcome.side),
    .read_data_o  (failed)
  );

  assign piece      = checked.carried.piece;
  assign placement  = checked.carried.placement;
  assign moves      = checked_valid && scatter_ready_i && outcome_room;
  assign is_request = placement.right == RightRemoteRead;
  assign writes     = placement.right != RightNone && status == StatusSuccess && !failed;

  always_comb begin
    if (status_q != StatusSuccess) status = status_q;
    else if (piece.unreadable) status = StatusLocalOperationError;
    else if (!checked.allowed)
      status = placement.right == RightLocalWrite ? StatusLocalProtectionError
          : StatusRemoteAccessError;
    else if (piece.list_ended) status = StatusLocalLengthError;
    else status = placement.outcome.status;

    outcome        = placement.outcome;
    outcome.status = status;
  end

  always_ff @(posedge clk_i) begin
    if (moves) begin
      status_q <= status;
      placed_q <= placed_q + piece.length;
    end
    if (!rst_ni || (moves && piece.last)) begin
      status_q <= StatusSuccess;
      placed_q <= '0;
    end
  end

  // The requester reads it back like any descriptor, and checks the key again for each packet.
  assign request = '{
      opcode: WorkOpcodeReadResponse,
      units: 3'd1,
      length: outcome.length,
      remote_address: piece.address,
      remote_key: piece.key,
      response_psn: outcome.psn,
      response_msn: outcome.msn,
      default: '0
  };

  assign payload_end = placement.payload.position + rx_position_t'(placement.payload.length)
      + rx_position_t'(63);
  assign scatter_valid_o = checked_valid && outcome_room;
  assign scatter_o = '{
      address: is_request ? {checked.carried.response_line, 6'b0} : checked.device_address,
      length: !writes ? '0 : is_request ? payload_length_t'($bits(request) / 8) : piece.length,
      source: placement.payload.position + rx_position_t'(placed_q),
      is_literal: is_request,
      literal: request,
      releases: piece.last && placement.payload.length != '0,
      release_to: payload_end[$bits(rx_position_t)-1:6],
      last: piece.last
  };

  fifo #(.T(outcome_t), .Depth(Outcomes)) u_outcomes (
    .clk_i,
    .rst_ni,
    .in_valid_i (checked_valid && scatter_ready_i && piece.last),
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
  assign counts_o        = '{rx_key_faults: moves && !checked.allowed, default: 1'b0};
  assign busy_o          = checked_valid || outcome_waits;
endmodule
