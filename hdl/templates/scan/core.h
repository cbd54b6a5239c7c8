{% extends "core.h" %}
{% block sizes %}

/* This is a model of a signal. A row is one sample, and an answer needs a window of this many. So wherever a function
   gives scores or a class, its `row` is an array of {{ macro }}_WINDOW rows, the oldest first. */
#define {{ macro }}_WINDOW {{ manifest.window }}
{% endblock %}
{% block functions %}

/* All that is kept of a signal between samples. `scores` are those of the last window that was answered. */
typedef struct {
  int32_t scores[{{ macro }}_CLASSES];
  uint32_t position, counts[{{ model.encoder.fields | length }}], lines[{{ sliding.words or 1 }}], before[{{ macro }}_COLUMNS];
} {{ name }}_state;

/* Make the next sample the first of a window. Call it before the first sample of each recording. */
void {{ name }}_reset({{ name }}_state *state);

/* Take one packed sample. A window's last gives the index of its class, and any other gives {{ macro }}_NO_ANSWER. */
#define {{ macro }}_NO_ANSWER (-1)
int {{ name }}_push({{ name }}_state *state, const uint32_t *sample);
{% endblock %}
{% block driver %}
/* Make the next sample that is started the first of a window. The core is done only after a window's last. */
static inline void {{ name }}_restart(volatile uint32_t *base) { base[{{ macro }}_REG_RESTART / 4] = 1; }

{% endblock %}
{% block send %}
  {{ name }}_restart(base);
  for (uint32_t k = 0; k < {{ macro }}_WINDOW; k++) {{ name }}_start(base, row + k * {{ macro }}_ROW_WORDS);
{% endblock %}
