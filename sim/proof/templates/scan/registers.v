{% extends "registers.v" %}
{% block front %}
// A scan's row is a point, which it takes on the clock after it is stored. Only one that `ends` is answered.
reg ended = 0;
wire taking = working && age == 0;
always @(posedge clk) if (taking) ended <= ends;
assign answerable = ended;
assign sampled = take == taking && stored == taking && (!working || taking || complete == ended);
wire restarted = restart == (reset || writes && write_address == {{ at.restart }}){% block marks %}{% endblock %};
{% endblock %}
