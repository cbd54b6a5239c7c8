{% set axis = manifest.options.interface == "axis" -%}
{% set width = signals.word | length -%}
{% set beats, stages = manifest.beats, 0 if manifest.options.lanes else manifest.latency -%}
// The core's control logic, and a monitor. Every `ok_` wire must be 1 on every clock.
module monitor(input clk, {% for node in free %}input g{{ node }}, {% endfor %}output ok);
{{ control }}

// What the ports say has happened. A row ends at its last beat, or is cut short by TLAST.
localparam BEATS = {{ beats }}, COUNT = {{ (stages + 3).bit_length() }};
reg [{{ beats.bit_length() }}:0] position = 0;
reg [COUNT-1:0] rows = 0, answers = 0;
wire beat_taken = valid && ready, answer_taken = answer_valid && answer_ready;
wire row_ends = beat_taken && (position == BEATS - 1 || last);
{% if manifest.window %}
// Of a signal, those rows are samples. An answer is owed only when the window's own logic says that it `ends`.
wire sample_taken = beat_taken && position == BEATS - 1, row_taken = ends;
wire sampled = take == sample_taken && restart == (reset || beat_taken && last) && (take || !ends);
{% else %}
wire row_taken = row_ends, sampled = 1;
{% endif %}
wire [1:0] flags0 = {position != BEATS - 1, last};
always @(posedge clk) begin
  position <= reset || row_ends ? 0 : position + beat_taken;
  rows <= reset ? 0 : rows + row_taken;
  answers <= reset ? 0 : answers + answer_taken;
end

// The answer's ports, for a result and its row's flags.
function [{{ width - 1 }}:0] formatted(input [{{ manifest.y_width + manifest.scores_width }}:0] outcome, input [1:0] flags);
{% if axis %}
  reg [{{ manifest.answer_width - 1 }}:0] data;
  begin
    data = outcome[{{ manifest.y_width - 1 }}:0] | outcome >> {{ manifest.y_width }} << {{ manifest.scores_lsb }};
    formatted = { {{- "{%d{1'b1}}" % (manifest.answer_width // 8) }}, flags, flags[1] ? {{ "{%d{1'b1}}" % manifest.answer_width }} : data};
  end
{% else %}
  formatted = outcome;
{% endif %}
endfunction

wire ok_reset = !reset || !ready && !answer_valid;
wire counted = position < BEATS{% if beats > 1 %} && beat == position && final_beat == (position == BEATS - 1){% endif %};
wire [BEATS-1:0] loading = advance << position;

{% if manifest.options.lanes %}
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
{% else %}
// Each row's serial number and flags go with it through the logic, whose registers move on `advance`.
wire full0 = row_taken;
wire [COUNT-1:0] serial0 = rows;
{% for k in range(1, stages + 1) %}
reg full{{ k }} = 0;
reg [1:0] flags{{ k }} = 0;
reg [COUNT-1:0] serial{{ k }} = 0;
wire [COUNT-1:0] after{{ k }} = serial{{ k }} + full{{ k }};
always @(posedge clk)
  if (reset) {full{{ k }}, serial{{ k }}} <= 0;
  else if (advance) {full{{ k }}, flags{{ k }}, serial{{ k }}} <= {full{{ k - 1 }}, flags{{ k - 1 }}, serial{{ k - 1 }}};
wire tracked{{ k }} = valid_s{{ k }} == full{{ k }} && serial{{ k - 1 }} == after{{ k }}{% if axis %} && (!full{{ k }} || flags_s{{ k }} == flags{{ k }}){% endif %};
{% endfor %}

// An answer that leaves the logic and is not taken waits, as it was.
wire [{{ width - 1 }}:0] fresh = formatted(result, flags{{ stages }});
reg waiting = 0;
reg [{{ width - 1 }}:0] kept;
reg [COUNT-1:0] kept_serial;
always @(posedge clk) begin
  waiting <= !reset && answer_valid && !answer_ready;
  if (!waiting) {kept, kept_serial} <= {fresh, serial{{ stages }}};
end
wire [COUNT-1:0] left_logic = answers + waiting;
wire ok_ready = reset || ready == !waiting;
wire ok_valid = reset || answer_valid == (waiting || full{{ stages }});
wire ok_word = waiting ? word == kept : !answer_valid || word == fresh;
wire ok_order = serial{{ stages }} == left_logic && (!waiting || kept_serial == answers);
wire ok_enables = advance == !waiting && load == loading && sampled;
wire ok_state = counted{% for k in range(1, stages + 1) %} && tracked{{ k }}{% endfor %};
{% endif %}
assign ok = ok_reset && ok_ready && ok_valid && ok_word && ok_order && ok_enables && ok_state;
endmodule
