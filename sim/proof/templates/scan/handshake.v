{% extends "handshake.v" %}
{% block front %}
// Of a signal, those rows are samples. An answer is owed only when the window's own logic says that it `ends`.
wire sample_taken = beat_taken && position == BEATS - 1, row_taken = ends;
wire sampled = take == sample_taken && restart == (reset || beat_taken && last) && (take || !ends);
{% endblock %}
