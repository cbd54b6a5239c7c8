module {{ name }}__state #(parameter [0:0] REST = 1'b0)
  (input wire clk, input wire clear, input wire en, input wire d, output reg q);
  initial q = REST;
  always @(posedge clk) if (clear) q <= REST; else if (en) q <= d;
endmodule
