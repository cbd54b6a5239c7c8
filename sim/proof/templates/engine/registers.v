{% extends "registers.v" %}
{% block datapath %}
// The engine itself is not proved here. Its `result` is taken to hold from `done` until the next `start`.
assign {finishes, outcome, answerable, sampled} = {done, result, 2'b11};
always @(posedge clk) misbehaved <= misbehaved || breaks_rule || done && !working;
wire computing = 1, restarted = 1;
{% endblock %}
