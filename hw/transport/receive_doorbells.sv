// Owns each receive ring's producer index, and the list of QPs whose receives must be flushed.
// One doorbell per cycle.
module receive_doorbells
  import abi_pkg::*;
  import engine_pkg::*;
  import transport_pkg::*;
#(
  parameter int unsigned NumQps = 2
) (
  input  logic          clk_i,
  input  logic          rst_ni,
  input  qp_update_t    update_i,
  input  qp_config_t    settings_i,
  input  logic          doorbell_valid_i,
  output logic          doorbell_ready_o,
  input  doorbell_t     doorbell_i,
  output index_update_t posted_o,
  output logic          flush_valid_o,
  input  logic          flush_ready_i,
  output qp_t           flush_qp_o,
  output counts_t       counts_o
);
  typedef struct packed {
    logic [7:0] owner_page;
    logic [3:0] ring_log2;
  } settings_t;

  logic fails, takes, rung_q, failed_q, accepted;
  logic [7:0] page_q;
  qp_t qp_q;
  ring_index_t index_q, producer;
  qp_state_e state;
  settings_t settings;

  logic unused;
  assign unused = ^{settings_i, doorbell_i};

  assign fails            = update_i.flushes;
  assign doorbell_ready_o = !fails && !update_i.load;
  assign takes            = doorbell_valid_i && doorbell_ready_o;

  always_ff @(posedge clk_i) begin
    rung_q   <= rst_ni && takes;
    failed_q <= rst_ni && fails;
    if (fails) qp_q <= update_i.side.qp;
    if (takes) begin
      qp_q    <= doorbell_i.word.target;
      index_q <= ring_index_t'(doorbell_i.word.index);
      page_q  <= doorbell_i.page;
    end
  end

  assign accepted = rung_q && 32'(qp_q) < NumQps && !(state inside {QpStateFree, QpStateReset})
      && page_q == settings.owner_page && within_ring(producer, index_q, settings.ring_log2);
  assign posted_o = '{valid: accepted, qp: qp_q, index: index_q};

  qp_table #(.T(settings_t), .NumQps(NumQps)) u_table (
    .clk_i,
    .rst_ni,
    .update_i,
    .settings_i('{owner_page: settings_i.owner_page, ring_log2: settings_i.receive_ring_log2}),
    .read_i    (takes),
    .qp_i      (doorbell_i.word.target),
    .state_o   (state),
    .settings_o(settings)
  );

  context_ram #(.T(ring_index_t), .Depth(NumQps)) u_producers (
    .clk_i,
    .load_i       (update_i.load && update_i.load_rings && update_i.side.responder),
    .load_index_i (update_i.side.qp),
    .load_data_i  (settings_i.first_index),
    .write_i      (accepted),
    .write_index_i(qp_q),
    .write_data_i (index_q),
    .read_i       (takes),
    .read_index_i (doorbell_i.word.target),
    .read_data_o  (producer)
  );

  logic unused_several;

  id_queue #(.Ids(NumQps), .IdBits(QpIndexBits)) u_flushes (
    .clk_i,
    .rst_ni,
    .push_i     (failed_q || (accepted && state == QpStateError)),
    .push_id_i  (qp_q),
    .out_valid_o(flush_valid_o),
    .out_ready_i(flush_ready_i),
    .out_id_o   (flush_qp_o),
    .several_o  (unused_several)
  );

  assign counts_o = '{bad_receive_doorbells: rung_q && !accepted, default: 1'b0};
endmodule
