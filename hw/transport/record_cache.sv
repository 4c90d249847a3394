// Records of sent descriptors, shared by all QPs, so that completing one needs no host read.
// It is direct-mapped, and a new record always wins: a stalled QP's records are simply overwritten,
// and are rebuilt from its ring when they are wanted. A lookup takes one cycle.
module record_cache
  import abi_pkg::*;
  import descriptor_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic           clk_i,
  input  logic           rst_ni,
  input  qp_update_t     update_i,
  input  qp_config_t     settings_i,
  input  logic           store_valid_i,
  output logic           store_ready_o,
  input  tagged_record_t store_i,
  input  logic           lookup_i,
  input  qp_t            qp_i,
  input  ring_index_t    index_i,
  output logic           hit_o,
  output record_t        record_o,
  input  logic           refill_i,  // A pulse after a miss: rebuild from the index looked up.
  input  ring_index_t    sent_index_i,  // No further than this, since the host owns the rest.
  output logic           refilling_o,
  output logic           read_valid_o,
  input  logic           read_ready_i,
  output line_read_t     read_o,
  input  logic           line_valid_i,
  input  line_t          line_i
);
  localparam int unsigned Bits = 12;

  typedef struct packed {
    format_t format;
    ring_t   ring;
  } settings_t;

  // Reversing the QP's index keeps the runs of neighbouring QPs far apart. Reversing more
  // than 10 bits would let runs of 8 meet at every 1,024th QP, so the others shift by such a run.
  /* verilator lint_off UNUSEDSIGNAL */
  function automatic logic [Bits-1:0] place_of(qp_t qp, ring_index_t index);
    /* verilator lint_on UNUSEDSIGNAL */
    logic [Bits-1:0] start = '0;
    for (int i = 0; i < 10; i++) start[Bits-1-i] = qp[i];
    if (NumQps > 1024) start += Bits'(qp >> 10) << 3;
    return start + index[Bits-1:0];
  endfunction

  qp_t qp_q;
  ring_index_t index_q, outstanding;
  logic [4:0] awaited_q;
  logic rebuilt_valid_q;
  tagged_record_t rebuilt_q, written, found;
  settings_t settings;

  logic unused;
  assign unused = ^{settings_i, update_i};

  assign store_ready_o = !rebuilt_valid_q;
  assign written       = rebuilt_valid_q ? rebuilt_q : store_i;
  assign hit_o         = found.qp == qp_q && found.index == index_q;
  assign record_o      = found.record;
  assign refilling_o   = awaited_q != '0 || rebuilt_valid_q;
  assign outstanding   = sent_index_i - index_q;
  assign read_o        = '{line: ring_line(settings.ring, index_q, '0), beats: 7'(awaited_q)};

  always_ff @(posedge clk_i) begin
    if (lookup_i) begin
      qp_q    <= qp_i;
      index_q <= index_i;
    end
    if (read_ready_i) read_valid_o <= 1'b0;
    if (refill_i) begin
      read_valid_o <= 1'b1;
      awaited_q <= outstanding < ring_index_t'(units_left_in_block(index_q)) ? 5'(outstanding)
          : units_left_in_block(index_q);
    end
    // The later units of a descriptor make records too, which nothing looks up.
    rebuilt_valid_q <= line_valid_i;
    if (line_valid_i) begin
      awaited_q <= awaited_q - 5'd1;
      index_q   <= index_q + 1'b1;
      rebuilt_q <= '{
          qp: qp_q,
          index: index_q,
          record: record_of(line_i.data, line_i.error, 1'b0, awaited_q, settings.format)
      };
    end
    if (!rst_ni) begin
      read_valid_o    <= 1'b0;
      awaited_q       <= '0;
      rebuilt_valid_q <= 1'b0;
    end
  end

  ram #(.T(tagged_record_t), .Depth(1 << Bits)) u_records (
    .clk_i,
    .write_i      (rebuilt_valid_q || store_valid_i),
    .write_index_i(place_of(written.qp, written.index)),
    .write_data_i (written),
    .read_i       (lookup_i),
    .read_index_i (place_of(qp_i, index_i)),
    .read_data_o  (found)
  );

  ram #(.T(settings_t), .Depth(NumQps), .IndexBits(QpIndexBits)) u_settings (
    .clk_i,
    .write_i      (update_i.write_settings),
    .write_index_i(update_i.side.qp),
    .write_data_i('{
        format: '{service: settings_i.service, mtu: settings_i.mtu},
        ring: ring_at(settings_i.send_ring, settings_i.send_ring_log2)
    }),
    .read_i       (refill_i),
    .read_index_i (qp_q),
    .read_data_o  (settings)
  );
endmodule
