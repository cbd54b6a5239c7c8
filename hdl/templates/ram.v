// Line buffers, one in each bit of a word. Nothing depends on a word that is read as it is written.
module {{ name }}__ram #(parameter WIDTH = 1, parameter ADDRESS = 1) (input wire clk, input wire en,
  input wire [ADDRESS-1:0] reading, input wire [ADDRESS-1:0] writing, input wire [WIDTH-1:0] d, output reg [WIDTH-1:0] q);
  (* no_rw_check *) reg [WIDTH-1:0] words [0:2**ADDRESS-1];
  always @(posedge clk) if (en) words[writing] <= d;
  always @(posedge clk) if (en) q <= words[reading];
endmodule
