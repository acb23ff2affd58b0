"""Prose with computed numbers stays prose."""

from biocap_core import notebook


def test_a_number_that_ends_a_wrapped_sentence_starts_no_list(monkeypatch):
    shown = []
    monkeypatch.setattr(notebook, "display", shown.append)
    notebook.say("The band holds it in\n1. Then:\n\n1. This is a list.\n2. So is this.")
    assert shown[0].data == "The band holds it in 1. Then:\n\n1. This is a list.\n2. So is this."
