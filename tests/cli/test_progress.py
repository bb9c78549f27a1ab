from types import SimpleNamespace

from dlx.cli import progress


def test_lines_of_a_stage_with_no_total_come_every_few_seconds(monkeypatch, capsys):
    lines, second = progress.Lines(), 0
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: second))
    lines.start("Reading", 0)
    for second in range(8):
        lines.update(second, f"{second} rows")
    assert capsys.readouterr().err == "Reading: 3 rows\nReading: 6 rows\n"


def test_the_bar_of_a_stage_with_no_total_is_not_shown_as_full():
    with progress.Bar() as bar:
        bar.start("Training", 10)
        bar.update(10)
        bar.start("Finishing", 0)
        bar.update(5, "5 rows")
        (task,) = bar.display.tasks
    assert task.total is None and not task.finished
