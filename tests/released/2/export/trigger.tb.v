// popgate-design: self-checking test bench for trigger. It prints PASS, or FAIL and stops with an error.
//   iverilog -g2005 -o trigger.vvp trigger.tb.v trigger.v && vvp -n trigger.vvp
module trigger__tb;
  parameter VECTORS = "trigger.vectors.hex";
  localparam ROWS = 256;
  localparam SAMPLES = 1;  // the vectors of one row, which for a signal is a window
  localparam ROW_BITS = 32;
  localparam ANSWER_BITS = 32;

  // Each vector is the software model's answer above the row.
  reg [ANSWER_BITS+ROW_BITS-1:0] vectors [0:ROWS*SAMPLES-1];
  integer answered = 0;
  integer wrong = 0;

  reg clk = 0;
  reg rst = 1;
  reg [31:0] s_axis_tdata = 0;
  reg s_axis_tvalid = 0;
  reg s_axis_tlast = 0;
  reg m_axis_tready = 0;
  reg [3:0] s_axis_tkeep = -1;
  reg [4:0] threshold = 0;
  wire s_axis_tready;
  wire [31:0] m_axis_tdata;
  wire m_axis_tvalid;
  wire m_axis_tlast;
  wire m_axis_tuser;
  wire [3:0] m_axis_tkeep;
  trigger core (
    .clk(clk),
    .rst(rst),
    .s_axis_tdata(s_axis_tdata),
    .s_axis_tvalid(s_axis_tvalid),
    .s_axis_tlast(s_axis_tlast),
    .m_axis_tready(m_axis_tready),
    .s_axis_tkeep(s_axis_tkeep),
    .threshold(threshold),
    .s_axis_tready(s_axis_tready),
    .m_axis_tdata(m_axis_tdata),
    .m_axis_tvalid(m_axis_tvalid),
    .m_axis_tlast(m_axis_tlast),
    .m_axis_tuser(m_axis_tuser),
    .m_axis_tkeep(m_axis_tkeep)
  );

  task check(input [ANSWER_BITS-1:0] answer);
    begin
      if (answer !== vectors[answered * SAMPLES][ROW_BITS +: ANSWER_BITS] || ^answer === 1'bx) begin
        wrong = wrong + 1;
        $display("row %0d: got %h, expected %h", answered, answer, vectors[answered * SAMPLES][ROW_BITS +: ANSWER_BITS]);
      end
      answered = answered + 1;
    end
  endtask

  task report;
    begin
      if (wrong == 0 && answered == ROWS) $display("PASS: %0d rows", ROWS);
      else begin
        $display("FAIL: %0d answers to %0d rows, %0d wrong", answered, ROWS, wrong);
`ifdef __ICARUS__
        $fatal(1);
`else
        $stop;
`endif
      end
      $finish;
    end
  endtask

  localparam BEATS = 1;
  localparam BEAT_BITS = 32;
  localparam PATIENCE = 208;
  integer sent = 0;
  integer quiet = 0;
  reg [15:0] noise = 16'hace1;

  initial $readmemh(VECTORS, vectors);
  initial #8 rst = 0;
  always #1 clk = ~clk;

  // The first half of the rows runs at full rate. In the second, both sides pause at random.
  always @(posedge clk) begin
    noise <= {noise[14:0], noise[15] ^ noise[13] ^ noise[12] ^ noise[10]};
    if (s_axis_tvalid && s_axis_tready) sent = sent + 1;
    if (!s_axis_tvalid || s_axis_tready) begin
      s_axis_tvalid <= sent < ROWS * SAMPLES * BEATS && (answered < ROWS / 2 || noise[0] || noise[5]);
      s_axis_tdata <= vectors[sent / BEATS % (ROWS * SAMPLES)][sent % BEATS * BEAT_BITS +: BEAT_BITS];
      s_axis_tlast <= sent % (SAMPLES * BEATS) == SAMPLES * BEATS - 1;
    end
    m_axis_tready <= answered < ROWS / 2 || noise[9];
    quiet = quiet + 1;
    if (m_axis_tvalid && m_axis_tready) begin
      check(m_axis_tdata);
      if ({&m_axis_tkeep, m_axis_tlast, m_axis_tuser} !== 3'b110) wrong = wrong + 1;
      quiet = 0;
    end
    if (quiet == PATIENCE || answered > ROWS) report;
  end
endmodule
