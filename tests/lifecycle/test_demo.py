import re

from tests.harness.cli import fleetctl


def test_the_demo_tells_its_story_and_cleans_up(folder, survivors, tmp_path):
    (temporary := tmp_path / "tmp").mkdir()
    demo = fleetctl("demo", env={"TMPDIR": str(temporary)})
    assert demo.returncode == 0, demo.stdout + demo.stderr

    _, start, placed, changed, broken, mended, cleaned = re.split(r"\n\d\. ", demo.stdout)
    assert "no containers run" in start
    for chapter, image in ((placed, "nginx:1.27"), (changed, "nginx:1.28"), (mended, "nginx:1.29")):
        assert re.findall(rf"(member-\d) .*{image} .*, available", chapter) == ["member-2", "member-3"]
        assert "Ready=True" in chapter
    assert len(re.findall(r"member-\d .*nginx:broken .*NOT available", broken)) == 1
    assert len(re.findall(r"member-\d .*nginx:1.28 .*, available", broken)) == 1
    assert "Ready=False" in broken
    assert "Done in" in cleaned
    assert survivors() == []
    assert list(temporary.glob("fleet-demo-*")) == []
