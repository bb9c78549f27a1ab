import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from dlx.store import files

WRITER = """
import sys
from pathlib import Path
from dlx.store import files, temporaries
with files.atomic(Path("slow.csv")) as file, temporaries.held_folder(Path("staged")):
    file.write(b"slow")
    print(flush=True)
    sys.stdin.read()
"""


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def hidden():
    return list(Path().glob(".*"))


@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o666, 0o400])
def test_a_replaced_file_keeps_its_mode_and_is_never_more_open(wanted):
    (path := Path("out.csv")).touch()
    path.chmod(wanted)
    os.utime(path, (0, 0))
    with files.atomic(path) as file:
        assert not mode(*hidden()) & ~wanted
        file.write(b"new")
    assert (mode(path), path.read_text(), hidden()) == (wanted, "new", []) and path.stat().st_mtime > 0


def test_a_new_file_has_the_usual_mode():
    Path("usual").touch()
    files.write_text(Path("new"), "")
    assert mode("new") == mode("usual")


def test_a_link_is_written_through_and_a_pipe_stays_one():
    Path("elsewhere").mkdir()
    Path("link").symlink_to("elsewhere/real")
    for text in ("first", "second"):
        files.write_text(Path("link"), text)
        assert Path("link").is_symlink() and Path("elsewhere/real").read_text() == text
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        files.write_text(Path("pipe"), "piped")
        assert reader.read() == "piped" and Path("pipe").is_fifo()


@pytest.mark.parametrize("killed", [True, False])
def test_only_a_killed_writers_temporaries_are_cleared(killed):
    (theirs := Path(".notes.0123abcd.tmp")).touch()
    with subprocess.Popen([sys.executable, "-c", WRITER], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        if killed:
            writer.kill()
            writer.wait()
        assert len(hidden()) == 3
        files.write_text(Path("other.csv"), "")
        assert len(hidden()) == (1 if killed else 3)
    assert hidden() == [theirs] and Path("slow.csv").exists() != killed
