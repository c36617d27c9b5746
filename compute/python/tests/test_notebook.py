import os
import re
from pathlib import Path

import nbclient
import nbformat


def test_the_prediction_of_the_notebook_holds(monkeypatch):
    monkeypatch.setenv("TRACES", os.environ["DATA"] + "/twins/gpt2-training")
    notebook = nbformat.read(Path(__file__).parent.parent / "examples/gpt2.ipynb", 4)
    executed = nbformat.writes(nbclient.execute(notebook))
    predicted, measured = map(
        float, re.search(r"Predicted ([0-9.]+) ms, measured ([0-9.]+)", executed).groups()
    )
    assert abs(predicted - measured) < 0.1 * measured
    for shown in ["50304", "image/svg+xml", "<iframe", "Gone in B", "The step goes from"]:
        assert shown in executed
