from pathlib import Path

import pytest

import bench


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_read_rightly_or_named(houses, encoding):
    def cities(frame, **options):
        Path("a.csv").write_bytes(frame.to_csv(index=False).encode(encoding))
        return bench.build_task({"data": "a.csv", "target": "price"} | options).objective.data.categories["city"]

    assert "Zürich" in cities(houses)
    polish = houses.replace("Bern", "Łódź")
    with pytest.raises(bench.InputError, match=f"--encoding {encoding}"):
        cities(polish)
    assert "Łódź" in cities(polish, encoding=encoding)
