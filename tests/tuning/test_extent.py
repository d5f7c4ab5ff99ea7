import pytest
from support import write

from opari_py.advice.source.listing import SiteListing
from opari_py.tuning.code.extent import listings_of_program
from opari_py.tuning.sources import project_sources

FILES = {
    "app/main.c": '#include "../common/sizes.h"\nint solve(void) { return 0; }\nint main(void) { return draw(); }\n',
    "common/sizes.h": "#define N 8\n",
    "common/random.c": "int draw(void) { return 4; }\n",
    "other/main.c": "int solve(void) { return 1; }\nint main(void) { return solve(); }\n",
    "other/unused.h": "#define N 9\n",
}


@pytest.mark.parametrize(
    ("compiled", "expected"),
    [({"app/main.c"}, ["app/main.c", "common/random.c", "common/sizes.h"]), ({"generated.c"}, sorted(FILES))],
)
def test_another_program_in_the_folder_is_left_out_unless_in_doubt(tmp_path, monkeypatch, compiled, expected):
    for name, text in FILES.items():
        write(tmp_path / name, text)
    monkeypatch.chdir(tmp_path)
    listings = {source.name: SiteListing(source) for source in project_sources([])[0]}
    assert [each.source.name for each in listings_of_program(listings, compiled)] == expected
