import pytest

from tests.template.fakes import Files


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
