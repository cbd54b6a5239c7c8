// popgate-design: self-checking test bench for signal. It prints PASS, or FAIL and stops with an error.
//   iverilog -g2005 -o signal.vvp signal.tb.v signal.v && vvp -n signal.vvp
module signal__tb;
  parameter VECTORS = "signal.vectors.hex";
  localparam ROWS = 256;
  localparam SAMPLES = 16;  // the vectors of one row, which for a signal is a window
  localparam ROW_BITS = 8;
  localparam ANSWER_BITS = 2;

  // Each vector is the software model's answer above the row.
  reg [ANSWER_BITS+ROW_BITS-1:0] vectors [0:ROWS*SAMPLES-1];
  integer answered = 0;
  integer wrong = 0;

  reg clk = 0;
  reg rst = 1;
  reg [7:0] x = 0;
  reg x_valid = 0;
  reg y_ready = 0;
  wire x_ready;
  wire [1:0] y;
  wire y_valid;
  signal core (
    .clk(clk),
    .rst(rst),
    .x(x),
    .x_valid(x_valid),
    .y_ready(y_ready),
    .x_ready(x_ready),
    .y(y),
    .y_valid(y_valid)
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
  localparam BEAT_BITS = 8;
  localparam PATIENCE = 268;
  integer sent = 0;
  integer quiet = 0;
  reg [15:0] noise = 16'hace1;

  initial $readmemh(VECTORS, vectors);
  initial #8 rst = 0;
  always #1 clk = ~clk;

  // The first half of the rows runs at full rate. In the second, both sides pause at random.
  always @(posedge clk) begin
    noise <= {noise[14:0], noise[15] ^ noise[13] ^ noise[12] ^ noise[10]};
    if (x_valid && x_ready) sent = sent + 1;
    if (!x_valid || x_ready) begin
      x_valid <= sent < ROWS * SAMPLES * BEATS && (answered < ROWS / 2 || noise[0] || noise[5]);
      x <= vectors[sent / BEATS % (ROWS * SAMPLES)][sent % BEATS * BEAT_BITS +: BEAT_BITS];
    end
    y_ready <= answered < ROWS / 2 || noise[9];
    quiet = quiet + 1;
    if (y_valid && y_ready) begin
      check(y);
      quiet = 0;
    end
    if (quiet == PATIENCE || answered > ROWS) report;
  end
endmodule
