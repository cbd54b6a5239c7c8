{% extends "registers.v" %}
{% block front %}
// A signal's row is a sample, which the window takes on the clock after it is stored. Only one that `ends` is answered.
reg ended = 0;
wire taking = working && age == 0;
always @(posedge clk) if (taking) ended <= ends;
assign answerable = ended;
assign sampled = take == taking && stored == taking && (!working || taking || complete == ended);
wire restarted = restart == (reset || writes && write_address == {{ at.restart }});
{% endblock %}
