"""A plan shows a pool as it was written."""

import shutil

from tests.pools.conftest import checked, pool

FILLED_IN = ("place", "scope", "machine:", '"machine"')


def test_a_plan_leaves_out_where_a_pool_s_scripts_run(farm, trueup, tmp_path):
    def planned(file):
        text = trueup("plan", file, "--stack", "app").out.replace("in place", "")
        assert [word for word in FILLED_IN if word in text] == []
        return text

    inner = {"heat_template_version": "2021-04-16", "resources": {"vm": checked()}}
    farm.site.write(inner.pop("resources"), **inner).file.rename(farm.site.folder / "inner.yaml")
    pools = {"p": pool(checked()), "nested": pool({"type": "inner.yaml"})}
    text = planned(farm.site.write(pools).file)
    assert ("member.health.run" in text, "member.parts.vm" in text) == (True, True)

    farm.site.applied()
    moved = shutil.copytree(farm.site.folder, tmp_path / "moved")
    assert "where its machines are made" in planned(moved / "app.yaml")
