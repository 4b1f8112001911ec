import gzip
import json
from pathlib import Path

import pytest

import stored_sample

SAMPLES = sorted((Path(__file__).parents[1] / "data/stored").iterdir())


@pytest.mark.parametrize("folder", SAMPLES, ids=lambda folder: folder.name)
def test_what_a_release_stored_opens_whole(bin_dir, folder, tmp_path):
    expected = json.loads(gzip.decompress((folder / "contents.json.gz").read_bytes()))
    found = stored_sample.read(bin_dir, folder, tmp_path)
    for path, value in expected.items():  # New fields may appear.
        # Processors round float32 sums differently.
        same = pytest.approx(value, rel=1e-4, abs=1e-5) if isinstance(value, float) else value
        assert found[path] == same, path
