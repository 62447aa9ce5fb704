"""What must hold after a run that went wrong, and after the next."""

import json
import re
import subprocess

from picture import Picture, require

MODEL = re.compile(r"(ods|dw|mart)\.[a-z]")
# These follow the facts, whichever of them loaded, and a role's view is no step.
FOLLOWERS = {"dw.dim_date", "dw.dim_channel", "dw.dim_buyer"}


def require_whole(run: subprocess.CompletedProcess[str], before: Picture, now: Picture, after: Picture) -> None:
    """Each table is as it was or as it will be, as the run's report says, and each target holds one load."""
    for name in filter(MODEL.match, now.warehouse):
        now.resolved(name)
    reported = {step["name"]: step["status"] for step in json.loads(run.stdout or '{"steps": []}')["steps"]}
    loaded = set()
    for name in sorted(after.warehouse.keys() - FOLLOWERS - {"meta.quarantine"}):
        is_old, is_new = (now.own_work(name) == other.own_work(name) for other in (before, after))
        require(is_old or is_new, f"{name} is neither as it was nor as it should be: {now.own_work(name)}")
        if reported.get(name) in ("done", "unchanged"):
            require(is_new, f"{name} is said to be {reported[name]}, but is behind")
        elif MODEL.match(name) and name in reported:
            require(is_old, f"{name} is said to be {reported[name]}, but has changed")
        elif MODEL.match(name) and is_old != is_new:
            loaded.add(is_new)
    require(len(loaded) < 2, "half a load is published")
    for target in now.targets:
        is_old, is_new = now.published(target) == before.published(target), now.published(target) == now.published()
        require(is_old or is_new, f"the target {target} holds no whole load")
        if reported.get(f"publish.{target}") in ("done", "unchanged"):
            require(is_new, f"the target {target} is said to be published, but is behind")


def require_undisturbed(before: Picture, now: Picture, after: Picture) -> None:
    for name in sorted(now.warehouse.keys() | after.warehouse.keys()):
        require(name in after.warehouse, f"{name} is left behind")
        rows, expected = now.resolved(name), after.resolved(name)
        require(rows == expected, f"{name} differs, by {sorted(set(rows) ^ set(expected)) or 'repeated rows'}")
    for name, versions in before.versions.items():
        kept = all(now.versions[name].get(key, version) == version for key, version in versions.items())
        require(kept, f"a key of {name} has gone to another version")
    for target in now.targets:
        require(now.published(target) == now.published(), f"the target {target} differs from the warehouse")
