// Adds up what one source sees, for each flow and type of event that the flow wants, and queues
// those that are due. It takes a sighting every cycle and never fills: one that is queued already
// takes in what follows. Usable NumQps * Kinds cycles after reset.
module flow_tally
  import abi_pkg::*;
  import congestion_pkg::*;
  import engine_pkg::*;
  import rv32_pkg::*;
#(
  parameter int unsigned            NumQps = 1024,
  parameter int unsigned            Kinds  = 2,  // 2 or 4.
  parameter logic [Kinds-1:0][3:0] Types  = '0  // The congestion_event of each kind.
) (
  input logic  clk_i,
  input logic  rst_ni,
  input word_t now_i,

  input logic      sighted_i,
  /* verilator lint_off UNUSEDSIGNAL */
  input sighting_t sighting_i,
  input interest_t interest_i,
  input qp_t       interest_qp_i,
  /* verilator lint_on UNUSEDSIGNAL */
  input logic      interest_write_i,

  output logic waiting_o,
  input  logic take_i,  // Only while one is waiting and nothing is sighted.
  output qp_t  next_qp_o,
  output logic due_valid_o,  // In the cycle after, unless the flow no longer wants it.
  output due_t due_o
);
  localparam int unsigned KindBits = $clog2(Kinds);
  localparam int unsigned QpBits = $clog2(NumQps);

  typedef struct packed {
    logic [QpBits-1:0]   qp;
    logic [KindBits-1:0] kind;
  } index_t;

  typedef struct packed {
    tally_t tally;
    epoch_t epoch;
    logic   queued;
  } entry_t;

  // Only transmit events count bytes, which are the top field of both.
  localparam bit Weighs = Types[0] == CongestionEventTransmit;
  localparam int unsigned EntryBits = $bits(entry_t) - (Weighs ? 0 : $bits(due_o.tally.bytes));
  localparam int unsigned InterestBits = $bits(interest_t)
      - (Weighs ? 0 : $bits(interest_i.transmit_bytes));

  logic [EntryBits-1:0] stored_entry, next;
  logic [InterestBits-1:0] stored_interest;
  entry_t    entry;
  interest_t interest;
  index_t head, index, index_q;
  /* verilator lint_off UNUSEDSIGNAL */
  sighting_t sighting_q;
  /* verilator lint_on UNUSEDSIGNAL */
  congestion_event_e type_q;
  logic noting_q, taking_q, wanted, current, becomes_due, push_q;
  index_t push_index_q;

  assign next_qp_o = qp_t'(head.qp);
  assign index     = sighted_i ? {sighting_i.qp[QpBits-1:0], sighting_i.kind[KindBits-1:0]} : head;

  cleared_ram #(.T(logic [InterestBits-1:0]), .Depth(NumQps)) u_interests (
    .clk_i,
    .rst_ni,
    .write_i      (interest_write_i),
    .write_index_i(interest_qp_i[QpBits-1:0]),
    .write_data_i (interest_i[InterestBits-1:0]),
    .read_i       (sighted_i || take_i),
    .read_index_i (index.qp),
    .read_data_o  (stored_interest)
  );

  cleared_ram #(.T(logic [EntryBits-1:0]), .Depth(NumQps * Kinds)) u_entries (
    .clk_i,
    .rst_ni,
    .write_i      (taking_q || (noting_q && wanted)),
    .write_index_i(index_q),
    .write_data_i (next),
    .read_i       (sighted_i || take_i),
    .read_index_i (index),
    .read_data_o  (stored_entry)
  );

  fifo #(.T(index_t), .Depth(NumQps * Kinds)) u_due (
    .clk_i,
    .rst_ni,
    .in_valid_i (push_q),
    /* verilator lint_off PINCONNECTEMPTY */
    .in_ready_o (),
    /* verilator lint_on PINCONNECTEMPTY */
    .in_i       (push_index_q),
    .out_valid_o(waiting_o),
    .out_ready_i(take_i),
    .out_o      (head)
  );

  assign entry       = entry_t'(stored_entry);
  assign interest    = interest_t'(stored_interest);
  assign wanted      = interest.events[type_q];
  assign current     = entry.tally.count != '0 && entry.epoch == interest.epoch;
  assign due_valid_o = taking_q && wanted && current;

  function automatic tally_t added();
    tally_t sum = current ? entry.tally
        : '{first_ns: now_i, first_serial: sighting_q.serial, default: '0};
    if (sum.count != '1) begin
      sum.count += 1'b1;
      sum.bytes += 28'(sighting_q.bytes);
    end
    sum.flags |= sighting_q.flags;
    sum.flags.overloaded = current && entry.queued;
    sum.last_ns          = now_i;
    sum.last_serial      = sighting_q.serial;
    return sum;
  endfunction

  always_comb begin
    next        = '0;
    becomes_due = 1'b0;
    if (noting_q && wanted) begin
      automatic tally_t sum = added();
      automatic logic is_due = !Weighs || type_q != CongestionEventTransmit || sum.flags.probe_sent
          || sum.count == '1 || sum.bytes >= 28'(interest.transmit_bytes);
      next        = EntryBits'({sum, interest.epoch, entry.queued || is_due});
      becomes_due = is_due && !entry.queued;
    end
  end

  assign due_o = '{qp: qp_t'(index_q.qp), event_type: type_q, tally: entry.tally};

  always_ff @(posedge clk_i) begin
    noting_q <= rst_ni && sighted_i;
    taking_q <= rst_ni && take_i;
    push_q   <= rst_ni && becomes_due;
    if (noting_q) push_index_q <= index_q;
    if (sighted_i) sighting_q <= sighting_i;
    if (sighted_i || take_i) begin
      index_q <= index;
      type_q  <= congestion_event_e'(Types[index.kind]);
    end
  end
endmodule
