module {{ name }}__state (input wire clk, input wire clear, input wire en, input wire d, output reg q);
  initial q = 1'b0;
  always @(posedge clk) if (clear) q <= 1'b0; else if (en) q <= d;
endmodule
