import pytest

from tracetwin_evaluators import load_suite


@pytest.fixture
def load(tmp_path):
    def load(text, **others):
        for name, content in others.items():
            (tmp_path / name.replace("_", ".")).write_text(content)
        (tmp_path / "suite.yaml").write_text(text)
        return load_suite(tmp_path / "suite.yaml")

    return load
