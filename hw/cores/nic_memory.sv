// The memory on the NIC: lines of 64 bytes, with one read and one write a cycle, each shared in
// turn. An access takes effect when it is taken, and what a read finds comes in the next cycle.
// A write to the second word of a sync event adds to the first, and holds off all other accesses
// for three cycles. Each ready depends combinationally on every valid.
module nic_memory
  import cores_pkg::*;
  import engine_pkg::*;
#(
  parameter int unsigned MemoryBytes = 1 << 20,  // A power of two.
  parameter int unsigned WordPorts   = 3,
  parameter int unsigned LinePorts   = 2
) (
  input logic clk_i,
  input logic rst_ni,

  input  logic [WordPorts-1:0] access_valid_i,
  output logic [WordPorts-1:0] access_ready_o,
  input  word_access_t         access_i[WordPorts],
  output logic [63:0]          word_o,

  input  logic [LinePorts-1:0] read_valid_i,
  output logic [LinePorts-1:0] read_ready_o,
  input  memory_line_t         read_i[LinePorts],
  output beat_t                line_o,

  input  logic [LinePorts-1:0] write_valid_i,
  output logic [LinePorts-1:0] write_ready_o,
  input  line_write_t          write_i[LinePorts],

  output logic         landed_o,  // A write to an event, or one that announces itself.
  output memory_page_t landed_page_o,
  output logic         busy_o
);
  localparam int unsigned Ports = WordPorts + LinePorts;
  localparam int unsigned LineBits = $clog2(MemoryBytes / 64);
  typedef logic [Ports-1:0] ports_t;

  typedef enum logic [1:0] {
    AddNone,
    AddReading,
    AddSumming,
    AddWriting
  } add_e;

  beat_t lines[MemoryBytes/64];
  logic [WordPorts-1:0] is_write;
  ports_t readers, writers, read_taken, write_taken;
  add_e add_q;
  memory_line_t add_line_q;
  logic [1:0] add_event_q;
  logic [2:0] word_q;
  logic [63:0] sum_q;
  logic open, reads, writes;

  for (genvar i = 0; i < WordPorts; i++) begin : g_direction
    assign is_write[i] = access_i[i].write;
  end

  assign readers = {read_valid_i, access_valid_i & ~is_write};
  assign writers = {write_valid_i, access_valid_i & is_write};
  assign open    = add_q == AddNone;
  assign reads   = open && readers != '0;
  assign writes  = open && writers != '0;

  matrix_arbiter #(.Inputs(Ports)) u_read_turn (
    .clk_i,
    .rst_ni,
    .open_i   (open),
    .request_i(readers),
    .grant_o  (read_taken)
  );

  matrix_arbiter #(.Inputs(Ports)) u_write_turn (
    .clk_i,
    .rst_ni,
    .open_i   (open),
    .request_i(writers),
    .grant_o  (write_taken)
  );

  assign access_ready_o = read_taken[WordPorts-1:0] | write_taken[WordPorts-1:0];
  assign read_ready_o   = read_taken[Ports-1:WordPorts];
  assign write_ready_o  = write_taken[Ports-1:WordPorts];
  assign word_o         = line_o[64*word_q+:64];
  assign busy_o         = !open || landed_o;

  function automatic line_write_t chosen_write();
    /* verilator lint_off UNUSEDSIGNAL */
    word_access_t access = '{
        line: add_line_q,
        word: {add_event_q, 1'b0},
        strobe: '1,
        data: sum_q,
        default: '0
    };
    /* verilator lint_on UNUSEDSIGNAL */
    for (int i = 0; i < LinePorts; i++) if (write_ready_o[i]) return write_i[i];
    for (int i = 0; i < WordPorts; i++) if (write_taken[i]) access = access_i[i];
    return '{
        is_event: access.is_event,
        announces: access.is_event,
        line: access.line,
        strobe: access.fills_line ? '1 : 64'(access.strobe) << 8 * access.word,
        data: {8{access.data}}
    };
  endfunction

  always_ff @(posedge clk_i) begin
    if (reads || add_q == AddReading) begin
      automatic logic [LineBits-1:0] line = LineBits'(add_line_q);
      word_q <= {add_event_q, 1'b0};
      for (int i = 0; i < LinePorts; i++) if (read_ready_o[i]) line = LineBits'(read_i[i]);
      for (int i = 0; i < WordPorts; i++) begin
        if (read_taken[i]) begin
          line = LineBits'(access_i[i].line);
          word_q <= access_i[i].word;
        end
      end
      line_o <= lines[line];
    end

    landed_o <= 1'b0;
    if (!open) add_q <= add_e'(add_q + 1'b1);
    if (add_q == AddSumming) sum_q <= sum_q + word_o;

    if (writes || add_q == AddWriting) begin
      automatic line_write_t write = chosen_write();
      automatic logic [3:0] second_words = {
        write.strobe[56], write.strobe[40], write.strobe[24], write.strobe[8]
      };
      automatic logic [1:0] which = {|second_words[3:2], second_words[3] || second_words[1]};
      automatic logic adds = write.is_event && second_words != '0;

      // An add is announced before its sum is written, but nobody can read the memory in between.
      landed_o      <= write.announces;
      landed_page_o <= memory_page_t'(write.line >> 6);
      if (adds) begin
        add_q       <= AddReading;
        add_line_q  <= write.line;
        add_event_q <= which;
        for (int i = 0; i < 4; i++) if (second_words[i]) sum_q <= write.data[128*i+64+:64];
      end
      for (int i = 0; i < 64; i++) begin
        if (write.strobe[i] && !adds) lines[LineBits'(write.line)][8*i+:8] <= write.data[8*i+:8];
      end
    end

    if (!rst_ni) begin
      add_q    <= AddNone;
      landed_o <= 1'b0;
    end
  end
endmodule
