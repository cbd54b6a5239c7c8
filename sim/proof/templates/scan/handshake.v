{% extends "handshake.v" %}
{% block front %}
// Of a scan, those rows are points. An answer is owed only when the scan's own logic says that it `ends`.
wire sample_taken = beat_taken && position == BEATS - 1, row_taken = ends;
{% block marks %}
wire marked = restart == (reset || beat_taken && last);
{% endblock %}
wire sampled = take == sample_taken && marked && (take || !ends);
{% endblock %}
{% block pace %}
{% if manifest.samples > stages %}
// The scan's own proof shows that its ends are too far apart to be `crowded`. No stall then finds one in the pipeline.
reg [{{ stages }}:1] ended = 0;
reg crowded = 0;
always @(posedge clk) {ended, crowded} <= {ended << 1 | ends, crowded || ends && ended};
wire [{{ stages }}:1] filled = { {%- for k in range(stages, 0, -1) %}full{{ k }}{{ ", " if k > 1 }}{% endfor %}};
wire paced = crowded || !(ended & (ended - 1)) && !(filled & ~ended) && (advance || !filled);
{% else %}
{{ super() }}
{% endif %}
{% endblock %}
