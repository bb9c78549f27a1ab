from types import SimpleNamespace

from dlx.cli import progress


def test_lines_of_a_stage_with_no_total_come_every_few_seconds(monkeypatch, capsys):
    lines, second = progress.Lines(), 0
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: second))
    lines.start("Reading", 0)
    for second in range(8):
        lines.update(second, f"{second} rows")
    assert capsys.readouterr().err == "Reading: 3 rows\nReading: 6 rows\n"


def test_a_quick_stage_takes_two_lines_and_a_slow_one_five(monkeypatch, capsys):
    lines, second = progress.Lines(), 0
    monkeypatch.setattr(progress, "time", SimpleNamespace(monotonic=lambda: second))
    for label, step in (("Quick", 0.01), ("Slow", 1)):
        lines.start(label, 20)
        for done in range(1, 21):
            second += step
            lines.update(done, str(done))
    labels = [line.split(",")[0] for line in capsys.readouterr().err.splitlines()]
    assert labels == ["Quick: 4", "Quick: 20", "Slow: 4", "Slow: 8", "Slow: 12", "Slow: 16", "Slow: 20"]


def test_the_bar_of_a_stage_with_no_total_is_not_shown_as_full():
    with progress.Bar() as bar:
        bar.start("Training", 10)
        bar.update(10)
        bar.start("Finishing", 0)
        bar.update(5, "5 rows")
        (task,) = bar.display.tasks
    assert task.total is None and not task.finished
