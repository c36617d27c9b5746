"""The module against `rocprof-compute analyze`, on real recordings."""

import json
import os
import subprocess
from pathlib import Path

import polars as pl
import pytest
import rocprof

DATA = Path(os.environ["DATA"])
BEFORE, AFTER = (DATA / f"twins/odd-vocabulary/{name}.json.gz" for name in ["before", "after"])
COUNTERS = DATA / "workloads/vcopy/MI200"


def analyze(*words):
    command = [os.environ["ANALYZER"], "analyze", *words, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def run():
    return rocprof.open(BEFORE)


def test_tables_and_findings_are_those_of_the_command(run):
    report = analyze(BEFORE)
    trace = report["traces"][0]
    assert run.operators.to_dicts() == trace["operators"]
    assert run.critical_path_kernels.to_dicts() == trace["critical_path"]["kernels"]
    assert run.step_ns == trace["steps"]["median_ns"]
    assert [(one.rule, one.predicted_step_ns) for one in run.findings] == [
        (one["rule"], one["predicted_step_ns"]) for one in report["findings"]
    ]


@pytest.mark.parametrize(
    "path", [BEFORE, COUNTERS, DATA / "traces/v3-70-lz4-wave64", DATA / "traces/v3-72-rdna4-pc-sampling"]
)
def test_every_table_is_a_frame(path):
    run = rocprof.open(path)
    assert len(set(run.table_names)) == len(run.table_names)
    assert all(isinstance(getattr(run, name.replace(".", "_")), pl.DataFrame) for name in run.table_names)
    assert run.dispatches["duration_ns"].sum() == pytest.approx(run.kernels["total_ns"].sum())


def test_a_dispatch_leads_to_its_call_and_its_operator(run):
    launches = run.dispatches.join(run.calls, left_on="launch", right_on="id", suffix="_call")
    assert launches.height == run.dispatches.height
    assert (launches["start_ns_call"] <= launches["start_ns"]).all()
    operators = launches.join(run.markers, left_on="parent", right_on="id", suffix="_operator")
    products = operators.filter(pl.col("operator") == "aten::mm")
    assert [8192, 768] in json.loads(products["arguments_operator"][0])["Input Dims"]


def test_selections_are_those_of_the_command():
    part = rocprof.open(BEFORE, kernel=0, start="40%")
    kernels = analyze(BEFORE, "-k", "0", "--start", "40%")["traces"][0]["kernels"]
    assert part.dispatches["name"].to_list() == [kernels[0]["name"]] * kernels[0]["calls"]


def test_what_if_and_compare(run):
    expected = analyze(BEFORE, "--what-if", "operator:aten::mm=0.5")["traces"][0]["what_if"]
    prediction = run.what_if("operator:aten::mm=0.5")
    assert prediction.predicted_step_ns == expected["predicted_step_ns"] < 0.6 * prediction.before_ns
    change = run.compare(rocprof.open(AFTER))
    assert [one.rule for one in change.gone][0] == "misaligned-matmul"
    assert change.kernels.height > 0 and "Gone in B" in str(change)


def test_metrics_and_pictures(tmp_path):
    run = rocprof.open(COUNTERS)
    expected = analyze(COUNTERS, "-b", "l2_hit_rate")["metrics"]
    assert run.metrics("l2_hit_rate")["value"].to_list() == [one["value"] for one in expected]
    each = run.metrics("l2_hit_rate", per="dispatch")
    assert set(each["dispatch"]) == set(run.counters["dispatch_id"])
    assert "<svg" in run.roofline()._repr_svg_()
    run.memory_chart().save(tmp_path / "chart.png")
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_errors_are_exceptions_with_our_messages(run):
    for mistake, words in [
        (lambda: rocprof.open("absent"), "absent"),
        (lambda: rocprof.open(BEFORE, start="12"), "a time with its unit"),
        (lambda: rocprof.open(BEFORE, rank=7), "nothing of rank 7"),
        (lambda: rocprof.open(COUNTERS, start="50%"), "needs a trace"),
        (lambda: run.what_if("operator:aten::nm=0.5"), "aten::mm"),
        (lambda: run.metrics("l2_hit_rate"), "has no hardware counters"),
        (lambda: run.table("nothing"), "table_names"),
    ]:
        with pytest.raises(rocprof.Error, match=words):
            mistake()


def test_names_stay_text_in_a_notebook(tmp_path):
    name = '"><script>alert(1)</script>'
    rows = {"Kernel_Name": [name], "Agent_Id": [2], "Start_Timestamp": [100], "End_Timestamp": [9000100]}
    pl.DataFrame(rows).write_csv(tmp_path / "kernel_trace.csv")
    run = rocprof.open(tmp_path)
    assert run.dispatches["name"].to_list() == [name] == [run.findings[0].kernel]
    assert "<script>alert" not in run._repr_html_() + run.findings._repr_html_() + run.html()
