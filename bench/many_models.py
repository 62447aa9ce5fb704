"""A project of many small models: for each of 20 shops, two sources and ten models."""

import json
import shutil
from pathlib import Path

SHOPS = 20


def _models(shop: str) -> dict[str, dict[str, object]]:
    star = f"dw.fact_{shop}_sales join dw.dim_{shop}_customer c using ({shop}_customer_key)"
    customer_role = {f"{shop}_customer": {"to": f"dim_{shop}_customer", "by": "customer_id"}}
    spend = f"select customer_id, sum(amount) as spend from ods.{shop}_sales group by all"
    newest = "row_number() over (partition by customer_id order by sold_at desc) = 1"
    idle = f"not exists (select 1 from ods.{shop}_sales s where s.customer_id = c.id)"
    return {
        "ods": {
            f"{shop}_customers": {"sql": f"select id, upper(name) as name, city from {shop}.customers", "key": "id"},
            f"{shop}_sales": {"sql": f"select * from {shop}.sales where amount > 0", "key": "id"},
            f"{shop}_spend": {"sql": spend, "key": "customer_id"},
            f"{shop}_last_sale": {"sql": f"select * from ods.{shop}_sales qualify {newest}", "key": "customer_id"},
        },
        "dimensions": {
            f"dim_{shop}_customer": {"sql": f"select * from ods.{shop}_customers", "key": "id", "history": {"city": 2}},
            f"dim_{shop}_city": {"sql": f"select distinct city from {shop}.customers", "key": "city"},
        },
        "facts": {
            f"fact_{shop}_sales": {
                "sql": f"select * from ods.{shop}_sales",
                "key": "id",
                "time": "sold_at",
                "roles": customer_role,
            },
        },
        "marts": {
            f"{shop}_by_city": {
                "sql": f"select c.city, sum(amount) as revenue from {star} group by all",
                "key": "city",
            },
            f"{shop}_by_day": {"sql": f"select sold_at, count(*) as sales from {star} group by all", "key": "sold_at"},
            f"{shop}_idle": {"sql": f"select id, name from ods.{shop}_customers c where {idle}", "key": "id"},
        },
    }


def write_project(folder: Path) -> int:
    """Returns the number of models."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "models").mkdir(parents=True)
    (folder / "granary.yml").write_text("version: 1\n")
    files = {
        "customers": ["id,name,city", *(f"{n},Customer {n},City {n % 10}" for n in range(100))],
        "sales": [
            "id,customer_id,sold_at,amount",
            *(f"{n},{n % 90},2024-01-{1 + n % 28:02},{n % 50}" for n in range(1000)),
        ],
    }
    count = 0
    for shop in (f"shop{number}" for number in range(SHOPS)):
        (folder / shop).mkdir()
        for table, lines in files.items():
            (folder / shop / f"{table}.csv").write_text("\n".join(lines) + "\n")
        tables = {table: {"path": f"{shop}/{table}.csv", "key": "id"} for table in files}
        sections = _models(shop)
        count += sum(map(len, sections.values()))
        # JSON is YAML too.
        declarations = {"sources": {shop: {"type": "files", "tables": tables}}, **sections}
        (folder / "models" / f"{shop}.yml").write_text(json.dumps(declarations, indent=2))
    return count
