{% extends "handshake.v" %}
{% block datapath %}
// One row at a time: it is in the engine from `start` until `done`, and its answer then waits to be taken.
// The engine itself is not proved here. Its `result` is taken to hold from `done` until the next `start`.
reg busy = 0, waiting = 0, misbehaved = 0;
reg [1:0] flags = 0;
always @(posedge clk) begin
  busy <= !reset && (row_taken || busy && !done);
  waiting <= !reset && (busy && done || waiting && !answer_taken);
  if (row_taken) flags <= flags0;
  misbehaved <= misbehaved || done && !busy;
end
wire [COUNT-1:0] held = rows - answers;
wire ok_ready = misbehaved || reset || ready == !(busy || waiting);
wire ok_valid = misbehaved || reset || answer_valid == waiting;
wire ok_word = misbehaved || !waiting || word == formatted(result, flags);
wire ok_order = misbehaved || held == (busy || waiting) && !(busy && waiting);
wire ok_enables = misbehaved || advance == !(busy || waiting) && load == loading && start == row_taken;
wire ok_state = misbehaved || counted && answered == waiting{% if axis %} && (!busy && !waiting || row_flags == flags){% endif %};
{% endblock %}
{% block count_width %}2{% endblock %}
