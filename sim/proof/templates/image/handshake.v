{% extends "scan/handshake.v" %}
{% block position %}valid && mark ? 0 : next_position{% endblock %}
{% block marks %}
// A marked beat is a frame's first. TLAST drops the frame, unless it is on the last beat of a line.
wire breaks = beat_taken && last && (position != BEATS - 1 || first || !line_end);
wire marked = first == (BEATS == 1 && mark) && restart == (reset || breaks || BEATS > 1 && beat_taken && mark);
{% endblock %}
