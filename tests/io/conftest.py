import pytest

from sketchpgm import read


@pytest.fixture
def read_content(tmp_path):
    """Return a function that saves text or bytes under a file name and reads that file."""

    def save_and_read(file_name, content):
        path = tmp_path / file_name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read(path)

    return save_and_read
