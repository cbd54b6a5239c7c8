{% extends "core.c" %}
{% set scoring = "static void %s_vote" % name %}
{% block front %}

{% set value = "int32_t" if manifest.inputs | map(attribute="width") | max < 31 else "int64_t" %}
/* Read one sample: shift each test's result into its delay line, and past the lead-in count the units that fire. */
static void {{ name }}_slide({{ name }}_state *state, const uint32_t *sample) {
{% if sliding.lines %}
  uint32_t *const lines = state->lines;
{% else %}
  (void)sample;
{% endif %}
{% for index, (field, lsb) in sliding.channels.items() %}
  const {{ value }} x{{ index }} = ({{ value }}){{ name }}_field(sample, {{ lsb }}, {{ field.width }}, {{ field.signed | int }});
{% endfor %}
{% for index, (channel, shift) in sliding.steps.items() %}
  const {{ value }} step{{ index }} = (x{{ channel }} >> {{ shift }}) - ({{ value }})(state->before[{{ channel }}] >> {{ shift }});
{% endfor %}
{% for channel in sliding.kept %}
  state->before[{{ channel }}] = (uint32_t)x{{ channel }};
{% endfor %}
{% for tested, test, cut, words in sliding.lines.values() %}
{% if words | length > 1 %}
  for (unsigned k = {{ words[-1] }}; k > {{ words[0] }}; k--) lines[k] = lines[k] << 1 | lines[k - 1] >> 31;
{% endif %}
  lines[{{ words[0] }}] = lines[{{ words[0] }}] << 1 | ({{ tested }} {{ test }} {{ "INT64_C(%d)" % cut if value == "int64_t" else cut }});
{% endfor %}
  if (state->position < {{ manifest.lead_in * manifest.stride }}) return;
{% for index, highest, matches, taps in sliding.counts %}
  state->counts[{{ index }}] += (uint32_t)(state->counts[{{ index }}] < {{ highest }}) & (uint32_t)(
    {% filter wordwrap(108) | indent(4) %}(int32_t)(0{% for word, place, weight in taps %} + ({{ "~" if weight < 0 }}lines[{{ word }}] >> {{ place }} & 1){% endfor %}) >= {{ matches }});{% endfilter %}

{% endfor %}
}

void {{ name }}_reset({{ name }}_state *state) { state->position = 0; }

int {{ name }}_push({{ name }}_state *state, const uint32_t *sample) {
  if (state->position == 0) {
    for (unsigned k = 0; k < {{ model.encoder.fields | length }}; k++) state->counts[k] = 0;
    for (unsigned k = 0; k < {{ sliding.words or 1 }}; k++) state->lines[k] = 0;
    for (unsigned k = 0; k < {{ macro }}_COLUMNS; k++) state->before[k] = 0;
  }
  if (state->position % {{ manifest.stride }} == 0) {{ name }}_slide(state, sample);
  if (++state->position < {{ macro }}_WINDOW) return {{ macro }}_NO_ANSWER;
  state->position = 0;
  {{ name }}_vote(state->counts, state->scores);
  return (int){{ name }}_best(state->scores);
}

void {{ name }}_scores(const uint32_t *row, int32_t *scores) {
  {{ name }}_state state;
  {{ name }}_reset(&state);
  while ({{ name }}_push(&state, row) == {{ macro }}_NO_ANSWER) row += {{ macro }}_ROW_WORDS;
  for (unsigned k = 0; k < {{ macro }}_CLASSES; k++) scores[k] = state.scores[k];
}
{% endblock %}
