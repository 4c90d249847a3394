// Cuts batches into descriptors as their units arrive from the host, and judges their form.
// Two cycles from a unit's arrival, one unit per cycle.
module descriptor_reader
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transmit_pkg::*;
(
  input  logic    clk_i,
  input  logic    rst_ni,
  input  logic    batch_valid_i,
  output logic    batch_ready_o,
  input  batch_t  batch_i,
  input  logic    line_valid_i,
  input  line_t   line_i,
  output logic    work_valid_o,
  input  logic    work_ready_i,
  output work_t   work_o,
  output counts_t counts_o,
  output logic    busy_o
);
  typedef struct packed {
    logic             unreadable;
    descriptor_head_t head;
  } unit_t;

  unit_t unit;
  send_header_t header;
  logic unit_valid, unit_room, is_empty, moves;
  logic [4:0] taken_q, room;
  logic [1:0] continuing_q;  // Units of the last descriptor that are still to come.
  list_position_t position_q;
  record_t record;

  logic unused;
  assign unused = ^header;

  fifo #(.T(unit_t), .Depth(ListUnits / 2), .Quick(1'b1)) u_units (
    .clk_i,
    .rst_ni,
    .in_valid_i (line_valid_i),
    .in_ready_o (unit_room),
    .in_i       ('{unreadable: line_i.error, head: line_i.data}),
    .out_valid_o(unit_valid),
    .out_ready_i(moves && !is_empty),
    .out_o      (unit)
  );

  assign header        = unit.head.header;
  assign is_empty      = batch_i.units == '0;
  assign room          = batch_i.units - taken_q;
  assign moves         = batch_valid_i && (is_empty || unit_valid)
      && (!work_valid_o || work_ready_i);
  assign batch_ready_o = moves && room <= 5'd1;

  always_ff @(posedge clk_i) begin
    if (work_ready_i) work_valid_o <= 1'b0;
    if (moves) begin
      taken_q <= batch_ready_o ? '0 : taken_q + 5'd1;
      if (!is_empty) position_q <= position_q + 1'b1;
      if (continuing_q != '0) continuing_q <= continuing_q - 2'd1;
      else begin
        if (!is_empty) continuing_q <= 2'(record.units - 3'd1);
        work_valid_o <= 1'b1;
        work_o <= '{
            marker: batch_i.marker,
            switches: batch_i.switches && taken_q == '0,
            side: batch_i.side,
            fetch_epoch: batch_i.fetch_epoch,
            index: batch_i.index + ring_index_t'(taken_q),
            format: batch_i.format,
            present: !is_empty,
            position: position_q,
            record: record,
            opcode: header.opcode,
            fence: header.fence,
            solicited: header.solicited,
            is_inline: header.is_inline,
            checksums: header.checksums && batch_i.format.service == ServiceRaw,
            remote_address: header.remote_address,
            remote_key: header.remote_key,
            immediate: batch_i.side.responder ? 32'(header.response_msn) : header.immediate,
            response_psn: header.response_psn,
            body: unit.head.body
        };
      end
    end
    if (!rst_ni) begin
      work_valid_o <= 1'b0;
      taken_q      <= '0;
      continuing_q <= '0;
      position_q   <= '0;
    end
  end

  assign record = record_of(unit.head, unit.unreadable, batch_i.side.responder, room,
                            batch_i.format);

  always_ff @(posedge clk_i) begin
    if (rst_ni && line_valid_i) UnitsHaveRoom_A : assert (unit_room);
  end

  assign counts_o = '{
      stall_descriptor_cycles: batch_valid_i && !is_empty && !unit_valid && !work_valid_o,
      default: 1'b0
  };
  assign busy_o = work_valid_o;
endmodule
