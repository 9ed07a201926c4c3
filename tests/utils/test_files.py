import os

import pytest

from tscausalnn.utils.files import atomic_write


def test_a_draft_is_an_ordinary_file_of_the_targets_folder(tmp_path):
    (ordinary := tmp_path / "ordinary").touch()
    with atomic_write(tmp_path / "graph.png") as draft:
        assert (draft.parent, draft.suffix) == (tmp_path, ".png")
    assert (tmp_path / "graph.png").stat().st_mode == ordinary.stat().st_mode
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.skipif(os.name != "posix", reason="needs permission bits")
@pytest.mark.parametrize("mode", [0o400, 0o600, 0o666])
def test_a_file_keeps_its_rights_and_its_draft_has_no_wider_ones(tmp_path, mode):
    (target := tmp_path / "report.html").touch()
    target.chmod(mode)
    with atomic_write(target) as draft:
        assert not draft.stat().st_mode & 0o077 & ~mode
        draft.write_text("new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", mode)
