{% extends "scan/registers.v" %}
{% block marks %} && !first{% endblock %}
